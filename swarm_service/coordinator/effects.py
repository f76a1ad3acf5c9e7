"""Runs effects in the coordinator's own threads."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from redis import RedisError

from swarm_service.contexts import Blobs, Handler
from swarm_service.errors import problem_of
from swarm_service.store import inbox
from swarm_service.store.connection import ARGUMENTS, Connection, is_outage
from swarm_service.store.files import DiskBlobs
from swarm_service.store.leases import task_of
from swarm_service.store.ledger import Task
from swarm_service.store.mirrors import Mirrors
from verifiers.errors import BadInput, CannotVerify
from verifiers.git import Repository

_THREADS = 32
_PAUSE = 0.2

_log = logging.getLogger(__name__)


@dataclass
class _Context:
    job: str
    key: str
    redis: Connection
    blobs: Blobs
    home: Path

    def mirror(self, name: str) -> Repository:
        return Mirrors(self.home / "mirrors").open(name)


class Effects:
    """A token is `running` until its outcome is in the inbox."""

    def __init__(self, handlers: Mapping[str, Handler], redis: Connection, home: Path) -> None:
        self.running: set[str] = set()
        self._handlers = handlers
        self._redis = redis
        self._home = home
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="effect")

    def start(self, task: Task, token: str) -> None:
        job, key = task.waits[0]
        context = _Context(job, key, self._redis, DiskBlobs(self._home), self._home)
        self.running.add(token)
        self._threads.submit(self._see_through, task.name, token, context)

    def _see_through(self, name: str, token: str, context: _Context) -> None:
        """Losing Redis is not the effect's fault, so it costs no attempt."""
        outcome = None
        while True:
            try:
                outcome = outcome or self._attempt(name, token, context)
                inbox.send(self._redis, outcome)
                break
            except RedisError:
                time.sleep(_PAUSE)
        self.running.discard(token)

    def _attempt(self, name: str, token: str, context: _Context) -> inbox.Outcome:
        arguments = self._redis.hget(ARGUMENTS, task_of(token))
        began = time.monotonic()
        try:
            if arguments is None:
                raise CannotVerify("it was cancelled before it began")
            if name not in self._handlers:
                raise CannotVerify(f"the coordinator has no effect {name!r}")
            handler = self._handlers[name]
            result = handler.run(context, handler.arguments.model_validate_json(arguments))
            outcome = inbox.Outcome.of(token, result)
            return outcome.model_copy(update={"seconds": time.monotonic() - began})
        except Exception as error:
            if is_outage(error):
                raise
            if not isinstance(error, BadInput | CannotVerify):
                _log.exception("the effect %s of job %s failed", name, context.job)
            return inbox.Outcome(token=token, problem=problem_of(error))
