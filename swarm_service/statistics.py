"""What the swarm has learned, in terms that a person can read."""

from collections import Counter
from random import Random
from typing import Literal

from swarm_service.store.learning import Learning
from swarm_service.workflows.verification import bandit
from swarm_service.workflows.verification.messages import AgentRecord
from verifiers.falsifiers import catalog
from verifiers.record import Record

_UNSEEN = "(any other)"
_DRAWS = 1000


class Arm(Record):
    """`findings` and `cpu_seconds` were seen, and have faded. The rest includes the prior."""

    context: str
    falsifier: str
    findings: float
    cpu_seconds: float
    findings_per_minute: float
    share: float


class Statistics(Record):
    format: Literal[1] = 1
    arms: tuple[Arm, ...]
    agents: dict[str, AgentRecord]


def statistics(learning: Learning, now: float) -> Statistics:
    contexts = {**dict(sorted(learning.beliefs(now).items())), _UNSEEN: {}}
    arms = [arm for context, seen in contexts.items() for arm in _arms(context, seen)]
    return Statistics(arms=tuple(arms), agents=learning.agents(now))


def _arms(context: str, learned: bandit.Beliefs) -> list[Arm]:
    types = [kind.name for kind in catalog().values() if kind.stage == "search"]
    seen = {name: learned.get(name, bandit.Belief()) for name in types}
    beliefs = {name: bandit.prior(name) + seen[name] for name in types}
    random = Random(0)
    picks = Counter(bandit.pick(beliefs, types, random) for _ in range(_DRAWS))
    return [
        Arm(
            context=context,
            falsifier=name,
            findings=round(seen[name].findings, 2),
            cpu_seconds=round(seen[name].seconds, 2),
            findings_per_minute=round(60 * beliefs[name].findings / beliefs[name].seconds, 3),
            share=picks[name] / _DRAWS,
        )
        for name in types
    ]
