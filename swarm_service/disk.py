"""Small jobs on the file system that coordinator and workers share."""

import os
import shutil
import tempfile
from pathlib import Path

from swarm_service.errors import DiskFull


def check_room(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise DiskFull(
            f"the disk is full: {free >> 20} MiB are free, and {needed >> 20} are needed"
        )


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
