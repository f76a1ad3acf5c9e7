"""Where the local stack keeps its lock, secret, sockets and logs."""

import fcntl
import hashlib
import json
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from verifiers.errors import SwarmError

STATE_FORMAT = 1

# A socket's path has at most 104 bytes on macOS and 108 on Linux, and ours also stand in URLs.
_FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./-]{1,88}")


class StackFiles:
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.folder = self.home / "stack"
        self.lock = self.folder / "lock"
        self.failure = self.folder / "failure"
        self.stopped = self.folder / "stopped"
        self.sockets = self.folder
        if not _FIT_FOR_SOCKETS.fullmatch(str(self.folder)):
            name = hashlib.sha256(os.fsencode(self.home)).hexdigest()[:16]
            self.sockets = Path(f"/tmp/swarm-{os.getuid()}-{name}")
        self.redis_socket = self.sockets / "redis.sock"
        self.url = f"unix://{self.sockets}/api.sock"

    def create(self) -> None:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.folder, self.sockets):
            folder.mkdir(mode=0o700, exist_ok=True)
            status = folder.lstat()
            if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
                raise SwarmError(f"{folder} is not a folder of yours. Set SWARM_HOME to another.")
            if status.st_mode & 0o077:
                folder.chmod(0o700)

    def log(self, process: str) -> Path:
        return self.folder / f"{process}.log"

    def secret(self, name: str = "token") -> str:
        """It outlives the processes, so that a client carries on across a restart."""
        file = self.folder / name
        if not file.exists():
            draft = self._draft(os.urandom(24).hex())
            with suppress(FileExistsError):
                os.link(draft, file)
            draft.unlink()
        return file.read_text()

    def take_lock(self) -> int | None:
        """The descriptor of the lock, or None while a stack holds it."""
        descriptor = os.open(self.lock, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

    def read_state(self) -> dict[str, Any]:
        """What the running stack says of itself. Empty if none has."""
        try:
            state: dict[str, Any] = json.loads((self.folder / "state.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        return state

    def write_state(self, state: dict[str, Any]) -> None:
        draft = self._draft(json.dumps({"format": STATE_FORMAT, **state}))
        draft.replace(self.folder / "state.json")

    def clear_state(self) -> None:
        (self.folder / "state.json").unlink(missing_ok=True)

    def _draft(self, text: str) -> Path:
        draft = self.folder / f"draft-{os.urandom(8).hex()}"
        draft.touch(mode=0o600)
        draft.write_text(text)
        return draft
