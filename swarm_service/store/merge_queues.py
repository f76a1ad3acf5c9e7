"""Each branch's merge queue, as one small record."""

import threading
from typing import TYPE_CHECKING, cast

from swarm_service.merging.queue import Queue
from swarm_service.workflows.merge.request import MergeRequest
from verifiers.record import digest

if TYPE_CHECKING:
    from redis import Redis

# One coordinator runs at a time, so a lock of this process is enough.
_LOCKS: dict[str, threading.Lock] = {}


class StoredQueue:
    """Hold `lock` from `load` to `save`. A lost record is harmless: its jobs join again."""

    def __init__(self, redis: "Redis", request: MergeRequest) -> None:
        self._redis = redis
        self._key = f"swarm:merges:{digest(request.repository, request.target)[:32]}"
        self.lock = _LOCKS.setdefault(self._key, threading.Lock())

    def load(self) -> Queue | None:
        stored = cast(bytes | None, self._redis.get(self._key))
        return Queue.model_validate_json(stored) if stored else None

    def save(self, queue: Queue) -> None:
        if queue.entries:
            self._redis.set(self._key, queue.model_dump_json())
        else:
            self._redis.delete(self._key)
