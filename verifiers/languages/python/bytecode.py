"""Keeps bytecode that was made in one checkout valid in the next."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

SOURCE_TIME = 1_600_000_000


def stamp_sources(folder: Path, paths: Iterable[str]) -> None:
    """Give every module one time. The bytecode of a module that has changed must not be there."""
    for source in (f"{folder}/{path}" for path in paths if path.endswith(".py")):
        if os.lstat(source).st_mtime != SOURCE_TIME:
            os.utime(source, (SOURCE_TIME, SOURCE_TIME), follow_symlinks=False)


def source_of(bytecode: str) -> str:
    cached = PurePosixPath(bytecode)
    return str(cached.parent.with_name(f"{cached.name.partition('.')[0]}.py"))
