"""Blobs, the shelf and tasks' logs, on the coordinator's disk."""

import contextlib
import hashlib
import os
import re
from pathlib import Path

from swarm_service.disk import write_whole
from swarm_service.errors import NotFound

LOG_BYTES = 64 * 2**20
_LOG_PAGE = 2**20
_LOG_CUT = b"\n[the log is cut here: it has reached its limit]\n"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_and_touch(path: Path) -> bytes | None:
    """Pruning goes by when a file was last used."""
    with contextlib.suppress(FileNotFoundError):
        os.utime(path)
        return path.read_bytes()
    return None


def job_folder(home: Path, job: str) -> Path:
    return home / "jobs" / job


class DiskBlobs:
    def __init__(self, home: Path) -> None:
        self.folder = home / "blobs"

    def put(self, content: bytes) -> str:
        name = _sha256(content)
        try:
            os.utime(self._path(name))
        except FileNotFoundError:
            write_whole(self._path(name), content)
        return name

    def get(self, name: str) -> bytes:
        content = _read_and_touch(self._path(name)) if re.fullmatch("[0-9a-f]{64}", name) else None
        if content is not None and _sha256(content) != name:
            # The machine lost power before the file was on disk.
            self._path(name).unlink(missing_ok=True)
            content = None
        if content is None:
            raise NotFound(f"there is no blob {name!r}")
        return content

    def _path(self, name: str) -> Path:
        return self.folder / name[:2] / name


class DiskShelf:
    """An entry starts with its content's hash, so that a damaged one is only a miss."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "shelf"

    def recall(self, key: str) -> bytes | None:
        checksum, _, content = (_read_and_touch(self._path(key)) or b"").partition(b"\n")
        return content if checksum == _sha256(content).encode() else None

    def remember(self, key: str, content: bytes) -> None:
        write_whole(self._path(key), _sha256(content).encode() + b"\n" + content)

    def _path(self, key: str) -> Path:
        name = _sha256(key.encode(errors="replace"))
        return self.folder / name[:2] / name


class Logs:
    """A log's first line is its task's key, which may be no name for a file."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def append(self, job: str, key: str, content: bytes) -> None:
        path = self._path(job, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as log:
            header = b"" if log.tell() else _header(key)
            room = LOG_BYTES - log.tell()
            if room > 0:
                log.write(header + content[:room] + (_LOG_CUT if len(content) >= room else b""))

    def read(self, job: str, key: str, offset: int = 0) -> bytes:
        """Up to a mebibyte."""
        with contextlib.suppress(FileNotFoundError), self._path(job, key).open("rb") as log:
            log.seek(len(_header(key)) + min(offset, 2 * LOG_BYTES))
            return log.read(_LOG_PAGE)
        return b""

    def sizes(self, job: str) -> dict[str, int]:
        sizes = {}
        for path in (job_folder(self._home, job) / "logs").glob("*.log"):
            with path.open("rb") as log:
                if header := log.readline():
                    sizes[header[:-1].decode("unicode_escape")] = path.stat().st_size - len(header)
        return dict(sorted(sizes.items()))

    def _path(self, job: str, key: str) -> Path:
        return job_folder(self._home, job) / "logs" / f"{_sha256(_header(key))[:16]}.log"


def _header(key: str) -> bytes:
    return key.encode("unicode_escape") + b"\n"
