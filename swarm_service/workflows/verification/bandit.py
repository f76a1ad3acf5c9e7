"""Thompson sampling over the types of search, rewarded by confirmed findings per CPU second.

Findings are taken to arrive at a steady rate, so the belief about that rate is a gamma
distribution whose two parameters are simply the findings and the seconds seen so far.
"""

from collections.abc import Mapping, Sequence
from random import Random

from verifiers.case import Case
from verifiers.change import Change
from verifiers.record import Record

# This share of the picks ignores all beliefs, so that no type is dropped for good.
EXPLORATION = 0.1
_SMALL_CHANGE_LINES = 30


class Belief(Record):
    findings: float = 0
    seconds: float = 0

    def __add__(self, other: "Belief") -> "Belief":
        return Belief(findings=self.findings + other.findings, seconds=self.seconds + other.seconds)


Beliefs = Mapping[str, Belief]

# A fifth of what the benchmark counts, plus half a finding, so that use soon outweighs it.
PRIOR: Beliefs = {
    "differential": Belief(findings=3.5, seconds=21),
    "property": Belief(findings=0.5, seconds=12),
}
_UNKNOWN_TYPE = Belief(findings=1, seconds=30)


def prior(falsifier: str) -> Belief:
    return PRIOR.get(falsifier, _UNKNOWN_TYPE)


def context(case: Case, change: Change) -> str:
    """The kind of patch. Few kinds, so that each is seen often enough to learn from."""
    languages = "+".join(sorted(change.environments)) or "none"
    lines = sum(len(function.changed_lines) for function in change.functions)
    size = "small" if lines <= _SMALL_CHANGE_LINES else "large"
    company = "compared" if case.reference or case.rivals else "alone"
    return f"{languages}/{case.options.kind}/{size}/{company}"


def pick(beliefs: Beliefs, types: Sequence[str], random: Random) -> str:
    if random.random() < EXPLORATION:
        return random.choice(types)
    return max(
        types,
        key=lambda name: random.gammavariate(beliefs[name].findings, 1) / beliefs[name].seconds,
    )
