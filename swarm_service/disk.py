"""Small jobs on the file system that coordinator and workers share."""

import os
import shutil
import tempfile
from pathlib import Path

from swarm_service.errors import DiskFull

_FEWEST_FILES = 1000


def check_room(folder: Path, needed: int, disk: str = "the disk") -> None:
    facts = os.statvfs(folder)
    free = facts.f_bavail * facts.f_frsize
    if free < needed:
        raise DiskFull(f"{disk} is full: {free >> 20} MiB are free, and {needed >> 20} are needed")
    # Some file systems have no limit on files, and report 0.
    if needed and facts.f_files and facts.f_favail < _FEWEST_FILES:
        raise DiskFull(f"{disk} is full: it has inodes for only {facts.f_favail} more files")


def check_room_for_tests(home: Path, needed: int) -> None:
    """Tests also write to the temporary folder, which may be a small disk of its own."""
    check_room(home, needed)
    temporary = Path(tempfile.gettempdir())
    share = shutil.disk_usage(temporary).total // 10
    check_room(temporary, min(needed, share), "the temporary folder's disk")


def write_whole(path: Path, content: bytes, *, durably: bool = False) -> None:
    """Readers see all of the content or none. `durably`, so does a machine that lost power."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=".draft-", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            if durably:
                file.flush()
                os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise
    if durably:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
