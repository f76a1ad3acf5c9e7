"""unittest, or any script built on it, as the runner: we take over where it would run the suite."""

import os
import runpy
import sys
import traceback
import unittest
from typing import Any, Callable, Iterator, List

from . import link
from .link import settings
from .serving import Outcome, Suite, Watcher, canary


def load(serve: Callable[[Suite], None]) -> None:
    def run(_runner: Any, tests: Any) -> None:
        serve(UnittestSuite(tests))

    unittest.TextTestRunner.run = run  # type: ignore[method-assign, assignment]
    os.environ.setdefault("DJANGO_TEST_PROCESSES", "1")
    command = settings["unittest_command"]
    if command[0] == "-m":
        sys.argv = command[1:]
        sys.path.insert(0, os.getcwd())
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = command
        sys.path.insert(0, os.path.dirname(os.path.abspath(command[0])))
        runpy.run_path(os.path.abspath(command[0]), run_name="__main__")


def silence() -> None:
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 1)
    os.dup2(null, 2)


def describe_failure(info: Any) -> str:
    """The traceback of `sys.exc_info()`, with only the project's own frames."""
    frames = [frame for frame in traceback.extract_tb(info[2]) if link.relative(frame[0])]
    return "".join(traceback.format_list(frames) + traceback.format_exception_only(*info[:2]))


def _flattened(tests: Any) -> Iterator[Any]:
    if isinstance(tests, unittest.BaseTestSuite):
        for test in getattr(tests, "subsuites", tests):
            yield from _flattened(test)
    else:
        yield tests


def _module_path(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    candidates = [file] if file else [f"{root}/{module.replace('.', '/')}.py" for root in sys.path]
    found = (link.relative(os.path.abspath(path)) for path in candidates if os.path.exists(path))
    return next(filter(None, found), module)


class UnittestSuite(Suite):
    def __init__(self, tests: Any) -> None:
        super().__init__()
        for test in _flattened(tests):
            kind, name = type(test), getattr(test, "_testMethodName", "")
            if kind.__name__ == "_FailedTest":
                self.broken[_module_path(name)] = str(test._exception)
            elif kind.__name__ == "ModuleSkipped":
                self.skipped[_module_path(name)] = "the module skips itself"
            elif hasattr(test, "_dt_test"):
                path = link.relative(test._dt_test.filename or "<>") or "doctest"
                self.tests[f"{path}::{test.id()}"] = test
            else:
                self.tests[f"{_module_path(kind.__module__)}::{kind.__name__}::{name}"] = test

    def execute(self, tests: List[str], watcher: Watcher) -> None:
        silence()
        result, cases = _Result(watcher), self.tests

        # A plain suite runs the fixtures of classes and modules. Its loop tells us of each test.
        class Watched(unittest.TestSuite):
            _cleanup = False

            def __iter__(self) -> Iterator[Any]:
                for test in tests:
                    if watcher.has_had_enough():
                        return
                    result.running, result.outcome = test, Outcome()
                    watcher.begin(test)
                    yield cases[test]
                    watcher.end(test, result.outcome if result.outcome.status else result.fixture)

        Watched().run(result)

    def plant_canary(self, test: str) -> bool:
        case = self.tests[test]
        setattr(case, case._testMethodName, canary)
        return True


class _Result(unittest.TestResult):
    """`fixture` is the last failure or skip of a class or module, whose tests never start."""

    def __init__(self, watcher: Watcher) -> None:
        super().__init__()
        self.watcher, self.running = watcher, ""
        self.outcome, self.fixture = Outcome(), Outcome()

    def outcome_of(self, test: Any) -> Outcome:
        if isinstance(test, unittest.TestCase):
            return self.outcome
        self.fixture = Outcome()
        return self.fixture

    def startTest(self, test: Any) -> None:  # noqa: N802
        self.watcher.set_up(self.running)

    def addSuccess(self, test: Any) -> None:  # noqa: N802
        self.outcome.report("passed")

    def addError(self, test: Any, err: Any) -> None:  # noqa: N802
        outcome = self.outcome_of(test)
        outcome.report("failed", describe_failure(err))
        outcome.locate(err[2])

    addFailure = addError  # noqa: N815

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:  # noqa: N802
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:  # noqa: N802
        whole = type(test).__name__ != "_SubTest"
        self.outcome_of(test).report("skipped" if whole else "passed", reason)

    def addExpectedFailure(self, test: Any, err: Any) -> None:  # noqa: N802
        self.outcome.report("skipped", "expected to fail")

    def addUnexpectedSuccess(self, test: Any) -> None:  # noqa: N802
        self.outcome.report("failed", "it passed, but is marked as expected to fail")
