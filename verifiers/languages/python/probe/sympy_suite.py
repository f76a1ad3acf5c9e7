"""SymPy's `bin/test` as the runner: it picks the files, and we take over to run them."""

import builtins
import importlib
import inspect
import os
import random
import runpy
import sys
from typing import Any, Callable, List, Optional

from . import link
from .link import settings
from .serving import Outcome, Suite, Watcher, canary
from .unittest_suite import describe_failure, silence

# The runner knows these exceptions by name. It does not count an unexpected pass as a failure.
_NOT_FAILURES = {"Skipped": "", "XFail": "expected to fail", "XPass": "expected to fail"}


def load(files: Optional[List[str]], serve: Callable[[Suite], None]) -> None:
    def run(tests: Any, **_options: Any) -> None:
        paths = (link.relative(path) or path for path in sorted(tests._testfiles))
        serve(SympySuite([path for path in paths if files is None or path in files], tests.matches))

    # The script's options set variables that SymPy reads as it loads, so we wait for its import.
    def importing(name: str, *arguments: Any) -> Any:
        module: Any = __import__(name, *arguments)
        if name == "sympy":
            is_newer = os.path.exists(os.path.join(module.__path__[0], "testing", "runtests.py"))
            package = "testing" if is_newer else "utilities"
            runner = importlib.import_module(f"sympy.{package}.runtests")
            runner.SymPyTests.test = run
            module.test = lambda *paths, **options: runner._test(*paths, kw=options.get("kw"))
        return module

    sys.argv = settings["sympy_command"]
    script = os.path.abspath(sys.argv[0])
    sys.path.insert(0, os.path.dirname(script))
    names = {"__builtins__": dict(vars(builtins), __import__=importing)}
    runpy.run_path(script, names, run_name="__main__")


class SympySuite(Suite):
    has_fixtures = False

    def __init__(self, paths: List[str], matches: Callable[[Any], bool]) -> None:
        super().__init__()
        for path in paths:
            name = os.path.relpath(link.absolute(path), settings["directory"])[:-3]
            try:
                module = importlib.import_module(name.replace("/", "."))
            except Exception as error:
                if type(error).__name__ == "Skipped":
                    self.skipped[path] = str(error)
                else:
                    self.broken[path] = describe_failure(sys.exc_info())
                continue
            if getattr(module, "disabled", False):
                self.skipped[path] = "the module skips itself"
                continue
            for name, test in vars(module).items():
                is_test = name.startswith("test_") and inspect.isfunction(test)
                if is_test and test.__module__ == module.__name__ and matches(test):
                    self.tests[f"{path}::{name}"] = test

    def execute(self, tests: List[str], watcher: Watcher) -> None:
        silence()
        for test in tests:
            if watcher.has_had_enough():
                return
            watcher.begin(test)
            watcher.set_up(test)
            watcher.end(test, _outcome(self.tests[test]))

    def plant_canary(self, test: str) -> bool:
        self.tests[test] = canary
        return True


def _outcome(test: Any) -> Outcome:
    outcome = Outcome()
    if getattr(test, "_slow", False):
        outcome.report("skipped", "slow")
        return outcome
    random.seed(0)
    try:
        # A test may be a generator of functions and their arguments.
        cases: Any = test()
        is_generator: bool = inspect.isgenerator(cases)
        for case in cases if is_generator else ():
            case[0](*case[1:])
        outcome.report("passed")
    except Exception as error:
        if type(error).__name__ in _NOT_FAILURES:
            outcome.report("skipped", _NOT_FAILURES[type(error).__name__] or str(error))
        else:
            outcome.report("failed", describe_failure(sys.exc_info()))
            outcome.locate(error.__traceback__)
    return outcome
