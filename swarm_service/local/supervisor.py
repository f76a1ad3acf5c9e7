"""The parent of the local stack's processes. It restarts them, and ends them all together."""

import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarm_service.local.files import StackFiles

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_TRIES = 3
_STEADY_SECONDS = 20
_GRACE_SECONDS = 20
_LOG_BYTES = 10 * 2**20

_REDIS_SETTINGS = """\
port 0
unixsocket {socket}
unixsocketperm 600
requirepass {password}
appendonly yes
appendfsync everysec
save ""
maxmemory-policy noeviction
"""


@dataclass
class _Service:
    name: str
    command: list[str]
    stop_signal: signal.Signals
    keeps: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] | None = None
    started: float = 0
    early_exits: int = 0


class _Supervisor:
    def __init__(self, order: dict[str, Any]) -> None:
        self.files = StackFiles(Path(order["home"]))
        self.lock = order["lock"]
        self.environment = os.environ | {
            "SWARM_HOME": order["home"],
            "SWARM_URL": self.files.url,
            "SWARM_TOKEN": self.files.secret(),
        }
        python = [sys.executable, "-P", "-m"]
        self.services = [
            _Service("coordinator", [*python, "swarm_service.serve"], signal.SIGTERM),
            _Service("worker", [*python, "tasks.worker"], signal.SIGINT),
        ]
        if order["redis"]:
            self.services.insert(0, self._redis(order["redis"]))

    def run(self, signals: int) -> None:
        """Return when told to stop, when the coordinator is done, or when a service cannot run."""
        for service in self.services:
            self._start(service)
        while self._home_exists():
            arrived = os.read(signals, 256) if select.select([signals], [], [], 2)[0] else b""
            if signal.SIGTERM in arrived or signal.SIGINT in arrived:
                return
            for service, code in self._ended():
                if (service.name, code) == ("coordinator", 0) or not self._restart(service, code):
                    return

    def stop(self) -> None:
        for service in reversed(self.services):
            if service.process:
                service.process.send_signal(service.stop_signal)
                with suppress(subprocess.TimeoutExpired):
                    service.process.wait(_GRACE_SECONDS)
        _kill_descendants()
        if self._home_exists():
            self.files.clear_state()
        if self.files.sockets != self.files.folder:
            shutil.rmtree(self.files.sockets, ignore_errors=True)

    def _redis(self, program: str) -> _Service:
        password, socket = self.files.secret("redis-password"), self.files.redis_socket
        self.environment["SWARM_REDIS_URL"] = f"unix://:{password}@{socket}"
        settings = self.files.folder / "redis.conf"
        settings.write_text(_REDIS_SETTINGS.format(socket=socket, password=password))
        # It holds the lock too, so that no second Redis opens its files, even if we are killed.
        return _Service("redis", [program, str(settings)], signal.SIGTERM, keeps=(self.lock,))

    def _home_exists(self) -> bool:
        return os.fstat(self.lock).st_nlink > 0

    def _start(self, service: _Service) -> None:
        log = self.files.log(service.name)
        is_full = log.exists() and log.stat().st_size > _LOG_BYTES
        with log.open("wb" if is_full else "ab") as output:
            service.process = subprocess.Popen(
                service.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.environment,
                pass_fds=service.keeps,
                preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, service.stop_signal),
            )
        service.started = time.monotonic()

    def _ended(self) -> list[tuple[_Service, int]]:
        """Collect every child that has exited, the adopted ones too."""
        ended = []
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                for service in self.services:
                    if service.process and service.process.pid == child[0]:
                        service.process.returncode = os.waitstatus_to_exitcode(child[1])
                        ended.append((service, service.process.returncode))
        return ended

    def _restart(self, service: _Service, code: int) -> bool:
        was_steady = time.monotonic() > service.started + _STEADY_SECONDS
        service.early_exits = 0 if was_steady else service.early_exits + 1
        if service.early_exits < _TRIES:
            self._start(service)
            return True
        log = self.files.log(service.name)
        last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-8:])
        cause = f"Its {service.name} exited with code {code}. The end of {log}:\n{last_lines}"
        self.files.failure.write_text(cause)
        return False


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


def _kill_descendants() -> None:
    import psutil

    deadline = time.monotonic() + _GRACE_SECONDS
    while (left := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=1)


def main() -> None:
    order = json.load(sys.stdin)
    supervisor = _Supervisor(order)
    if os.fork():
        os._exit(0)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    supervisor.files.write_state({**order["state"], "pid": os.getpid()})
    try:
        supervisor.run(signals)
    except OSError as error:
        supervisor.files.failure.write_text(str(error))
    finally:
        supervisor.stop()


if __name__ == "__main__":
    main()
