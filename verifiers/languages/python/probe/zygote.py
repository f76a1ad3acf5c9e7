"""Takes each request, and hands it to a warm process or a fresh one.

It has imported the test runner and none of the project, so a fork of it is as good as new.
"""

import gc
import json
import os
import signal
import sys
import tempfile
from contextlib import contextmanager
from typing import Any, Callable, Iterator, List, Optional, Tuple

from . import link, serving, watch
from .link import Message, settings

_LOAD_CPU_SECONDS = 60


def main() -> None:
    requests = link.connect()
    sys.path[:0] = settings["roots"]
    os.environ.update(settings["variables"])
    # Loading makes many objects and little garbage.
    gc.set_threshold(50000)
    zygote = Zygote()
    for line in requests:
        ending, cpu = zygote.answer(json.loads(line.decode()))
        link.send(done=ending, cpu=cpu)


class Zygote:
    def __init__(self) -> None:
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self.runner = ""
        self.warm: Optional[Warm] = None

    def answer(self, request: Message) -> Tuple[str, float]:
        if request["op"] == "call" and not request["files"]:
            return link.wait(link.fork(lambda: self.call_without_runner(request)))
        self.runner = self.runner or _preload_runner()
        mutant = request.get("mutant")
        if mutant and request.get("children_only") and self.warm:
            self.ask_warm(dict(request, op="load", mutant=None))
            with _written(mutant):
                return self.ask_warm(dict(request, mutant=None))
        if not request.get("fresh") and (not mutant or mutant["unit"]):
            ending, cpu = self.ask_warm(request)
            if ending != f"exit code {serving.NEEDS_FRESH_PROCESS}" or not mutant:
                return ending, cpu
        with _written(mutant):
            return link.wait(link.fork(lambda: self.serve_once(request)))

    def call_without_runner(self, request: Message) -> None:
        from . import calls

        os.dup2(1, 2)
        watch.install()
        calls.perform(request)

    def serve_once(self, request: Message) -> None:
        if request.get("mutant"):
            sys.dont_write_bytecode = True
            signal.setitimer(signal.ITIMER_PROF, _LOAD_CPU_SECONDS)
        if request["op"] == "call":
            watch.install()
        whole = dict(request, mutant=None)
        self.load(request["files"], bool(request.get("fresh")), lambda s: serving.perform(s, whole))

    def ask_warm(self, request: Message) -> Tuple[str, float]:
        files = request["files"]
        if self.warm and not self.warm.holds(files):
            files = files and sorted(set(files) | set(self.warm.files or ()))
            self.warm.stop()
            self.warm = None
        self.warm = self.warm or Warm(self, files)
        answer = self.warm.ask(request)
        if answer is not None:
            return answer
        ending, cpu = self.warm.stop()
        self.warm = None
        self.output.seek(max(0, os.fstat(self.output.fileno()).st_size - 3000))
        printed = self.output.read().decode(errors="replace").strip()
        link.send(broken=printed or f"the test process ended early ({ending or 'exit code 0'})")
        return ending, cpu

    def load(
        self, files: Optional[List[str]], explain: bool, serve: Callable[[serving.Suite], Any]
    ) -> None:
        """Have the runner load the tests of `files`, and call `serve` where it would run them."""
        self.output.seek(0)
        self.output.truncate()
        os.dup2(self.output.fileno(), 1)
        os.dup2(self.output.fileno(), 2)

        def serve_and_leave(suite: serving.Suite) -> None:
            gc.set_threshold(700)
            serve(suite)
            os._exit(0)

        try:
            if self.runner == "pytest":
                from . import pytest_suite

                pytest_suite.load(files, explain, serve_and_leave)
            elif self.runner == "sympy":
                from . import sympy_suite

                sympy_suite.load(files, serve_and_leave)
            else:
                from . import unittest_suite

                unittest_suite.load(serve_and_leave)
        finally:
            for stream in (sys.stdout, sys.stderr):
                stream.flush()


class Warm:
    """A process that has loaded the tests, and forks for each request."""

    def __init__(self, zygote: Zygote, files: Optional[List[str]]) -> None:
        self.files = None if zygote.runner == "unittest" else files
        (requests, to_warm), (from_warm, answers) = os.pipe(), os.pipe()

        def work() -> None:
            os.close(to_warm)
            watch.install()
            zygote.load(files, False, lambda suite: serving.serve(suite, requests, answers))

        self.pid = link.fork(work)
        os.close(requests)
        os.close(answers)
        self.requests, self.answers = os.fdopen(to_warm, "wb"), os.fdopen(from_warm, "rb")

    def holds(self, files: Optional[List[str]]) -> bool:
        return self.files is None or (files is not None and set(files) <= set(self.files))

    def ask(self, request: Message) -> Optional[Tuple[str, float]]:
        try:
            self.requests.write(json.dumps(request).encode() + b"\n")
            self.requests.flush()
            ending, cpu = json.loads(self.answers.readline().decode())
        except (OSError, ValueError):
            return None
        return ending, cpu

    def stop(self) -> Tuple[str, float]:
        for stream in (self.requests, self.answers):
            try:
                stream.close()
            except OSError:
                pass
        return link.wait(self.pid)


def _preload_runner() -> str:
    if settings["runner"] in ("unittest", "sympy"):
        return str(settings["runner"])
    before = set(sys.modules)
    try:
        import pytest  # noqa: F401
    except ImportError:
        return "pytest" if settings["runner"] == "pytest" else "unittest"
    loaded = set(sys.modules) - before
    if any(link.relative(getattr(sys.modules[name], "__file__", "") or "<>") for name in loaded):
        # The project is pytest or one of its libraries, so each process must import it anew.
        for name in loaded:
            if name.partition(".")[0] not in before:
                del sys.modules[name]
    return "pytest"


@contextmanager
def _written(mutant: Any) -> Iterator[None]:
    """The mutant in the file itself, where imports and other processes see it."""
    if not mutant:
        yield
        return
    path = link.absolute(mutant["path"])
    status = os.stat(path)
    with open(path, "rb") as file:
        original = file.read()
    lines = original.splitlines(True)
    lines[mutant["start"] - 1 : mutant["end"]] = [mutant["text"].encode()]
    try:
        with open(path, "wb") as file:
            file.write(b"".join(lines))
        # Bytecode is reused if a file's size and time, in whole seconds, are the same.
        os.utime(path, (0, int.from_bytes(os.urandom(3), "big")))
        yield
    finally:
        with open(path, "wb") as file:
            file.write(original)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
