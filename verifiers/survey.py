"""What one run of a suite showed."""

from collections.abc import Iterable
from typing import Literal

from verifiers.record import Record

TestStatus = Literal["passed", "failed", "skipped"]
# The place that a test reaches when it starts a process, in which no probe watches.
OTHER_PROCESS = 0


class TestResult(Record):
    """A hang, a crash, an exit and an error in set-up all count as `failed`.

    `reached` are places (`Change.place`) in changed functions. `ended` says that the test never
    reported back: it ran out of `time` or `cpu`, or its `process` died.
    """

    status: TestStatus
    seconds: float = 0
    message: str = ""
    path: str | None = None
    line: int | None = None
    reached: tuple[int, ...] = ()
    ended: Literal["time", "cpu", "process"] | None = None


# Of a test that `RunOptions.patience` ended.
CUT_OFF = TestResult.model_construct(status="skipped", ended="cpu")


class Glance(Record):
    """As much of a survey as the coordinator needs to size the population."""

    tests: int
    seconds: float
    unreached_lines: dict[str, tuple[int, ...]] = {}
    deferred_tests: int = 0


class Collection(Record):
    """Test ids read `path::name`, from the top of the tree.

    `broken` has each file that could not be loaded, with the reason, and the key "" if the runner
    itself failed. `skipped` has the files that skipped themselves whole.
    """

    tests: tuple[str, ...] = ()
    broken: dict[str, str] = {}
    skipped: dict[str, str] = {}
    reached: tuple[int, ...] = ()


class Survey(Record):
    """The tests of one tree in one language, and the results of those that were run.

    `deferred` tests are left to the merge by policy. Others lack a result if the run ended early.
    """

    format: Literal[1] = 1
    language: str
    side: Literal["base", "patch"] = "patch"
    tree: str
    collection: Collection = Collection()
    results: dict[str, TestResult] = {}
    deferred: tuple[str, ...] = ()

    def passed(self, test: str) -> bool:
        return test in self.results and self.results[test].status == "passed"


class Rerun(Record):
    """The base's tests that were `asked` for again, and what their files `listed` this time."""

    asked: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()
    results: dict[str, TestResult] = {}


def merge_shards(shards: Iterable[Survey]) -> Survey:
    first, *rest = shards
    results, deferred = dict(first.results), list(first.deferred)
    for shard in rest:
        results |= shard.results
        deferred += shard.deferred
    return first.model_copy(update={"results": results, "deferred": tuple(deferred)})
