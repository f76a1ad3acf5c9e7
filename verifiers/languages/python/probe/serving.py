"""Answers requests in a process that has loaded the tests."""

import gc
import json
import os
import signal
import sys
import time
from types import TracebackType
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

from . import link, swap, watch
from .link import Message, settings

NEEDS_FRESH_PROCESS = 97
MAX_MESSAGE = 2000

_RATE_WHEN_REACHING = 0.2

_clock, _setitimer, _times = time.perf_counter, signal.setitimer, os.times


class Outcome:
    """One test's result, as its runner reports it."""

    def __init__(self) -> None:
        self.status = ""
        self.message = ""
        self.path: Optional[str] = None
        self.line: Optional[int] = None

    def report(self, status: str, message: str = "") -> None:
        order = ["", "passed", "skipped", "failed"]
        if order.index(status) > order.index(self.status):
            self.status, self.message = status, message

    def locate(self, traceback: Optional[TracebackType]) -> None:
        if self.path is None:
            self.path, self.line = deepest_frame(traceback)


class Suite:
    """The loaded tests of one runner."""

    # A test that is cut off would leave them standing, and so fail the tests that follow.
    has_fixtures = True

    def __init__(self) -> None:
        self.tests: Dict[str, Any] = {}
        self.broken: Dict[str, str] = {}
        self.skipped: Dict[str, str] = {}

    def execute(self, tests: List[str], watcher: "Watcher") -> None:
        """Run the tests in order, telling `watcher` of each."""
        raise NotImplementedError

    def plant_canary(self, test: str) -> bool:
        """Replace the test's body by one that fails, if it has a body."""
        raise NotImplementedError


class Watcher:
    """Hears of each test as it runs."""

    def begin(self, test: str) -> None:
        pass

    def set_up(self, test: str) -> None:
        pass

    def end(self, test: str, outcome: Outcome) -> None:
        pass

    def has_had_enough(self) -> bool:
        return False


class Reporter(Watcher):
    """Sends each result to the worker, and enforces the request's limits."""

    def __init__(self, request: Message, may_cut: bool) -> None:
        self.request, self.may_cut = request, may_cut
        self.stop_on = set(request["stop_on"])
        self.first = self.began = _clock()
        self.shared: Dict[str, Set[int]] = {}
        self.patience: Optional[float] = request.get("patience")
        self.cpu = 0.0

    def begin(self, test: str) -> None:
        stop_after = self.request["stop_after"]
        if stop_after and test not in self.stop_on and _clock() - self.first > stop_after:
            os._exit(0)
        link.send(started=test)
        watch.reached.clear()
        if self.request["cpu_seconds"]:
            _setitimer(signal.ITIMER_PROF, self.request["cpu_seconds"].get(test, 0))
        if self.patience is not None:
            self.cpu = _cpu_seconds()
            if self.may_cut:
                signal.signal(signal.SIGPROF, lambda *_: self.lose_patience(test))
                _setitimer(signal.ITIMER_PROF, max(self.patience, 0.001))
        self.began = _clock()

    def has_had_enough(self) -> bool:
        return self.patience is not None and self.patience <= 0

    def lose_patience(self, test: str) -> None:
        if self.reached(test) <= {watch.OTHER_PROCESS}:
            link.send(left=test)
            os._exit(0)

    def reached(self, test: str) -> Set[int]:
        return watch.reached.union(self.shared.get(test.partition("::")[0], ()))

    def set_up(self, test: str) -> None:
        # A fixture may serve the rest of its file, whose tests then depend on what it ran.
        self.shared.setdefault(test.partition("::")[0], set()).update(watch.reached)

    def end(self, test: str, outcome: Outcome) -> None:
        reached = self.reached(test)
        if self.patience is not None:
            _setitimer(signal.ITIMER_PROF, 0)
            rate = 1 if reached <= {watch.OTHER_PROCESS} else _RATE_WHEN_REACHING
            self.patience -= rate * (_cpu_seconds() - self.cpu)
        result = {
            "status": outcome.status or "failed",
            "seconds": round(_clock() - self.began, 5),
            "reached": sorted(reached),
        }
        if outcome.status != "passed":
            message = outcome.message or "the runner gave no result for this test"
            result.update(message=printable(message), path=outcome.path, line=outcome.line)
        link.send(test=test, result=result)
        if result["status"] == "failed" and test in self.stop_on:
            os._exit(0)


