"""What verifications have taught, shared by every worker: the bandit, agents' records, dismissals.

Counts fade with age. Each is stored multiplied by a weight that doubles every half-life, and read
divided by today's weight. So forgetting needs no sweep, and a reward can be taken back exactly.
"""

import json
from typing import cast

from redis import Redis
from redis.client import Pipeline

from swarm_service.workflows.verification.bandit import Belief
from swarm_service.workflows.verification.lessons import Lessons
from swarm_service.workflows.verification.messages import AgentRecord
from verifiers.weighing import Dismissal

HALF_LIFE_SECONDS = 90 * 86400

_PREFIX = "swarm:learning:1"
_BANDIT, _AGENTS = f"{_PREFIX}:bandit", f"{_PREFIX}:agents"
_DISMISSED = f"{_PREFIX}:dismissed"
_FIRST_DAY = 1_767_225_600
_COUNTED_SECONDS = 7 * 86400
_REWARD_SECONDS = 4 * HALF_LIFE_SECONDS


def _weight(at: float) -> float:
    return float(2 ** ((at - _FIRST_DAY) / HALF_LIFE_SECONDS))


def _field(*parts: str) -> str:
    return json.dumps(parts)


class Learning:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def beliefs(self, now: float) -> dict[str, dict[str, Belief]]:
        """What was learned, without the prior, by context and then by type."""
        learned: dict[str, dict[str, Belief]] = {}
        for (context, falsifier, measure), amount in self._faded(_BANDIT, now).items():
            types = learned.setdefault(context, {})
            types[falsifier] = types.get(falsifier, Belief()) + Belief(**{measure: amount})
        return learned

    def agents(self, now: float) -> dict[str, AgentRecord]:
        counts = self._faded(_AGENTS, now)
        return {
            agent: AgentRecord(verified=amount, stopped=counts.get((agent, "stopped"), 0))
            for (agent, measure), amount in counts.items()
            if measure == "verified"
        }

    def suite_seconds(self, repository: str) -> dict[str, float]:
        stored = self._hash(f"{_PREFIX}:suites:{repository}")
        return {language: float(seconds) for language, seconds in stored.items()}

    def dismissals(self, patch: str) -> dict[str, Dismissal]:
        stored = self._hash(_dismissals_key(patch))
        return {finding: Dismissal.model_validate_json(each) for finding, each in stored.items()}

    def learn(self, lessons: Lessons) -> None:
        """A patch counts once, and so does each finding. A repeat pays only if it finds more."""
        counted = f"{_PREFIX}:counted:{lessons.patch}:{lessons.agent or ''}"
        rewards, dismissals = _rewards_key(lessons.patch), _dismissals_key(lessons.patch)
        weight = _weight(lessons.at)

        def count(pipeline: Pipeline) -> None:
            is_new = not pipeline.exists(counted)
            old = {*self._hash(rewards), *self._hash(dismissals)}
            finders = {key: name for key, name in lessons.finders.items() if key not in old}
            pipeline.multi()
            pipeline.set(counted, 1, ex=_COUNTED_SECONDS)
            for name, seconds in lessons.seconds.items() if is_new or finders else ():
                field = _field(lessons.context, name, "seconds")
                pipeline.hincrbyfloat(_BANDIT, field, seconds * weight)
            for finding, name in finders.items():
                field = _field(lessons.context, name, "findings")
                pipeline.hincrbyfloat(_BANDIT, field, weight)
                pipeline.hset(rewards, finding, json.dumps([field, weight]))
                pipeline.expire(rewards, _REWARD_SECONDS)
            if lessons.agent and is_new:
                pipeline.hincrbyfloat(_AGENTS, _field(lessons.agent, "verified"), weight)
                stopped = weight * lessons.stopped
                pipeline.hincrbyfloat(_AGENTS, _field(lessons.agent, "stopped"), stopped)
            for language, seconds in lessons.suite_seconds.items():
                pipeline.hset(f"{_PREFIX}:suites:{lessons.repository}", language, str(seconds))

        self._redis.transaction(count, counted, rewards, dismissals)

    def dismissals_made(self, repository: str) -> int:
        """When this grows, a finished verification of the repository may no longer stand."""
        return int(self._hash(_DISMISSED).get(repository, 0))

    def dismiss(self, repository: str, patch: str, dismissal: Dismissal) -> Dismissal:
        """Record it and take the finding's reward back. The first dismissal stands."""
        rewards, dismissals = _rewards_key(patch), _dismissals_key(patch)
        finding = dismissal.finding

        def record(pipeline: Pipeline) -> None:
            if pipeline.hexists(dismissals, finding):
                return
            reward = self._hash(rewards).get(finding)
            pipeline.multi()
            pipeline.hset(dismissals, finding, dismissal.model_dump_json())
            pipeline.hincrby(_DISMISSED, repository)
            if reward:
                field, weight = json.loads(reward)
                pipeline.hincrbyfloat(_BANDIT, field, -weight)
                pipeline.hdel(rewards, finding)

        self._redis.transaction(record, rewards, dismissals)
        return self.dismissals(patch)[finding]

    def _faded(self, key: str, now: float) -> dict[tuple[str, ...], float]:
        return {
            tuple(json.loads(field)): max(0.0, float(amount) / _weight(now))
            for field, amount in self._hash(key).items()
        }

    def _hash(self, key: str) -> dict[str, bytes]:
        stored = cast(dict[bytes, bytes], self._redis.hgetall(key))
        return {field.decode(): value for field, value in stored.items()}


def _rewards_key(patch: str) -> str:
    return f"{_PREFIX}:rewards:{patch}"


def _dismissals_key(patch: str) -> str:
    return f"{_PREFIX}:dismissals:{patch}"
