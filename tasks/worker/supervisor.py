"""Keeps Celery and the janitor running, tells the coordinator what we can take, and drains.

It starts no thread, so that it can fork its children with every module already loaded.
"""

import contextlib
import fcntl
import gc
import importlib
import logging
import os
import select
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]
from redis import AuthenticationError, RedisError

from swarm_service.client import Client, Unreachable
from swarm_service.discovery import handlers_in, modules_of
from swarm_service.disk import check_room_for_tests
from swarm_service.errors import DiskFull
from swarm_service.settings import Settings
from swarm_service.store import workers
from swarm_service.store.connection import connect
from swarm_service.version import VERSION
from tasks.worker.janitor import keep_tidy
from tasks.worker.pool import run_pool
from tasks.worker.scratch import Scratch
from tasks.worker.slot import ABANDON
from verifiers.errors import BadInput
from verifiers.languages import languages
from verifiers.sandbox import available

_BEATS_PER_LEASE = 10
# Shorter than a lease, so that a dead worker's task is not offered to it again.
_LIFE_PER_LEASE = 0.7
_RESTART_PAUSE = 1
_ABANDON_SECONDS = 3
_PAUSE = 0.02
_STOPS = (signal.SIGTERM, signal.SIGINT)

_log = logging.getLogger(__name__)


class _Child:
    def __init__(self, name: str, run: Callable[[], None]) -> None:
        self.pid = 0
        self._name = name
        self._run = run
        self._parent = os.getpid()
        self._started = -float("inf")

    def keep_running(self) -> None:
        if self.pid and os.waitpid(self.pid, os.WNOHANG)[0]:
            _log.warning("%s has ended, and starts again", self._name)
            self.pid = 0
        if not self.pid and time.monotonic() - self._started > _RESTART_PAUSE:
            self._started = time.monotonic()
            self.pid = os.fork() or self._live()

    def kill(self) -> None:
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)

    def _live(self) -> int:
        try:
            # A terminal or honcho signals the whole group, but how to stop is the supervisor's say.
            os.setsid()
            set_pdeathsig("SIGKILL")
            signal.set_wakeup_fd(-1)
            for number in (*_STOPS, signal.SIGCHLD):
                signal.signal(number, signal.SIG_DFL)
            # If the supervisor died a moment earlier, that signal will never come.
            if os.getppid() == self._parent:
                self._run()
        except Exception:
            _log.exception("%s failed", self._name)
        finally:
            os._exit(1)