def _cpu_seconds() -> float:
    """With that of the processes which the tests have started."""
    return sum(_times()[:4])


def serve(suite: Suite, requests: int, answers: int) -> None:
    spent = 0.0
    for line in os.fdopen(requests, "rb"):
        request = json.loads(line.decode())
        if request["op"] in ("call", "record"):
            from . import calls, recorder  # noqa: F401 (imported once, for all forks)
        if request.get("mutant") or request["op"] == "screen":
            swap.index_functions()
        ending, cpu = link.wait(link.fork(lambda: perform(suite, request)))  # noqa: B023
        own, spent = time.process_time() - spent, time.process_time()
        os.write(answers, json.dumps([ending, cpu + own]).encode() + b"\n")


def perform(suite: Suite, request: Message) -> int:
    if request.get("mutant") and not swap.apply(request["mutant"]):
        return NEEDS_FRESH_PROCESS
    if hasattr(gc, "freeze") and not request.get("fresh"):
        gc.freeze()  # A collection would touch, and so copy, every page of the parent.
    tests = [test for test in request.get("tests", ()) if test in suite.tests]
    if request["op"] == "collect":
        link.send(collection=_collection(suite, request["files"]))
    elif request["op"] == "run":
        if request["canary"]:
            tests = [test for test in tests if suite.plant_canary(test)]
        suite.execute(tests, Reporter(request, may_cut=not suite.has_fixtures))
    elif request["op"] == "screen":
        from . import screening

        screening.screen(suite, request["trials"])
    elif request["op"] == "record":
        from . import recorder

        recorder.record(suite, tests)
    elif request["op"] == "call":
        from . import calls

        calls.perform(request)
    for reason in _foreign_imports():
        link.send(foreign=reason)
    return 0


def _collection(suite: Suite, files: Optional[List[str]]) -> Message:
    wanted = set(files or ())

    def asked(test: str) -> bool:
        path = test.partition("::")[0]
        return files is None or path in wanted or not path.endswith(".py")

    return {
        "tests": [test for test in suite.tests if files is None or test.split("::")[0] in wanted],
        "broken": {path: printable(text) for path, text in suite.broken.items() if asked(path)},
        "skipped": {path: printable(text) for path, text in suite.skipped.items() if asked(path)},
        "reached": sorted(watch.reached),
    }


def _foreign_imports() -> Iterator[str]:
    for name, path in settings["modules"].items():
        found = getattr(sys.modules.get(name), "__file__", None)
        if isinstance(found, str) and "-packages/" in found and not link.relative(found):
            yield f"the tests imported {name} from {found}, in place of the tree's own {path}"


def deepest_frame(traceback: Optional[TracebackType]) -> Tuple[Optional[str], Optional[int]]:
    """The last place of a traceback that lies in the tree."""
    place: Tuple[Optional[str], Optional[int]] = (None, None)
    while traceback:
        code = traceback.tb_frame.f_code
        path = link.relative(code.co_filename)
        if path and traceback.tb_frame.f_globals.get("__name__") != "__scenario__":
            place = path, traceback.tb_lineno
        traceback = traceback.tb_next
    return place


def printable(text: str) -> str:
    if len(text) > MAX_MESSAGE:
        text = text[: MAX_MESSAGE // 2] + "\n...\n" + text[-MAX_MESSAGE // 2 :]
    return text.replace(settings["top"] + "/", "").encode(errors="backslashreplace").decode()


def canary(*_arguments: Any, **_keywords: Any) -> None:
    raise AssertionError(f"assert {os.urandom(2).hex()!r} == {os.urandom(3).hex()!r}")
