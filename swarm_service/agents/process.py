"""A running agent, and its output line by line."""

import os
import queue
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Literal, NamedTuple

from swarm_service.agents.launch import Launch
from verifiers.sandbox.base import Sandbox

_LINE_BYTES = 8 << 20
_QUEUED_LINES = 32


class Line(NamedTuple):
    stream: Literal["out", "err"]
    content: bytes


class AgentProcess:
    """Leaving the `with` block ends everything that the agent started."""

    def __init__(self, sandbox: Sandbox, launch: Launch) -> None:
        self.error = ""
        self._sandbox, self._launch = sandbox, launch
        self._lines: queue.Queue[Line] = queue.Queue(_QUEUED_LINES)
        self._threads: list[threading.Thread] = []
        self._answered = False
        self._closed = False

    def __enter__(self) -> "AgentProcess":
        launch = self._launch
        with ExitStack() as theirs:
            stderr = self._pipe("err", theirs)
            if launch.acp:
                ours, channel = socket.socketpair()
                stdin = stdout = theirs.enter_context(channel).fileno()
            else:
                prompt = theirs.enter_context(tempfile.TemporaryFile())
                prompt.write(launch.prompt.encode(errors="replace"))
                prompt.seek(0)
                stdin, stdout = prompt.fileno(), self._pipe("out", theirs)
            self._process = self._sandbox.start(
                launch.spec, stdin=stdin, stdout=stdout, stderr=stderr
            )
        if launch.acp:
            self._spawn(lambda: self._converse(ours))
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self.end()

    def end(self) -> None:
        self._process.end()

    @property
    def running(self) -> bool:
        """True until it has ended and all its output was taken."""
        threads = any(thread.is_alive() for thread in self._threads)
        return not self._process.finished.is_set() or threads or not self._lines.empty()

    @property
    def exit_code(self) -> int:
        return 0 if self._answered else self._process.wait()

    @property
    def exceeded(self) -> str | None:
        return self._process.exceeded

    def lines(self, seconds: float) -> Iterator[Line]:
        """The output of the next `seconds`, or up to the end."""
        deadline = time.monotonic() + seconds
        while self.running and time.monotonic() < deadline:
            with suppress(queue.Empty):
                yield self._lines.get(timeout=0.02)

    def _converse(self, channel: socket.socket) -> None:
        from swarm_service.agents.acp import converse

        try:
            self.error = converse(
                channel,
                lambda content: self._put(Line("out", content)),
                prompt=self._launch.prompt,
                folder=str(self._sandbox.tree_path(self._launch.spec.tree)),
                model=self._launch.model,
                servers=self._launch.servers,
            )
            self._answered = not self.error
        finally:
            self.end()

    def _pipe(self, stream: Literal["out", "err"], theirs: ExitStack) -> int:
        reader, writer = os.pipe()
        theirs.callback(os.close, writer)

        def read() -> None:
            with open(reader, "rb") as pipe:
                while content := pipe.readline(_LINE_BYTES):
                    self._put(Line(stream, content))

        self._spawn(read)
        return writer

    def _put(self, line: Line) -> None:
        while not self._closed:
            with suppress(queue.Full):
                return self._lines.put(line, timeout=1)
        return None

    def _spawn(self, work: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=work, daemon=True))
        self._threads[-1].start()
