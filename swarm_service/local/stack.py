"""Starting, replacing and stopping the local stack, safely among simultaneous commands."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from swarm_service.client import ApiError, Client, Health, Unreachable
from swarm_service.local.files import StackFiles
from swarm_service.local.identity import identify, stack_environment
from verifiers.errors import SwarmError

_POLL_SECONDS = 0.02
_SILENCE_SECONDS = 180
_STARTERS_TURN_SECONDS = 10
_QUIET_WAIT_SECONDS = 3


class Stack:
    """Whoever takes the lock starts the stack, and hands the lock to it for as long as it lives."""

    def __init__(self, home: Path, environment: Mapping[str, str]) -> None:
        self.files = StackFiles(home)
        self._environment = stack_environment(environment)

    def ensure(self, *, reading: bool = False) -> None:
        """Return once a stack that suits the caller answers."""
        self.files.create()
        began = answered = time.monotonic()
        started = told = False
        while True:
            state = self.files.read_state()
            if state and (health := self.health()):
                answered = time.monotonic()
                if self._suits(state, health, reading):
                    return
                self._retire(state, health)
                if not told and health["open_jobs"] and answered > began + _QUIET_WAIT_SECONDS:
                    told = True
                    _tell(
                        "the version or a setting changed, so the local stack is finishing its "
                        "work, to be replaced. `swarm down` does it now, and loses nothing."
                    )
            elif (lock := self.files.take_lock()) is not None:
                try:
                    if started:
                        self.raise_failure()
                    self._start(lock)
                finally:
                    os.close(lock)
                started = True
            if time.monotonic() > answered + _SILENCE_SECONDS:
                raise SwarmError(
                    f"The local stack does not answer. Its logs are in {self.files.folder}. "
                    "`swarm down` stops it."
                )
            time.sleep(_POLL_SECONDS * (10 if told else 1))

    def health(self) -> Health | None:
        try:
            return self._client.health()
        except (Unreachable, ApiError):
            return None
        finally:
            self._client.close()

    def stop(self) -> bool:
        """End every process of the stack. False if none was running."""
        if not self.files.lock.exists():
            return False
        self.files.stopped.write_text(str(time.time()))
        signalled = None
        deadline = time.monotonic() + _SILENCE_SECONDS
        while (lock := self.files.take_lock()) is None:
            if time.monotonic() > deadline:
                raise SwarmError(f"The local stack did not stop. See {self.files.folder}.")
            pid = self.files.read_state().get("pid")
            if pid and pid != signalled and _is_supervisor(pid):
                signalled = pid
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
            time.sleep(_POLL_SECONDS)
        os.close(lock)
        # The lock goes a moment before the process does.
        while signalled and _is_supervisor(signalled) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return signalled is not None

    def was_stopped_after(self, moment: float) -> bool:
        with suppress(FileNotFoundError, ValueError):
            return float(self.files.stopped.read_text()) > moment
        return False

    def raise_failure(self) -> None:
        """If the last stack ended because one of its processes could not run, say why."""
        try:
            cause = self.files.failure.read_text(errors="replace")
        except FileNotFoundError:
            return
        from swarm_service.settings import load_settings

        # A wrong setting is the caller's mistake, and has a message of its own.
        load_settings()
        raise SwarmError(f"The local stack could not start. {cause}")

    @cached_property
    def _client(self) -> Client:
        return Client(self.files.url, self.files.secret())

    @cached_property
    def _identity(self) -> dict[str, str]:
        return identify(self._environment)

    def _suits(self, state: dict[str, Any], health: Health, reading: bool) -> bool:
        def same(part: str) -> bool:
            return bool(state.get(part) == self._identity[part])

        if reading:
            return same("version")
        is_wanted = same("programs") or health["open_jobs"] > 0
        return health["status"] == "ok" and same("settings") and is_wanted

    def _retire(self, state: dict[str, Any], health: Health) -> None:
        """Two callers with different settings must not take turns to stop each other's stack."""
        is_new = time.time() < state["started"] + _STARTERS_TURN_SECONDS
        is_awaited = state["starter"] != os.getpid() and _is_alive(state["starter"])
        if health["status"] != "ok" or (is_new and is_awaited and not health["open_jobs"]):
            return
        if state["version"] != self._identity["version"] and not health["open_jobs"]:
            os.kill(state["pid"], signal.SIGTERM)
            return
        with suppress(Unreachable, ApiError):
            self._client.drain()

    def _start(self, lock: int) -> None:
        self.files.clear_state()
        self.files.failure.unlink(missing_ok=True)
        has_redis = bool(self._environment.get("SWARM_REDIS_URL"))
        order = {
            "home": str(self.files.home),
            "lock": lock,
            "redis": None if has_redis else str(redis_program(self.files.home)),
            "state": {**self._identity, "starter": os.getpid(), "started": time.time()},
        }
        with self.files.log("supervisor").open("wb") as log:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "swarm_service.local.supervisor"],
                input=json.dumps(order).encode(),
                stdout=log,
                stderr=log,
                cwd=self.files.folder,
                env=self._environment,
                pass_fds=[lock],
                start_new_session=True,
                check=False,
            )
        if done.returncode:
            cause = self.files.log("supervisor").read_text(errors="replace")
            raise SwarmError(f"The local stack could not start:\n{cause}")


def redis_program(home: Path) -> Path:
    from verifiers.conda import program

    return program(("redis-server", "valkey-server"), "valkey-server", home / "cache")


def _tell(message: str) -> None:
    print(f"swarm: {message}", file=sys.stderr, flush=True)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _is_supervisor(pid: int) -> bool:
    """After a crash, the recorded id may be another process's."""
    import psutil

    try:
        return "swarm_service.local.supervisor" in psutil.Process(pid).cmdline()
    except psutil.Error:
        return False
