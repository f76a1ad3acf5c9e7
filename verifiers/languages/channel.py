"""A line to a sandboxed probe that outlives one task.

A probe's standard input and output are named pipes in the verification's scratch folder. A task
locks a probe for one request at a time, so tasks in any process share the warm ones.
"""

import fcntl
import json
import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import IO, Any

from verifiers.cache import remove
from verifiers.sandbox.base import Spec
from verifiers.workspace import Workspace

Message = dict[str, Any]
MAX_MESSAGE_BYTES = 64 << 20
_LOG_TAIL_BYTES = 2000
# About what it costs to start a probe.
_PATIENCE_SECONDS = 0.8


class ProbeLost(Exception):
    """The probe died, or was ended because it fell silent (`timed_out`)."""

    def __init__(self, reason: str, *, timed_out: bool = False) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


class Channel:
    """`launch` fills an empty folder with the tree, and gives the command and its first line."""

    def __init__(
        self, workspace: Workspace, key: str, launch: Callable[[Path], tuple[Spec, Message]]
    ) -> None:
        self._workspace, self._key, self._launch = workspace, key, launch
        self._pipes: tuple[int, int] | None = None
        self._folder = self._numbered(0)
        self._waited = 0.0

    def ask(self, request: Message, silence: float) -> Iterator[Message]:
        """Each message of the answer, of which the last has the key `done`."""
        with self._take_a_probe():
            try:
                self._connect()
                self._idle.unlink()
                self._send(request, silence)
                for message in self._receive(silence):
                    if "done" in message:
                        self._idle.touch()
                    yield message
                    if "done" in message:
                        return
            finally:
                if not self._idle.exists():
                    self._stop()
                self._disconnect()

    def _take_a_probe(self) -> IO[bytes]:
        """The lock of a probe that is free, or of a new one once waiting has cost as much."""
        began = time.monotonic()
        # Whoever holds the turnstile is next, so a task with many requests starves no other.
        with open(self._workspace.scratch / f"probe-{self._key}.turnstile", "wb") as turnstile:
            fcntl.flock(turnstile, fcntl.LOCK_EX)
            while True:
                known = list(takewhile(Path.exists, map(self._numbered, count())))
                is_tired = self._waited + time.monotonic() - began > _PATIENCE_SECONDS
                new = [self._numbered(len(known))] if is_tired or not known else []
                for folder in sorted(known, key=lambda each: each != self._folder) + new:
                    if lock := _try_lock(folder):
                        waited = self._waited + time.monotonic() - began
                        self._waited = 0 if folder in new else waited
                        self._folder = folder
                        return lock
                time.sleep(0.002)

    def _numbered(self, number: int) -> Path:
        return self._workspace.scratch / f"probe-{self._key}-{number}"

    @property
    def _pid_file(self) -> Path:
        return self._folder.with_suffix(".pid")

    @property
    def _idle(self) -> Path:
        """Absent while a request is under way, so a task that died leaves no half-read probe."""
        return self._folder / "idle"

    def _connect(self) -> None:
        if self._idle.exists() and self._pid_file.exists():
            with suppress(OSError):
                self._pipes = self._open_pipes()
                return
        self._stop()
        self._start()

    def _open_pipes(self) -> tuple[int, int]:
        requests = os.open(self._folder / "in", os.O_WRONLY | os.O_NONBLOCK)
        return requests, os.open(self._folder / "out", os.O_RDONLY | os.O_NONBLOCK)

    def _start(self) -> None:
        for name in ("in", "out"):
            (self._folder / name).unlink(missing_ok=True)
            os.mkfifo(self._folder / name, 0o600)
        for used in self._folder.glob("tree-*"):
            remove(used)
        checkout = self._folder / f"tree-{os.urandom(4).hex()}"
        spec, settings = self._launch(checkout)
        with ExitStack() as files:
            # The probe holds both ends of each pipe, and so never sees a task leave.
            stdin, stdout = (
                files.enter_context(open(self._folder / name, "r+b", buffering=0)).fileno()
                for name in ("in", "out")
            )
            log = files.enter_context(open(self._folder / "log", "wb")).fileno()
            process = self._workspace.sandbox.start(spec, stdin=stdin, stdout=stdout, stderr=log)
            self._pid_file.write_text(str(process.pid))
            self._pipes = self._open_pipes()

        def reap(pid_file: Path = self._pid_file) -> None:
            process.wait()
            with suppress(OSError):
                if pid_file.read_text() == str(process.pid):
                    pid_file.unlink()

        threading.Thread(target=reap, daemon=True).start()
        self._send(settings, 60)
        self._idle.touch()

    def _stop(self) -> None:
        self._disconnect()
        with suppress(OSError, ValueError):
            os.kill(int(self._pid_file.read_text()), signal.SIGTERM)
        self._pid_file.unlink(missing_ok=True)

    def _disconnect(self) -> None:
        for descriptor in self._pipes or ():
            os.close(descriptor)
        self._pipes = None

    def _send(self, message: Message, silence: float) -> None:
        assert self._pipes
        unsent = memoryview(json.dumps(message).encode() + b"\n")
        while unsent:
            _wait(self._pipes[0], select.POLLOUT, silence)
            try:
                unsent = unsent[os.write(self._pipes[0], unsent) :]
            except BrokenPipeError:
                raise self._died() from None

    def _receive(self, silence: float) -> Iterator[Message]:
        assert self._pipes
        pending, began = bytearray(), time.monotonic()
        while len(pending) < MAX_MESSAGE_BYTES:
            _wait(self._pipes[1], select.POLLIN, silence)
            chunk = os.read(self._pipes[1], 1 << 16)
            if not chunk:
                raise self._died()
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                yield from filter(None, map(_parse, filter(None, lines)))
                # Waking for each of a suite's results would cost a good part of running it.
                if len(chunk) < 1 << 14:
                    time.sleep(min(0.02, (time.monotonic() - began) / 20))
        raise ProbeLost("the test process flooded its output")

    def _died(self) -> ProbeLost:
        with open(self._folder / "log", "rb") as log:
            log.seek(max(0, os.fstat(log.fileno()).st_size - _LOG_TAIL_BYTES))
            tail = log.read().decode(errors="replace").strip()
        return ProbeLost(tail or "the sandbox ended, perhaps at its limit on memory or processes")


def _try_lock(folder: Path) -> IO[bytes] | None:
    folder.mkdir(exist_ok=True)
    lock = open(folder / "lock", "wb")  # noqa: SIM115
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def _wait(descriptor: int, event: int, seconds: float) -> None:
    poller = select.poll()
    poller.register(descriptor, event)
    if not poller.poll(seconds * 1000):
        raise ProbeLost(f"no answer in {seconds:g} s", timed_out=True)


def _parse(line: bytearray) -> Message | None:
    """A process that is killed can leave half a line."""
    try:
        message = json.loads(line)
    except ValueError:
        return None
    return message if isinstance(message, dict) else None
