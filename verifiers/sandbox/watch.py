"""Holding a sandbox's whole process tree to its limits.

Control groups are not open to most users, and a limit on address space breaks runtimes that
reserve much of it. So a thread measures what the tree really uses, many times a second.
"""

import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from verifiers.sandbox.family import Family, Usage, kill, memory_files, private_share

_TICK_SECONDS = 0.05
_TICKS_BETWEEN_FILE_COUNTS = 5
_TICKS_BETWEEN_IDLE_CENSUSES = 20
_GRACE_SECONDS = 15


@dataclass(frozen=True, kw_only=True)
class Limits:
    """`memory_mb` and `processes`, which counts threads too, hold for all processes together."""

    seconds: float = 3600
    memory_mb: int = 4096
    processes: int = 1024
    output_bytes: int = 1 << 20


class Confined(subprocess.Popen[bytes]):
    """A running sandbox. `finished` is set once nothing of it is left.

    `exceeded` names the first limit that it hit. Over the memory limit only its largest process
    is killed, so that a fork server outlives a greedy child.
    """

    exceeded: str | None = None

    def __init__(
        self,
        command: Sequence[str],
        streams: tuple[int, int, int],
        *,
        pass_fds: Sequence[int] = (),
        env: Mapping[str, str],
    ) -> None:
        self.finished = threading.Event()
        super().__init__(
            command,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            pass_fds=pass_fds,
            env=env,
            cwd="/",
            start_new_session=True,
        )

    def end(self) -> None:
        """End all that runs inside, and wait until it is gone."""
        self.terminate()
        if not self.finished.wait(_GRACE_SECONDS):
            self.kill()
            self.finished.wait(_GRACE_SECONDS)


class Watch:
    """One run of a sandbox, from its launch to its removal. Each sandbox fills in its own part."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._filed = 0

    def admit(self, process: Confined) -> None:
        """Finish setting up, once the process exists."""

    def stored_bytes(self) -> int:
        """Memory that its temporary files take."""
        return 0

    def clean_up(self, process: Confined) -> None:
        """Remove what is left, once the process has ended."""

    def start(self, launch: Callable[[], Confined]) -> Confined:
        # The thread launches it too: a parent's death, to the kernel, is that of the thread.
        launched: Future[Confined] = Future()
        try:
            threading.Thread(target=self._keep, args=(launch, launched), daemon=True).start()
            return launched.result()
        except BaseException:
            if not launched.cancel() and launched.exception() is None:
                launched.result().end()
            raise

    def _keep(self, launch: Callable[[], Confined], launched: Future[Confined]) -> None:
        if not launched.set_running_or_notify_cancel():
            return
        try:
            process = launch()
        except Exception as error:
            launched.set_exception(error)
            return
        launched.set_result(process)
        try:
            self.admit(process)
            self._follow(process)
        finally:
            try:
                process.terminate()
                process.wait()
                self.clean_up(process)
            finally:
                process.finished.set()

    def _follow(self, process: Confined) -> None:
        deadline = time.monotonic() + self.limits.seconds
        family = Family(process.pid)
        # Root is exempt from the kernel's limit on processes, and so must outrun a fork bomb.
        with suppress(PermissionError):
            if sys.platform == "linux":
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), -20)
        for tick in count():
            if _ends_within(process, _TICK_SECONDS):
                return
            if time.monotonic() > deadline:
                process.exceeded = process.exceeded or "time"
                return
            # A census lists every process of the machine, and most warm probes only wait.
            is_due = family.has_run() or tick % _TICKS_BETWEEN_IDLE_CENSUSES == 0
            if sys.platform == "linux" and is_due and not self._enforce(process, family, tick):
                return

    def _enforce(self, process: Confined, family: Family, tick: int) -> bool:
        """Whether the sandbox may go on."""
        members: dict[int, Usage] = {}
        threads = 0
        census = family.census()
        for pid, usage in census:
            members[pid] = usage
            threads += usage.threads
            if threads > self.limits.processes:
                process.exceeded = process.exceeded or "processes"
                process.terminate()
                for member in (*members, *dict(census)):
                    kill(member)
                return False
        if tick % _TICKS_BETWEEN_FILE_COUNTS == 0:
            files = {inode: size for pid in members for inode, size in memory_files(pid).items()}
            self._filed = sum(files.values())
        room = (self.limits.memory_mb << 20) - self.stored_bytes() - self._filed
        if sum(usage.resident for usage in members.values()) <= room:
            return True
        shares = {pid: private_share(pid, usage) for pid, usage in members.items()}
        while shares and sum(shares.values()) > room:
            process.exceeded = process.exceeded or "memory"
            largest = max(shares, key=shares.__getitem__)
            kill(largest)
            del shares[largest]
        return room > 0


def _ends_within(process: Confined, seconds: float) -> bool:
    if process.poll() is not None:
        return True
    try:
        descriptor = os.pidfd_open(process.pid)
    except (AttributeError, OSError):
        time.sleep(seconds)
    else:
        wait_readable(descriptor, seconds)
        os.close(descriptor)
    return process.poll() is not None


def wait_readable(descriptor: int, seconds: float) -> None:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    poller.poll(seconds * 1000)
