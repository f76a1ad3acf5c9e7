"""Reading jobs and their events. Only the coordinator's loop writes them."""

import builtins
from collections.abc import Sequence
from typing import Literal

from swarm_service.client.shapes import Priority, Status
from swarm_service.errors import NotFound
from swarm_service.store.connection import (
    ALL_JOBS,
    JOB_IDS,
    OPEN_JOBS,
    Connection,
    events_key,
    index_key,
    job_key,
)
from swarm_service.workflows.protocol import Json, Problem
from verifiers.errors import BadInput
from verifiers.record import Record

_PAGE = 200


class Job(Record):
    """`note` says why it waits, or why it was cancelled. No two jobs have the same `created`."""

    format: Literal[1] = 1
    id: str
    kind: str
    status: Status = "waiting"
    repository: str = ""
    priority: Priority = "normal"
    parent: str | None = None
    key_in_parent: str | None = None
    submitter: str = ""
    created: float
    started: float | None = None
    ended: float | None = None
    summary: Json = {}
    result: Json = {}
    problem: Problem | None = None
    note: str = ""

    @property
    def indexes(self) -> list[str]:
        fields = {"kind": self.kind, "repository": self.repository, "parent": self.parent}
        fields["status"] = None if self.ended is None else self.status
        return [ALL_JOBS, *(index_key(name, value) for name, value in fields.items() if value)]


class Submitted(Job):
    """`reused` is true when the same work had been submitted before."""

    reused: bool


class StoredEvent(Record):
    format: Literal[1] = 1
    at: float
    name: str
    data: Json = {}


class JobEvent(StoredEvent):
    index: int


class Jobs:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def find(self, job: str) -> Job | None:
        text = self._redis.hget(job_key(job), "record")
        return Job.model_validate_json(text) if text else None

    def get(self, job: str) -> Job:
        """A unique start of an id will do."""
        if found := self.find(job):
            return found
        start = b"[" + job.lower().encode(errors="replace")
        matches = self._redis.zrangebylex(JOB_IDS, start, start + b"\xff", start=0, num=2)
        if len(matches) > 1:
            raise BadInput(f"more than one job's id starts with {job!r}")
        if job and matches and (found := self.find(matches[0].decode())):
            return found
        raise NotFound(f"there is no job {job!r}")

    def many(self, jobs: Sequence[str]) -> builtins.list[Job]:
        """Those that exist."""
        with self._redis.pipeline(transaction=False) as reads:
            for job in jobs:
                reads.hget(job_key(job), "record")
            return [Job.model_validate_json(text) for text in reads.execute() if text]

    def not_open(self, jobs: Sequence[str]) -> builtins.list[str]:
        scores = self._redis.zmscore(OPEN_JOBS, jobs) if jobs else []
        return [job for job, score in zip(jobs, scores, strict=True) if score is None]

    def list(
        self,
        *,
        kind: str | None = None,
        repository: str | None = None,
        status: str | None = None,
        parent: str | None = None,
        before: float | None = None,
        limit: int = 50,
    ) -> builtins.list[Job]:
        """Newest first."""
        fields = {"parent": parent, "repository": repository, "kind": kind}
        indexes = [index_key(name, value) for name, value in fields.items() if value]
        if status:
            is_open = status in ("waiting", "running")
            indexes.append(OPEN_JOBS if is_open else index_key("status", status))
        index = min(indexes, key=self._redis.zcard, default=ALL_JOBS)
        wanted = [(name, value) for name, value in {**fields, "status": status}.items() if value]
        found: builtins.list[Job] = []
        size = min(limit, _PAGE)
        while len(found) < limit:
            upper = "+inf" if before is None else f"({before!r}"
            page = self._redis.zrevrangebyscore(index, upper, "-inf", 0, size, withscores=True)
            jobs = self.many([job.decode() for job, _ in page])
            found += [job for job in jobs if all(getattr(job, n) == v for n, v in wanted)]
            if len(page) < size:
                break
            before, size = page[-1][1], _PAGE
        return found[:limit]

    def events(self, job: str, start: int = 0, limit: int = 1000) -> builtins.list[JobEvent]:
        texts = self._redis.lrange(events_key(job), start, start + limit - 1)
        stored = map(StoredEvent.model_validate_json, texts)
        return [JobEvent(index=index, **dict(each)) for index, each in enumerate(stored, start)]

    def state(self, job: str) -> bytes | None:
        """The workflow's state as JSON, once the job has started."""
        text: bytes | None = self._redis.hget(job_key(job), "state")
        return text

    def request(self, job: str) -> bytes:
        text: bytes | None = self._redis.hget(job_key(job), "request")
        if text is None:
            raise NotFound(f"there is no job {job!r}")
        return text
