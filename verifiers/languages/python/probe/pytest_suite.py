"""pytest as the runner: it collects as usual, and we take over its loop."""

import inspect
import os
import sys
from typing import Any, Callable, Iterator, List, Optional

import pytest

from . import link
from .link import settings
from .serving import Outcome, Suite, Watcher, canary

# Plugins that would move, repeat or slow the tests.
_OPTIONS = {
    "no_cov": True,
    "numprocesses": 0,
    "dist": "no",
    "maxfail": 0,
    "usepdb": False,
    "benchmark_disable": True,
    "randomly_seed": 1,
    "tbstyle": "short",
    "color": "no",
}


def load(files: Optional[List[str]], explain: bool, serve: Callable[[Suite], None]) -> None:
    # Rewriting assertions is most of the cost of collection, and only adds to their messages.
    plain = not explain and not link.relative(pytest.__file__)
    arguments = (["--assert=plain"] if plain else []) + settings["pytest_arguments"]
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments]
    sys.path.insert(0, os.getcwd())
    pytest.main(arguments, plugins=[PytestSuite(files, explain, serve)])


def _override(options: Any) -> None:
    for name, value in _OPTIONS.items():
        if hasattr(options, name):
            setattr(options, name, value)


class PytestSuite(Suite):
    def __init__(
        self, files: Optional[List[str]], explain: bool, serve: Callable[[Suite], None]
    ) -> None:
        super().__init__()
        self.explain, self.serve = explain, serve
        self.wanted = None if files is None else set(files)
        for path in files or ():
            while self.wanted is not None and path:
                path = os.path.dirname(path)
                self.wanted.update((path, os.path.join(path, "__init__.py")))
        self.root = ""
        self.running = ""
        self.outcome, self.watcher = Outcome(), Watcher()

    def execute(self, tests: List[str], watcher: Watcher) -> None:
        self.watcher = watcher
        items = [self.tests[test] for test in tests]
        for test, item, following in zip(tests, items, [*items[1:], None]):
            self.running, self.outcome = test, Outcome()
            if not self.explain and hasattr(item, "_fixtureinfo"):
                item.repr_failure = item._repr_failure_py = _brief_failure
            # Only a test that is known to be the last tears every fixture down.
            is_last = watcher.has_had_enough()
            watcher.begin(test)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None if is_last else following)
            watcher.end(test, self.outcome)
            if is_last:
                return

    def plant_canary(self, test: str) -> bool:
        item = self.tests[test]
        body = getattr(item, "obj", None)
        if not callable(body) or inspect.iscoroutinefunction(body):
            return False

        def stand_in(*arguments: Any, **keywords: Any) -> None:
            canary()

        stand_in.__name__ = getattr(body, "__name__", "test")
        if getattr(item, "cls", None):
            setattr(item.cls, stand_in.__name__, stand_in)
        item.obj = stand_in
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        _override(early_config.known_args_namespace)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        _override(config.option)
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        yield

    def ignores(self, path: Any) -> Optional[bool]:
        unwanted = self.wanted is not None and (link.relative(str(path)) or "") not in self.wanted
        return unwanted or None

    if int(pytest.__version__.split(".")[0]) >= 7:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, collection_path: Any) -> Optional[bool]:
            return self.ignores(collection_path)

    else:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, path: Any) -> Optional[bool]:  # type: ignore[misc]
            return self.ignores(path)

    def pytest_collectreport(self, report: Any) -> None:
        path = link.relative(os.path.join(self.root, report.nodeid.partition("::")[0])) or ""
        if report.failed:
            self.broken[path] = str(report.longrepr)
        elif report.skipped:
            self.skipped[path] = _skip_reason(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        for item in session.items:
            path = str(getattr(item, "path", None) or item.fspath)
            name = item.nodeid.replace("::()", "").partition("::")[2] or item.name
            test = f"{link.relative(path) or path}::{name}"
            self.tests.setdefault(test.encode(errors="backslashreplace").decode(), item)
        if self.tests or self.broken or not session.testsfailed:
            self.serve(self)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo:
            self.outcome.locate(call.excinfo.tb)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "setup":
            self.watcher.set_up(self.running)
        if report.failed:
            self.outcome.report("failed", str(report.longrepr))
        elif report.skipped and getattr(report, "context", None) is None:
            self.outcome.report("skipped", _skip_reason(report))
        elif report.passed and report.when == "call":
            self.outcome.report("passed")


def _brief_failure(excinfo: Any, *_style: Any, **_options: Any) -> str:
    return str(excinfo.exconly())


def _skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail {report.wasxfail}".strip()
    return str(report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr)