class Supervisor:
    """SIGTERM lets the running tasks finish. SIGINT, or a second SIGTERM, gives them up."""

    def __init__(self, settings: Settings, busy: Path) -> None:
        self._settings = settings
        self._busy = busy
        self._name = f"{settings.worker_name}-{os.urandom(3).hex()}"
        self._redis = connect(settings.redis_url)
        self._stops = 0
        self._trouble = ""
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        for number in (*_STOPS, signal.SIGCHLD):
            signal.signal(number, self._on_signal)
        modules = modules_of("tasks", settings.plugins)
        for name in (name for module in modules for name in getattr(module, "PRELOAD", ())):
            importlib.import_module(name)
        why_not = available(settings.cache)
        sandboxes = [name for name, reason in why_not.items() if not reason]
        # Only a local caller can do without one, so on a farm every task would fail here.
        if not sandboxes and not settings.socket:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in why_not.items())
            raise BadInput(f"no sandbox works on this machine ({reasons})")
        offers = [f"language:{name}" for name in languages()]
        offers += [f"sandbox:{name}" for name in (*sandboxes, "none")]
        offers += [offer for module in modules for offer in getattr(module, "offers", tuple)()]
        self._offers = tuple(dict.fromkeys([*offers, *settings.offers]))
        handlers = handlers_in(modules, "TASKS")
        self._pool = _Child("Celery", lambda: run_pool(settings, self._name, handlers, busy))
        self._janitor = _Child("the janitor", lambda: keep_tidy(settings))

    def run(self) -> None:
        gc.freeze()
        gc.enable()
        try:
            self._wait_for(self._redis.ping)
            self._pool.keep_running()
            self._wait_for(self._check_token)
            _log.info("%s is ready, and offers %s", self._name, " ".join(self._offers))
            while not self._stops:
                self._pool.keep_running()
                self._janitor.keep_running()
                self._advertise()
                self._sleep(self._settings.lease_seconds / _BEATS_PER_LEASE)
            self._drain()
        finally:
            self._pool.kill()
            self._janitor.kill()
            with contextlib.suppress(RedisError):
                workers.leave(self._redis, self._name)
                workers.drop_queues(self._redis, self._name)
            scratch = Scratch(self._settings.home)
            for job in scratch.jobs():
                scratch.clear(job)

    def _on_signal(self, number: int, _frame: object) -> None:
        self._stops += {signal.SIGTERM: 1, signal.SIGINT: 2}.get(signal.Signals(number), 0)

    def _sleep(self, seconds: float) -> None:
        if select.select([self._signals], [], [], seconds)[0]:
            os.read(self._signals, 1000)

    def _wait_for(self, call: Callable[[], object]) -> None:
        began = time.monotonic()
        while not self._stops:
            try:
                call()
                return
            except AuthenticationError as error:
                raise BadInput(f"Redis refuses the password of SWARM_REDIS_URL: {error}") from None
            except (RedisError, Unreachable) as error:
                waited = time.monotonic() - began
                if waited > _ABANDON_SECONDS:
                    self._report(str(error))
                self._sleep(min(max(_PAUSE, waited / 50), 1))

    def _check_token(self) -> None:
        client = Client(self._settings.url, self._settings.token)
        identity = client.get("/v1/identity")
        client.close()
        if "worker" not in identity["scopes"]:
            raise BadInput(f"SWARM_TOKEN is {identity['name']}'s, which lacks the scope worker")

    def _advertise(self) -> None:
        settings, refusal = self._settings, ""
        try:
            check_room_for_tests(settings.home, settings.min_free_disk)
        except DiskFull as error:
            # Without the figures, which would make each advertisement a new one.
            refusal = str(error).partition(":")[0]
        advertisement = workers.Advertisement(
            name=self._name,
            version=VERSION,
            slots={"verify": settings.slots, "agents": settings.agent_slots},
            offers=self._offers,
            draining=self._stops > 0,
            refusal=refusal,
        )
        try:
            workers.advertise(self._redis, advertisement, settings.lease_seconds * _LIFE_PER_LEASE)
            self._report(refusal)
        except RedisError as error:
            self._report(f"Redis: {error}")

    def _report(self, trouble: str) -> None:
        if trouble and trouble != self._trouble:
            _log.warning("%s waits: %s", self._name, trouble)
        self._trouble = trouble

    def _drain(self) -> None:
        """Returns with the lock held, so that no slot claims another task."""
        _log.info("%s is draining", self._name)
        lock = os.open(self._busy, os.O_RDONLY)
        advertised, deadline = -float("inf"), float("inf")
        while time.monotonic() < deadline:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            if time.monotonic() - advertised > self._settings.lease_seconds / _BEATS_PER_LEASE:
                advertised = time.monotonic()
                self._advertise()
            if self._stops > 1 and deadline == float("inf"):
                deadline = time.monotonic() + _ABANDON_SECONDS
                with contextlib.suppress(psutil.Error):
                    for slot in psutil.Process(self._pool.pid).children():
                        slot.send_signal(ABANDON)
            self._sleep(_PAUSE)


def supervise(settings: Settings) -> None:
    if not settings.slots + settings.agent_slots:
        raise BadInput("a worker needs a slot: SWARM_SLOTS and SWARM_AGENT_SLOTS are both 0")
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings.cache.mkdir(exist_ok=True)
    folder = settings.home / "workers"
    folder.mkdir(exist_ok=True)
    # Celery imports from the working directory, which must therefore be no user's.
    os.chdir(folder)
    with tempfile.NamedTemporaryFile(dir=folder, prefix="busy-") as busy:
        Supervisor(settings, Path(busy.name)).run()
