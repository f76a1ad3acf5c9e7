"""What falsifiers can ask of one tree: run these tests, apply this mutant, make these calls."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import JsonValue

from verifiers.record import Record
from verifiers.survey import Collection, TestResult


class Mutant(Record):
    """Lines `start` to `end` of a file, replaced by `text`.

    `line` is the first line of the statement that it alters. `unit` is what the language's probe
    needs to swap it into a warm process, and None if it takes a fresh one.
    """

    path: str
    function: str
    line: int
    start: int
    end: int
    text: str
    before: str
    after: str
    unit: JsonValue = None


class RunOptions(Record):
    """A `fresh` run has a new process, no probes in the code, and the runner's full messages.

    A failure of a test in `stop_on` ends the run. `cpu_seconds` limits each test named. With
    `canary`, each test's body is replaced by one that fails. No test starts after `stop_after`.
    With `children_only`, only the processes that the tests start need to see the mutant.
    `patience` is the run's CPU time, of which tests that reach a changed function use up less. A
    probe that knows it ends the run there. Only a runner without fixtures cuts a test off.
    """

    fresh: bool = False
    mutant: Mutant | None = None
    stop_on: tuple[str, ...] = ()
    cpu_seconds: dict[str, float] = {}
    canary: bool = False
    patience: float | None = None
    stop_after: float | None = None
    children_only: bool = False


class Parameter(Record):
    """`default` is a value's wire form. `annotation` is a type's: see `search/annotations.py`."""

    name: str
    kind: Literal["positional", "either", "keyword", "rest", "options"]
    required: bool = True
    default: JsonValue = None
    annotation: JsonValue = None


class Signature(Record):
    """`siblings` are the other public functions of its module, as wire names."""

    parameters: tuple[Parameter, ...] = ()
    returns: JsonValue = None
    siblings: tuple[JsonValue, ...] = ()


class RecordedCall(Record):
    """One call from a test into the project. `value` is a wire form, and None if it has none."""

    value: JsonValue
    reached: tuple[int, ...] = ()
    signature: str = ""
    raised: bool = False


class Recording(Record):
    """Each test's calls in order, where a `result` counts that test's calls from 0.

    `direct` has the calls that the project made to its own public changed functions, and `entries`
    the way to call each such function (by `Function.key`) that needs no instance.
    """

    calls: dict[str, tuple[RecordedCall, ...]] = {}
    direct: tuple[RecordedCall, ...] = ()
    entries: dict[str, RecordedCall] = {}
    signatures: dict[str, Signature] = {}


class Script(NamedTuple):
    """A scenario as source. Step `n` leaves its result in the variable `vn`."""

    imports: tuple[str, ...]
    steps: tuple[str, ...]


class Observation(NamedTuple):
    """What one step did. `text` shows its result, or its exception's message.

    A step is `unusable` if a name that it needs is missing, or it ran out of memory.
    `literal` says that `text` is source for an equal value. An exception has the `path` and `line`
    of the project's deepest frame, and is `deliberate` if that line is a `raise`. `family` has
    the names of the type and its ancestors. `equals_anything` is for a result that does.
    """

    kind: Literal["returned", "raised", "hung", "crashed", "unusable"]
    type: str = ""
    text: str = ""
    literal: bool = False
    family: Sequence[str] = ()
    path: str | None = None
    line: int | None = None
    deliberate: bool = False
    equals_anything: bool = False


class Replay(NamedTuple):
    steps: tuple[Observation, ...]
    reached: frozenset[int]


class Unsupported(Exception):
    """This language or runner cannot do what was asked, so the falsifier is unmeasured."""


class Session(ABC):
    """One tree in a sandbox, used by one task at a time."""

    cpu_seconds: float = 0

    @abstractmethod
    def collect(self, files: Sequence[str] | None = None) -> Collection:
        """The tests of `files`, or of the whole suite."""

    @abstractmethod
    def run(self, tests: Sequence[str], options: RunOptions) -> dict[str, TestResult]:
        """Run the tests in order. One that does not exist, or is not started, has no result."""

    def screen(self, trials: Sequence[tuple[Mutant, Sequence[str]]]) -> list[str | None]:
        """For each mutant, a test that a shortcut proves to kill it. None proves nothing."""
        return [None] * len(trials)

    def record(self, tests: Sequence[str]) -> Recording:
        raise Unsupported("calls cannot be recorded in this language")

    def call(
        self,
        scripts: Sequence[Script],
        *,
        tests: Sequence[str] = (),
        mutant: Mutant | None = None,
        isolated: bool = False,
        cpu_seconds: float = 0.25,
    ) -> list[Replay]:
        """Run each script, as if inside the first of `tests`, or with no runner if there is none.

        The files of `tests` are loaded first. If `isolated`, no script sees another's effects.
        """
        raise Unsupported("functions cannot be called in this language")

    @abstractmethod
    def close(self) -> None: ...
