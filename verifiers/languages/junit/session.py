"""A session that starts the project's test command for each request."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from verifiers.languages.python.environment.project import Project
from verifiers.languages.session import RunOptions, Session, Unsupported
from verifiers.languages.toolchain import ToolchainEnvironment
from verifiers.sandbox.base import Completed
from verifiers.survey import Collection, TestResult
from verifiers.testids import file_of, files_of

_GRAVITY = {"passed": 0, "skipped": 1, "failed": 2}


@dataclass
class Results:
    """What one run showed. `broken` is as in a `Collection`."""

    tests: dict[str, TestResult] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)

    def add(self, test: str, result: TestResult) -> None:
        """Of two tests with one id, the worse result stands."""
        earlier = self.tests.get(test, result)
        self.tests[test] = max(result, earlier, key=lambda one: _GRAVITY[one.status])


@dataclass(frozen=True)
class Bench:
    """A furnished checkout. `files` are those whose tests are wanted, or None for all."""

    environment: ToolchainEnvironment
    project: Project
    checkout: Path
    files: Sequence[str] | None

    @property
    def folder(self) -> Path:
        return self.checkout / self.project.directory

    @property
    def arguments(self) -> tuple[str, ...]:
        case = self.environment.workspace.case
        return (*case.policy.tests.args, *case.options.test_args)

    def wants(self, file: str) -> bool:
        return self.files is None or file in self.files

    def run(self, *command: str, below: str = "") -> Completed:
        return self.environment.run(self.checkout, command, below)


class CommandSession(Session):
    """These runners cannot list tests without building them, so collecting runs them.

    The next run that need not be fresh takes those results, once.
    """

    def __init__(
        self, environment: ToolchainEnvironment, tree: str, run_tests: Callable[[Bench], Results]
    ) -> None:
        self._environment, self._run_tests = environment, run_tests
        workspace = environment.workspace
        directory = workspace.case.policy.environment.directory
        self._project = Project(workspace.repository, tree, directory)
        self._unclaimed: dict[str, TestResult] = {}
        self._cleanup = ExitStack()

    def collect(self, files: Sequence[str] | None = None) -> Collection:
        results = self._run(files)
        self._unclaimed |= results.tests
        tests = (test for test in results.tests if files is None or file_of(test) in files)
        return Collection(tests=tuple(tests), broken=results.broken)

    def run(self, tests: Sequence[str], options: RunOptions) -> dict[str, TestResult]:
        if options.canary or options.mutant:
            raise Unsupported("a test's body cannot be replaced in this language")
        if options.fresh or not self._unclaimed.keys() >= set(tests):
            self._unclaimed = self._run(files_of(tests)).tests if tests else {}
        return {test: self._unclaimed.pop(test) for test in tests if test in self._unclaimed}

    def close(self) -> None:
        self._cleanup.close()

    def _run(self, files: Sequence[str] | None) -> Results:
        started = time.monotonic()
        results = self._run_tests(Bench(self._environment, self._project, self._checkout, files))
        self.cpu_seconds += time.monotonic() - started
        return results

    @cached_property
    def _checkout(self) -> Path:
        folder = self._cleanup.enter_context(
            self._environment.workspace.checkout(self._project.tree)
        )
        self._environment.furnish(folder)
        return folder
