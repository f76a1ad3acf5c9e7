"""What one run of a suite showed."""

from typing import Literal

from pydantic import JsonValue

from verifiers.record import Record

TestStatus = Literal["passed", "failed", "skipped"]


class TestResult(Record):
    """A hang, a crash, an exit and an error in set-up all count as `failed`."""

    status: TestStatus
    seconds: float = 0
    message: str = ""
    path: str | None = None
    line: int | None = None


class Glance(Record):
    """As much of a survey as the coordinator needs to size the population."""

    tests: int
    seconds: float
    unreached_lines: dict[str, int] = {}
    deferred_tests: int = 0


class Survey(Record):
    """The tests of one tree in one language, and the results of those that were run."""

    language: str
    tree: str
    collected: tuple[str, ...] = ()
    broken_files: dict[str, str] = {}
    results: dict[str, TestResult] = {}
    trace: dict[str, JsonValue] = {}
