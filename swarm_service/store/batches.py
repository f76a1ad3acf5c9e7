"""What callers tell of their batches. The work itself is in their verifications."""

from collections.abc import Sequence
from typing import Literal

from swarm_service.errors import NotFound
from swarm_service.store.connection import Connection
from verifiers.record import Record

_INDEX = "swarm:batches"


class Batch(Record):
    """`verdicts` counts the finished lines, and `updated` is when its caller last spoke."""

    format: Literal[1] = 1
    id: str
    title: str
    submitter: str
    total: int
    verdicts: dict[str, int]
    ended: bool
    created: float
    updated: float


class Batches:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def save(self, batch: Batch, jobs: Sequence[str], keep_seconds: int) -> None:
        """`jobs` are added to those that it has."""
        key = _key(batch.id)
        with self._redis.pipeline() as writes:
            writes.set(key, batch.model_dump_json(), ex=keep_seconds)
            if jobs:
                writes.sadd(f"{key}:jobs", *jobs)
            writes.expire(f"{key}:jobs", keep_seconds)
            writes.zadd(_INDEX, {batch.id: batch.created})
            writes.zremrangebyscore(_INDEX, 0, batch.updated - keep_seconds)
            writes.execute()

    def get(self, batch: str) -> Batch:
        if text := self._redis.get(_key(batch)) if batch.isalnum() else None:
            return Batch.model_validate_json(text)
        raise NotFound(f"there is no batch {batch[:80]!r}")

    def newest(self, count: int) -> list[Batch]:
        keys = [_key(batch.decode()) for batch in self._redis.zrevrange(_INDEX, 0, count - 1)]
        texts = self._redis.mget(keys) if keys else []
        return [Batch.model_validate_json(text) for text in texts if text]

    def jobs(self, batch: str) -> set[str]:
        return {job.decode() for job in self._redis.smembers(f"{_key(batch)}:jobs")}


def _key(batch: str) -> str:
    return f"swarm:batch:{batch}"
