"""What each finding counts for, once policy and dismissals have had their say."""

from collections.abc import Iterable, Mapping

from verifiers.findings import Finding, MutantTally
from verifiers.guarded import GUARD
from verifiers.policy import Policy
from verifiers.policy.judging import MutationPolicy
from verifiers.record import Record

# A score over fewer mutants, or one that so few survivors spoil, is too coarse to reject a patch.
FEWEST_MUTANTS_TO_FAIL = 8
FEWEST_SURVIVORS_TO_FAIL = 3
WEAK_TESTS = "mutation score"

_EFFECTS = ("reject", "review", "note")
_SEVERITIES = ("high", "medium", "low")


class Dismissal(Record):
    """A person's word that a finding is wrong. It holds for the patch that `report` is about."""

    report: str = ""
    finding: str = ""
    by: str
    reason: str
    at: float


def weigh(
    findings: Iterable[Finding], policy: Policy, dismissals: Mapping[str, Dismissal]
) -> tuple[Finding, ...]:
    """One finding for each cause, strongest first."""
    by_cause: dict[str, list[Finding]] = {}
    softened = filter(None, (_soften(finding, policy, dismissals) for finding in findings))
    for finding in sorted(softened, key=strength):
        by_cause.setdefault(finding.cause, []).append(finding)
    return tuple(_merge(*same) for same in by_cause.values())


def strength(finding: Finding) -> tuple[int, bool, int]:
    """A key that sorts the strongest first."""
    return _EFFECTS.index(finding.effect), not finding.decisive, _SEVERITIES.index(finding.severity)


def is_dismissed(finding: Finding) -> bool:
    return "dismissed" in finding.evidence


def is_advised(finding: Finding) -> bool:
    """Whether it would have stopped the patch, had policy not set its falsifier to `advise`."""
    return "advised" in finding.evidence


def _soften(
    finding: Finding, policy: Policy, dismissals: Mapping[str, Dismissal]
) -> Finding | None:
    if finding.falsifier == GUARD:
        return finding
    mode = policy.mode(finding.falsifier, finding.path)
    if mode == "off":
        return None
    if dismissals and (dismissal := dismissals.get(finding.id)):
        return _as_note(finding, dismissed=f"by {dismissal.by}: {dismissal.reason}")
    if mode == "advise" and finding.effect != "note":
        return _as_note(finding, advised=f"policy turned a {finding.effect} into a note")
    return finding


def _as_note(finding: Finding, **why: str) -> Finding:
    evidence = finding.evidence | why
    return finding.model_copy(update={"effect": "note", "decisive": False, "evidence": evidence})


def _merge(strongest: Finding, *others: Finding) -> Finding:
    if not others:
        return strongest
    evidence = dict(strongest.evidence)
    if "test" not in evidence:
        evidence = next((o.evidence for o in others if "test" in o.evidence), {}) | evidence
    if also := sorted({other.falsifier for other in others} - {strongest.falsifier}):
        evidence["also_found_by"] = list(also)
    leads = dict.fromkeys(lead for each in (strongest, *others) for lead in each.steered_by)
    return strongest.model_copy(update={"evidence": evidence, "steered_by": tuple(leads)})


def total(tallies: Iterable[MutantTally]) -> MutantTally:
    parts = list(tallies)
    return MutantTally(
        tried=sum(part.tried for part in parts),
        killed=sum(part.killed for part in parts),
        equivalent=sum(part.equivalent for part in parts),
    )


def weak_tests(tally: MutantTally, policy: MutationPolicy, path: str | None) -> Finding | None:
    """The finding for a mutation score under a threshold. `path` is where policy is looked up."""
    if not tally.tried:
        return None
    score, survivors = tally.killed / tally.tried, tally.tried - tally.killed
    if score >= max(policy.fail_below, policy.warn_below):
        return None
    telling = tally.tried >= FEWEST_MUTANTS_TO_FAIL and survivors >= FEWEST_SURVIVORS_TO_FAIL
    is_low = score < policy.fail_below
    fails = is_low and telling
    message = (
        f"The tests notice {tally.killed} of {tally.tried} ways to break the changed lines: "
        f"{score:.2f} is under {policy.fail_below if is_low else policy.warn_below:g}"
    )
    return Finding(
        layer="regression",
        falsifier="mutation",
        severity="high" if fails else "medium",
        effect="reject" if fails else "note",
        path=path,
        message=message + (", but so few mutants only warn" if is_low and not fails else ""),
        cause=WEAK_TESTS,
        evidence={"rule": "failBelow" if fails else "warnBelow"},
    )
