"""The descendants of a process and what they use, read from /proc."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

_PAGE = os.sysconf("SC_PAGE_SIZE")
_CPUCLOCK_SCHED = 2


@dataclass(frozen=True)
class Usage:
    threads: int
    resident: int


class Family:
    """Follows the descendants of `head`, which must adopt its orphans.

    Each process of the machine is looked at once, so that a census costs little.
    """

    def __init__(self, head: int) -> None:
        self._head = head
        self._belongs = {0: False, head: True}
        self._clocks: dict[int, int | None] = {}

    def has_run(self) -> bool:
        """Since this was last asked. Until it runs, a family can neither fork nor grow."""
        before = self._clocks
        self._clocks = {pid: _cpu_time(pid) for pid, belongs in self._belongs.items() if belongs}
        return self._clocks != before

    def census(self) -> Iterator[tuple[int, Usage]]:
        """The living descendants, one by one, so that a caller can act on a flood of them."""
        pids = sorted(int(name) for name in os.listdir("/proc") if name.isdigit())
        known = self._belongs
        self._belongs = {pid: known[pid] for pid in (0, self._head, *pids) if pid in known}
        for pid in pids:
            if pid != self._head and self._decide(pid) and (fields := _status(pid)):
                threads = int(fields[17])
                if fields[0] != b"Z" or threads > 1:
                    yield pid, Usage(threads, _resident(pid, fields))

    def _decide(self, pid: int) -> bool | None:
        """None if an ancestor has just died: the next census sees who adopted the process."""
        line = []
        while pid not in self._belongs:
            if pid in line or not (fields := _status(pid)):
                return None
            line.append(pid)
            pid = int(fields[1])
        self._belongs.update(dict.fromkeys(line, self._belongs[pid]))
        return self._belongs[pid]


def kill(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)


def private_share(pid: int, usage: Usage) -> int:
    """Bytes that cannot be dropped, with pages that forks share divided among them."""
    lines = _read(f"/proc/{pid}/smaps_rollup").splitlines()
    shares = [int(line.split()[1]) for line in lines if line.startswith((b"Pss_An", b"Pss_Sh"))]
    return sum(shares) * 1024 if shares else usage.resident


def memory_files(pid: int) -> dict[int, int]:
    """The size, by inode, of each file of `memfd_create`, which no other figure includes."""
    sizes = {}
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):
                if os.readlink(descriptor).startswith("/memfd:"):
                    status = os.stat(descriptor)
                    sizes[status.st_ino] = status.st_blocks * 512
    return sizes


def _cpu_time(pid: int) -> int | None:
    """In nanoseconds, by the clock that `clock_getcpuclockid` names."""
    with suppress(OSError):
        return time.clock_gettime_ns(~pid << 3 | _CPUCLOCK_SCHED)
    return None


def _resident(pid: int, fields: list[bytes]) -> int:
    if fields[0] == b"Z":  # Its first thread has ended, and only the others show the memory.
        with suppress(OSError):
            fields = _status(int(os.listdir(f"/proc/{pid}/task")[-1])) or fields
    return int(fields[21]) * _PAGE


def _status(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat that follow the name."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(4096)
    except OSError:
        return b""
