"""One process of Celery's pool: it claims a task, keeps its lease, runs it and reports."""

import contextlib
import fcntl
import logging
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import psutil
from redis import RedisError

from swarm_service.client import Client, Refused
from swarm_service.contexts import Handler
from swarm_service.disk import check_room_for_tests
from swarm_service.errors import DiskFull, problem_of
from swarm_service.settings import Settings
from swarm_service.store.connection import connect, is_outage, revocations_channel
from swarm_service.store.inbox import Lapsed, Outcome
from swarm_service.store.leases import Leases
from swarm_service.workflows.protocol import Problem
from tasks.worker.context import Context
from tasks.worker.scratch import Scratch
from verifiers.errors import BadInput, Cancelled, CannotVerify
from verifiers.secrets import mask

# From the supervisor: give up the task, which goes to another worker at no cost.
ABANDON = signal.SIGUSR2
_INTERRUPT = signal.SIGUSR1
_RENEWALS_PER_LEASE = 10
_PAUSE = 0.1
# A coordinator may be restarted, or moved, in this time without any task failing for it.
_PATIENCE = 600
_CLEAN_UP_SECONDS = 30
_LONGEST_MESSAGE = 20_000

_log = logging.getLogger(__name__)


@dataclass
class _Attempt:
    token: str
    interruptible: bool = False
    stopped: float | None = None
    disk_full: DiskFull | None = None


class Slot:
    """While it holds a task it has a shared lock on the file `busy`."""

    def __init__(
        self, settings: Settings, worker: str, handlers: Mapping[str, Handler], busy: Path
    ) -> None:
        self._settings = settings
        self._worker = worker
        self._supervisor = psutil.Process(os.getppid()).ppid()
        self._handlers = handlers
        self._busy = busy.open()
        self._redis = connect(settings.redis_url)
        self._leases = Leases(self._redis, settings.lease_seconds)
        self._client = Client(settings.url, settings.token, patience=_PATIENCE)
        self._scratch = Scratch(settings.home)
        self._attempt: _Attempt | None = None
        threading.Thread(target=self._watch, name="lease", daemon=True).start()

    def run(self, token: str, name: str, job: str, key: str, number: int) -> Outcome | None:
        """None if the task was not ours to run, or was stopped."""
        self._take_signals()
        with self._holding(token) as attempt:
            try:
                arguments = self._leases.claim(token)
            except RedisError:
                return None
            if arguments is None:
                return None
            self._attempt = attempt
            began = time.monotonic()
            try:
                outcome = self._execute(attempt, name, arguments, job, key, number)
            except Cancelled:
                self._release(Lapsed(token=token, claimed=False))
                return None
            except (Exception, SystemExit) as error:
                if is_outage(error) or self._is_shut_out(error):
                    self._release(Lapsed(token=token, claimed=False))
                    return None
                outcome = Outcome(token=token, problem=_problem(error, name, job))
            if self._note_disk(attempt):
                message = f"on the worker {self._worker}, {attempt.disk_full}"
                outcome = Outcome(token=token, problem=Problem(kind="fault", message=message))
            outcome = outcome.model_copy(update={"seconds": time.monotonic() - began})
            return outcome if self._release(outcome) else None

    @contextlib.contextmanager
    def _holding(self, token: str) -> Iterator[_Attempt]:
        fcntl.flock(self._busy, fcntl.LOCK_SH)
        try:
            yield _Attempt(token)
        finally:
            self._attempt = None
            fcntl.flock(self._busy, fcntl.LOCK_UN)

    def _execute(
        self, attempt: _Attempt, name: str, arguments: bytes, job: str, key: str, number: int
    ) -> Outcome:
        if name not in self._handlers:
            raise CannotVerify(f"the worker {self._worker} has no task {name!r}")
        handler = self._handlers[name]
        check_room_for_tests(self._settings.home, self._settings.min_free_disk)
        with self._scratch.use(job) as scratch:
            context = Context(
                job=job,
                key=key,
                attempt=number,
                scratch=scratch,
                redis=self._redis,
                client=self._client,
                settings=self._settings,
            )
            try:
                attempt.interruptible = True
                if attempt.stopped is not None:
                    raise Cancelled
                result = handler.run(context, handler.arguments.model_validate_json(arguments))
            finally:
                attempt.interruptible = False
        return Outcome.of(attempt.token, result)

    def _is_shut_out(self, error: BaseException) -> bool:
        """A worker whose token was revoked would fail every task, so it stops."""
        if not (isinstance(error, Refused) and error.status == HTTPStatus.UNAUTHORIZED):
            return False
        _log.error("%s stops: %s", self._worker, error)
        os.kill(self._supervisor, signal.SIGINT)
        return True

    def _release(self, message: Outcome | Lapsed) -> bool:
        while True:
            try:
                return self._leases.release(message)
            except RedisError:
                time.sleep(_PAUSE)

    def _take_signals(self) -> None:
        """Not at the process's start, since Celery sets its own handlers after that."""
        signal.signal(_INTERRUPT, self._on_signal)
        signal.signal(ABANDON, self._on_signal)
        # An ignored signal would stay ignored in the tests that we run.
        signal.signal(signal.SIGINT, lambda *_: None)

    def _on_signal(self, number: int, _frame: object) -> None:
        attempt = self._attempt
        if attempt and number == ABANDON and attempt.stopped is None:
            attempt.stopped = time.monotonic()
        if attempt and attempt.stopped is not None and attempt.interruptible:
            # Only once, so that the task's own clean-up is not cut short.
            attempt.interruptible = False
            raise Cancelled

    def _watch(self) -> None:
        """A revocation comes at once by the channel, or else with the next renewal."""
        signal.pthread_sigmask(signal.SIG_BLOCK, [ABANDON, signal.SIGTERM])
        interval = self._settings.lease_seconds / _RENEWALS_PER_LEASE
        while True:
            with contextlib.suppress(RedisError), self._redis.pubsub() as revocations:
                revocations.subscribe(revocations_channel(self._worker))
                while True:
                    revocations.get_message(timeout=interval)
                    if attempt := self._attempt:
                        self._look_after(attempt)
            time.sleep(_PAUSE)

    def _look_after(self, attempt: _Attempt) -> None:
        self._note_disk(attempt)
        if attempt.stopped is None and not self._leases.renew(attempt.token):
            attempt.stopped = time.monotonic()
        if attempt.stopped is None:
            return
        if time.monotonic() - attempt.stopped > _CLEAN_UP_SECONDS:
            _log.error("a cancelled task did not stop, so its process ends")
            os._exit(1)
        signal.pthread_kill(threading.main_thread().ident or 0, _INTERRUPT)

    def _note_disk(self, attempt: _Attempt) -> bool:
        """Tests fail on a full disk, which says nothing of the patch."""
        try:
            check_room_for_tests(self._settings.home, self._settings.min_free_disk)
        except DiskFull as error:
            attempt.disk_full = error
        return attempt.disk_full is not None


def _problem(error: Exception | SystemExit, name: str, job: str) -> Problem:
    if not isinstance(error, BadInput | CannotVerify):
        _log.error("the task %s of job %s failed", name, job, exc_info=error)
    problem = problem_of(error)
    # What the coordinator refuses a worker is no fault of the job's input.
    kind = "fault" if isinstance(error, Refused) else problem.kind
    return Problem(kind=kind, message=mask(problem.message)[:_LONGEST_MESSAGE])
