"""What a running agent's task and its job leave for each other."""

from typing import TYPE_CHECKING, cast

from swarm_service.workflows.agent.request import Checkpoint

if TYPE_CHECKING:
    from redis import Redis

_KEPT_SECONDS = 14 * 24 * 3600


class Checkpoints:
    def __init__(self, redis: "Redis", job: str) -> None:
        self._redis = redis
        self._key = f"swarm:agents:{job}"

    def load(self) -> Checkpoint:
        stored = cast(bytes | None, self._redis.get(self._key))
        return Checkpoint.model_validate_json(stored) if stored else Checkpoint()

    def save(self, checkpoint: Checkpoint) -> None:
        self._redis.set(self._key, checkpoint.model_dump_json(), ex=_KEPT_SECONDS)

    def ask_for_snapshot(self) -> int:
        """A running agent's checkpoint soon has `served` at this number or above."""
        with self._redis.pipeline() as steps:
            steps.incr(f"{self._key}:snapshots")
            steps.expire(f"{self._key}:snapshots", _KEPT_SECONDS)
            return int(steps.execute()[0])

    def snapshots_asked(self) -> int:
        return int(cast(bytes | None, self._redis.get(f"{self._key}:snapshots")) or 0)

    def ask_to_stop(self) -> None:
        self._redis.set(f"{self._key}:stop", 1, ex=_KEPT_SECONDS)

    def must_stop(self) -> bool:
        return bool(self._redis.exists(f"{self._key}:stop"))
