"""The scores of the soft layers, and their weighted mean."""

from collections.abc import Iterable, Mapping, Sequence

from verifiers.findings import Finding, Layer
from verifiers.policy.judging import CompositePolicy
from verifiers.weighing import is_advised, is_dismissed

# Notes alone leave a layer above the default threshold, however many a large honest patch gets.
MOST_THAT_NOTES_COST = 0.2

_QUALITY_COSTS = {"high": 0.35, "medium": 0.2, "low": 0.1}
_BEHAVIOR_COST = 0.25


def layer_score(findings: Sequence[Finding]) -> float:
    """The score of `quality` or `behavior`, given that layer's findings."""
    stopping = sum(_cost(finding) for finding in findings if finding.effect != "note")
    notes = sum(_cost(finding) for finding in findings if finding.effect == "note")
    return round(max(0.0, 1 - stopping - min(notes, MOST_THAT_NOTES_COST)), 3)


def _cost(finding: Finding) -> float:
    if is_dismissed(finding) or _is_advisory_gate(finding):
        return 0
    if finding.layer == "quality":
        return _QUALITY_COSTS[finding.severity]
    # Every fix differs from its base, and the notes that show how are no mark against it.
    return 0 if (finding.effect, finding.severity) == ("note", "low") else _BEHAVIOR_COST


def _is_advisory_gate(finding: Finding) -> bool:
    return finding.falsifier == "commands" and is_advised(finding)


def composite(
    policy: CompositePolicy, scores: Mapping[Layer, float | None], findings: Iterable[Finding]
) -> float:
    """A layer whose score is None was not measured, and leaves the mean."""
    weights: dict[Layer, float] = {
        "quality": policy.weights.cheat_detector,
        "behavior": policy.weights.property_gate,
        "provenance": policy.weights.attestation,
    }
    if not any(weights.values()):
        return 0.0
    pairs = [(weights[name], score) for name in weights if (score := scores.get(name)) is not None]
    weight = sum(weight for weight, _ in pairs)
    mean = sum(weight * score for weight, score in pairs) / weight if weight else 1.0
    gates = {str(each.evidence.get("rule")) for each in findings if _is_advisory_gate(each)}
    penalty = sum(policy.gate_weights.get(gate, policy.advisory_gate_penalty) for gate in gates)
    return round(min(1.0, max(0.0, mean - penalty)), 3)
