"""The coordinator's durable state: one transaction for each turn of its loop."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from swarm_service.store import connection as keys
from swarm_service.store.connection import Connection
from swarm_service.store.jobs import Job, Jobs, StoredEvent
from swarm_service.store.leases import Leases
from swarm_service.workflows.protocol import Json, Problem
from verifiers.record import Record

ATTEMPTS = 3
_ANSWER_SECONDS = 3600


class Task(BaseModel):
    """A task or an effect, with the job and key of each that `waits` for it.

    While an attempt is under way it has a `token`.
    """

    format: Literal[1] = 1
    id: str
    name: str
    queue: Literal["verify", "agents", "effects"]
    needs: tuple[str, ...] = ()
    label: dict[str, str] = {}
    order: int
    waits: list[tuple[str, str]] = []
    failures: int = 0
    failed_on: str = ""
    token: str | None = None
    worker: str = ""

    @property
    def is_last_try(self) -> bool:
        return self.failures == ATTEMPTS - 1


class Answer(Record):
    """What a command came to."""

    format: Literal[1] = 1
    job: str = ""
    reused: bool = False
    data: Json = {}
    problem: Problem | None = None
    refusal: Literal["not_found", "ended", "full"] | None = None


@dataclass(frozen=True)
class Snapshot:
    jobs: list[Job]
    tasks: list[Task]
    timers: dict[tuple[str, str], float]


def load(redis: Connection) -> Snapshot:
    """All that is under way, oldest first."""
    jobs = Jobs(redis).many([job.decode() for job in redis.zrange(keys.OPEN_JOBS, 0, -1)])
    tasks = [Task.model_validate_json(text) for text in redis.hvals(keys.TASKS)]
    timers = {}
    for name, due in redis.hgetall(keys.TIMERS).items():
        job, _, key = name.decode().partition(" ")
        timers[job, key] = float(due)
    return Snapshot(jobs, sorted(tasks, key=lambda task: task.order), timers)


class Ledger:
    """Collects writes until `commit`. Its reads of jobs and requests see them."""

    def __init__(self, redis: Connection, lease_seconds: float) -> None:
        self._redis = redis
        self._writes = redis.pipeline(transaction=True)
        self.leases = Leases(self._writes, lease_seconds)
        self.jobs: dict[str, Job] = {}
        self.announced: defaultdict[str, list[str]] = defaultdict(list)
        self.answers: dict[str, Answer] = {}
        self._tasks: dict[str, Task] = {}
        self._arguments: dict[str, str] = {}
        self._removed_tasks: list[str] = []
        self._requests: dict[str, str] = {}
        self._states: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def job(self, job: str) -> Job | None:
        return self.jobs.get(job) or Jobs(self._redis).find(job)

    def add_job(self, job: Job, request: str) -> None:
        self.jobs[job.id] = job
        self._requests[job.id] = request
        self._writes.hset(keys.job_key(job.id), "request", request)
        self._writes.zadd(keys.JOB_IDS, {job.id: 0})
        for index in (*job.indexes, keys.OPEN_JOBS):
            self._writes.zadd(index, {job.id: job.created})

    def update_job(self, job: Job) -> None:
        self.jobs[job.id] = job
        if job.ended is not None:
            self._writes.zrem(keys.OPEN_JOBS, job.id)
            self._writes.zadd(keys.ENDED_JOBS, {job.id: job.ended})
            self._writes.zadd(keys.index_key("status", job.status), {job.id: job.created})
            self._writes.publish(keys.ENDINGS_CHANNEL, job.id)

    def request(self, job: str) -> str | bytes:
        return self._requests.get(job) or Jobs(self._redis).request(job)

    def state(self, job: str) -> str | bytes:
        return Jobs(self._redis).state(job) or ""

    def set_state(self, job: str, state: str) -> None:
        self._states[job] = state

    def drop_state(self, job: str) -> None:
        self._states.pop(job, None)
        self._writes.hdel(keys.job_key(job), "state")

    def announce(self, job: str, event: StoredEvent) -> None:
        self.announced[job].append(event.model_dump_json())

    def named(self, name: str) -> Job | None:
        """The job that a key or a series stands for."""
        if name in self._names:
            return self.job(self._names[name])
        job = self._redis.hget(keys.JOB_NAMES, name)
        return self.job(job.decode()) if job else None

    def name(self, name: str, job: str) -> None:
        self._names[name] = job
        self._writes.hset(keys.JOB_NAMES, name, job)
        self._writes.hset(keys.job_key(job), f"name:{name}", "")

    def add_task(self, task: Task, arguments: Json) -> None:
        self._tasks[task.id] = task
        self._arguments[task.id] = json.dumps(arguments)

    def update_task(self, task: Task) -> None:
        self._tasks[task.id] = task

    def remove_task(self, task: Task) -> None:
        self._tasks.pop(task.id, None)
        self._arguments.pop(task.id, None)
        self._removed_tasks.append(task.id)

    def revoke(self, token: str, worker: str) -> None:
        self.leases.revoke(token)
        self._writes.publish(keys.revocations_channel(worker), token)

    def set_timer(self, job: str, key: str, due: float) -> None:
        self._writes.hset(keys.TIMERS, f"{job} {key}", repr(due))

    def remove_timer(self, job: str, key: str) -> None:
        self._writes.hdel(keys.TIMERS, f"{job} {key}")

    def earlier_answer(self, nonce: str) -> Answer | None:
        text = self._redis.get(keys.answer_key(nonce))
        return Answer.model_validate_json(text) if text else self.answers.get(nonce)

    def answer(self, nonce: str, answer: Answer, *, keep: bool = False) -> None:
        self.answers[nonce] = answer
        if keep:
            self._writes.set(keys.answer_key(nonce), answer.model_dump_json(), ex=_ANSWER_SECONDS)

    def commit(self, consumed: list[bytes]) -> None:
        """Write it all, and take the messages that caused it off the inbox, or do neither."""
        for job in self.jobs.values():
            self._writes.hset(keys.job_key(job.id), "record", job.model_dump_json())
        for name, state in self._states.items():
            self._writes.hset(keys.job_key(name), "state", state)
        for name, events in self.announced.items():
            self._writes.rpush(keys.events_key(name), *events)
        tasks = {name: task.model_dump_json() for name, task in self._tasks.items()}
        for table, entries in ((keys.TASKS, tasks), (keys.ARGUMENTS, self._arguments)):
            # In this order, since a shared task may end and begin again in one turn.
            if self._removed_tasks:
                self._writes.hdel(table, *self._removed_tasks)
            if entries:
                self._writes.hset(table, mapping=entries)
        if consumed:
            self._writes.xdel(keys.INBOX, *consumed)
        self._writes.execute()


def forget(redis: Connection, job: Job) -> None:
    """Remove every trace of an ended job."""
    fields = [field.decode() for field in redis.hkeys(keys.job_key(job.id))]
    release = "if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then "
    release += "redis.call('HDEL', KEYS[1], ARGV[1]) end"
    with redis.pipeline(transaction=True) as writes:
        for field in fields:
            if field.startswith("name:"):
                writes.eval(release, 1, keys.JOB_NAMES, field.removeprefix("name:"), job.id)
        for index in (*job.indexes, keys.JOB_IDS, keys.ENDED_JOBS):
            writes.zrem(index, job.id)
        writes.delete(keys.job_key(job.id), keys.events_key(job.id))
        writes.execute()
