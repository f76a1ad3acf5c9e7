"""The coordinator's loop in its thread, and the calls through which routes reach it."""

import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from pydantic import BaseModel
from redis import RedisError

from swarm_service.client.shapes import Priority
from swarm_service.coordinator import watchers
from swarm_service.coordinator.effects import Effects
from swarm_service.coordinator.loop import Load, Loop, Turn, WorkerView
from swarm_service.coordinator.publisher import Publisher
from swarm_service.discovery import handlers_in, modules_of
from swarm_service.disk import check_room
from swarm_service.errors import Conflict, Draining, QueueFull, Unavailable, error_of
from swarm_service.settings import Settings
from swarm_service.store import inbox
from swarm_service.store.connection import Connection
from swarm_service.store.jobs import Job, Jobs, Submitted
from swarm_service.store.journal import Journal
from swarm_service.store.ledger import Answer
from swarm_service.store.seat import Seat
from swarm_service.workflows.protocol import Json
from verifiers.errors import BadInput
from verifiers.record import digest

_ANSWER_SECONDS = 60
_CONNECT_SECONDS = 2
_LONGEST_PAUSE = 0.5

_log = logging.getLogger(__name__)


def _nonce() -> str:
    return os.urandom(16).hex()


class Engine:
    """`trouble` says why the loop is not running. Each of `observers` sees every turn."""

    def __init__(self, settings: Settings, redis: Connection) -> None:
        found = modules_of("swarm_service.workflows", settings.plugins)
        flows = [module.WORKFLOW for module in found if hasattr(module, "WORKFLOW")]
        self.workflows = {workflow.kind: workflow for workflow in flows}
        self.watchers = watchers.Watchers()
        self.observers: list[Callable[[Turn], None]] = []
        self.load = Load()
        self.draining = False
        self.trouble = "it is starting"
        self.connected = threading.Event()
        self._settings = settings
        self._redis = redis
        self._jobs = Jobs(redis)
        self._journal = Journal(settings.coordinator_home)
        self.seat = Seat(redis, settings.coordinator_home)
        effects = handlers_in(modules_of("swarm_service.effects", settings.plugins), "EFFECTS")
        self._effects = Effects(effects, redis, settings.coordinator_home)
        self._publisher = Publisher(settings.redis_url)
        self._asked: dict[str, Future[Answer]] = {}
        self._loop: Loop | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, name="loop", daemon=True).start()

    def submit(
        self,
        kind: str,
        request: BaseModel,
        *,
        repository: str = "",
        submitter: str = "",
        priority: Priority = "normal",
        key: str | None = None,
        series: str | None = None,
        nonce: str | None = None,
    ) -> Submitted:
        """Returns once the job is on disk."""
        self.check_accepting()
        if kind not in self.workflows:
            raise BadInput(f"there is no kind of job {kind!r}")
        order = inbox.Submit(
            nonce=digest(kind, submitter, nonce or _nonce()),
            kind=kind,
            request=request.model_dump_json(),
            repository=repository,
            submitter=submitter,
            priority=priority,
            key=key,
            series=series,
        )
        answer = self._ask(order)
        if answer.refusal:
            raise self._full()
        if not answer.reused:
            self._journal.add(answer.job, order)
        return Submitted(**dict(self._jobs.get(answer.job)), reused=answer.reused)

    def check_accepting(self) -> None:
        """Refuse a job before any work goes into it."""
        if self.draining:
            raise Draining("the coordinator is draining, and takes no new job")
        if self.load.open_jobs >= self._settings.max_jobs:
            raise self._full()
        check_room(self._settings.coordinator_home, self._settings.min_free_disk)

    def signal(
        self,
        job: str,
        name: str,
        data: Json | None = None,
        *,
        sender: str = "",
        nonce: str | None = None,
    ) -> Json:
        job = self._jobs.get(job).id
        nonce = digest(job, name, sender, nonce or _nonce())
        command = inbox.Signal(nonce=nonce, job=job, name=name, data=data or {}, sender=sender)
        answer = self._ask(command)
        if answer.refusal:
            raise Conflict(f"job {job} has ended")
        if answer.problem:
            raise error_of(answer.problem)
        return answer.data

    def cancel(self, job: str, reason: str = "") -> Job:
        """A job that has ended stays as it is."""
        job = self._jobs.get(job).id
        self._ask(inbox.CancelJob(nonce=_nonce(), job=job, reason=reason))
        return self._jobs.get(job)

    def workers(self) -> list[WorkerView]:
        return self._loop.workers() if self._loop else []

    def check_running(self) -> None:
        if not self.connected.wait(_CONNECT_SECONDS):
            raise Unavailable(f"the coordinator is not ready: {self.trouble}")

    def _full(self) -> QueueFull:
        limit = self._settings.max_jobs
        return QueueFull(f"the queue is full: {limit} jobs are open (SWARM_MAX_JOBS). Try later")

    def _ask(self, command: inbox.Command) -> Answer:
        self.check_running()
        future = self._asked.setdefault(command.nonce, Future())
        try:
            inbox.send(self._redis, command)
            return future.result(_ANSWER_SECONDS)
        except TimeoutError:
            raise Unavailable("the coordinator is too busy to answer") from None
        finally:
            self._asked.pop(command.nonce, None)

    def _run(self) -> None:
        pause = 0.01
        while True:
            try:
                self._live()
            except Exception as error:
                pause = 0.01 if self.connected.is_set() else min(pause * 1.3, _LONGEST_PAUSE)
                self._report(error)
                time.sleep(pause)

    def _live(self) -> None:
        self.seat.take()
        self._publisher.connect()
        self._resubmit_lost()
        publish = self._publisher.publish
        loop = Loop(self._settings, self._redis, self.workflows, self._effects, publish)
        self._loop = loop
        while True:
            self.seat.hold()
            turn = loop.turn()
            self.load = loop.load()
            self.connected.set()
            try:
                loop.send()
            finally:
                self._tell(turn)

    def _resubmit_lost(self) -> None:
        suspects = self._jobs.not_open(self._journal.jobs())
        lost = [job for job in suspects if self._jobs.find(job) is None]
        for order in self._journal.orders(lost):
            inbox.send(self._redis, order)
        if lost:
            _log.warning("Redis has lost %d accepted jobs, which start again", len(lost))

    def _tell(self, turn: Turn) -> None:
        ledger = turn.ledger
        for nonce, answer in ledger.answers.items():
            if future := self._asked.pop(nonce, None):
                future.set_result(answer)
        ended = [watchers.end_of(job.id) for job in ledger.jobs.values() if job.ended is not None]
        self.watchers.notify([*map(watchers.events_of, ledger.announced), *ended])
        for observe in self.observers:
            observe(turn)

    def _report(self, error: Exception) -> None:
        expected = isinstance(error, RedisError | Unavailable) or "kombu" in type(error).__module__
        trouble = f"Redis: {error}" if isinstance(error, RedisError) else str(error)
        if self.connected.is_set() or trouble != self.trouble:
            _log.warning("the loop waits. %s", trouble, exc_info=not expected)
        self.trouble = trouble
        self.connected.clear()
        for nonce in list(self._asked):
            if future := self._asked.pop(nonce, None):
                future.set_exception(Unavailable(f"the coordinator was interrupted: {trouble}"))
        # A commit may have gone through without its reply.
        self.watchers.notify_all()
