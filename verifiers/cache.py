"""A machine's cache: folders that are built once, named by their content, and pruned by age.

An entry is `<kind>/<name>`. It is built where it stays, since a virtual environment cannot be
moved, and it counts only once its ledger, `<kind>/.<name>`, says `ready`.
"""

import fcntl
import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_READY = "ready-1"


def entry(
    cache: Path, kind: str, name: str, build: Callable[[Path], object], *, user: Path | None
) -> Path:
    """The entry's folder, filled by `build` unless that was done before.

    Simultaneous callers wait for one build, and a failed build leaves nothing. The entry is not
    pruned while the path `user` exists, such as a verification's scratch folder. With no `user` it
    is never pruned.
    """
    folder, ledger = cache / kind / name, cache / kind / f".{name}"
    with _locked(ledger, fcntl.LOCK_EX):
        if not ((ledger / _READY).exists() and folder.is_dir()):
            (ledger / _READY).unlink(missing_ok=True)
            remove(folder)
            folder.mkdir()
            try:
                build(folder)
            except BaseException:
                remove(folder)
                raise
        (ledger / _READY).touch()
        holder = (user or cache).absolute()
        with suppress(FileExistsError):
            (ledger / f"user-{hashlib.sha256(bytes(holder)).hexdigest()[:16]}").symlink_to(holder)
    return folder


@contextmanager
def alone(cache: Path, key: str) -> Iterator[None]:
    """One process of this machine at a time for each key, which is a byte of one empty file."""
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "turns").open("a") as turns:
        fcntl.lockf(turns, fcntl.LOCK_EX, 1, int(hashlib.sha256(key.encode()).hexdigest()[:12], 16))
        yield


def prune(cache: Path, max_bytes: int) -> int:
    """Remove unused entries, the least recently used first, to `max_bytes`. Say what remains."""
    ledgers = sorted((path for path in cache.glob("*/.*") if _is_ledger(path)), key=_last_use)
    sizes = {ledger: _size(ledger) for ledger in ledgers}
    total = sum(sizes.values())
    for ledger in ledgers:
        with suppress(BlockingIOError), _locked(ledger, fcntl.LOCK_EX | fcntl.LOCK_NB):
            unfinished = not (ledger / _READY).exists()
            if not _in_use(ledger) and (unfinished or total > max_bytes):
                (ledger / _READY).unlink(missing_ok=True)
                remove(_folder(ledger))
                _remove_ledger(ledger)
                total -= sizes[ledger]
    return total


def remove(folder: Path) -> None:
    """Remove a folder, even one in which a test has taken away our permissions."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        folder.chmod(stat.S_IRWXU)
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children):
                if not child.is_symlink():
                    child.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)


@contextmanager
def _locked(ledger: Path, operation: int) -> Iterator[None]:
    while True:
        try:
            ledger.mkdir(parents=True, exist_ok=True)
            lock = os.open(ledger / "lock", os.O_CREAT | os.O_RDWR, 0o600)
        except FileNotFoundError:
            continue
        try:
            fcntl.flock(lock, operation)
            # Pruning may have removed this lock while we waited for it.
            if os.fstat(lock).st_nlink:
                yield
                return
        finally:
            os.close(lock)


def _remove_ledger(ledger: Path) -> None:
    (ledger / "size").unlink(missing_ok=True)
    (ledger / "lock").unlink()
    with suppress(OSError):  # Someone wants the entry again, and has made a new lock.
        ledger.rmdir()


def _is_ledger(path: Path) -> bool:
    return (path / "lock").exists()


def _folder(ledger: Path) -> Path:
    return ledger.with_name(ledger.name[1:])


def _last_use(ledger: Path) -> float:
    try:
        return (ledger / _READY).stat().st_mtime
    except FileNotFoundError:
        return 0


def _in_use(ledger: Path) -> bool:
    for link in ledger.glob("user-*"):
        if not link.exists():
            link.unlink()
    return any(ledger.glob("user-*"))


def _size(ledger: Path) -> int:
    """Measured again after each use, since an entry of downloads grows."""
    record = ledger / "size"
    with suppress(FileNotFoundError, ValueError):
        if record.stat().st_mtime > _last_use(ledger) > 0:
            return int(record.read_text())
    size = 0
    for parent, _, names in os.walk(_folder(ledger)):
        for name in names:
            with suppress(FileNotFoundError):
                size += os.lstat(os.path.join(parent, name)).st_blocks * 512
    with suppress(FileNotFoundError):
        record.write_text(str(size))
    return size
