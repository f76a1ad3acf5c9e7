"""Each job's folder on this machine. A task holds a lock on it, so that it stays while in use."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from verifiers.cache import remove

# A process's start is known only roughly, since it counts from the machine's boot.
_CLOCK_SLACK = 5
_GRACE_SECONDS = 2


class Scratch:
    def __init__(self, home: Path) -> None:
        self._folder = home / "scratch"
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextlib.contextmanager
    def use(self, job: str) -> Iterator[Path]:
        folder = self._folder / job
        while True:
            folder.mkdir(parents=True, exist_ok=True)
            with _locked(folder, fcntl.LOCK_SH) as held:
                if held:
                    yield folder
                    return

    def jobs(self) -> list[str]:
        return [path.name for path in self._folder.glob("*")]

    def clear(self, job: str) -> bool:
        """False while a task still uses it."""
        folder = self._folder / job
        with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB) as held:
            if held:
                _stop_processes(folder)
                remove(folder)
        return not folder.exists()


@contextlib.contextmanager
def _locked(folder: Path, operation: int) -> Iterator[bool]:
    with contextlib.ExitStack() as closing:
        try:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            closing.callback(os.close, descriptor)
            fcntl.flock(descriptor, operation)
            held = os.path.samestat(os.fstat(descriptor), folder.stat())
        except (FileNotFoundError, BlockingIOError):
            held = False
        yield held


def _stop_processes(folder: Path) -> None:
    stopped = []
    for record in folder.glob("*.pid"):
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int(record.read_text()))
            # A process younger than the file has only inherited the number.
            if process.create_time() <= record.stat().st_mtime + _CLOCK_SLACK:
                process.terminate()
                stopped.append(process)
    psutil.wait_procs(stopped, timeout=_GRACE_SECONDS)
