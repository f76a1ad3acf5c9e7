"""The verdict, as a pure function of what the falsifiers returned and of policy."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from verifiers.case import Case
from verifiers.composite import composite, layer_score
from verifiers.findings import Finding, Layer, Outcome
from verifiers.guarded import guarded_edits
from verifiers.record import Record
from verifiers.report import FalsifierReport, LayerReport, MutationReport, Status, Verdict
from verifiers.weighing import (
    WEAK_TESTS,
    Dismissal,
    is_advised,
    is_dismissed,
    total,
    weak_tests,
    weigh,
)
from verifiers.wording import counted

LAYERS: tuple[Layer, ...] = get_args(Layer)

_HARD: tuple[Layer, ...] = ("intent", "regression")


class Testimony(Record):
    """What became of one member: an `outcome`, an `error`, or else the reason it was `skipped`.

    The failure of a member that is not `required` is shown, and leaves the verdict alone.
    `path` is a file that it worked on, if policy treats its files apart from the rest.
    """

    falsifier: str
    layer: Layer
    outcome: Outcome | None = None
    error: str | None = None
    skipped: str = ""
    required: bool = True
    path: str | None = None


class Judgement(Record):
    verdict: Verdict
    reason: str
    composite: float
    layers: dict[Layer, LayerReport]
    mutation: MutationReport | None
    findings: tuple[Finding, ...]


def judge(
    case: Case, testimonies: Sequence[Testimony], dismissals: Mapping[str, Dismissal]
) -> Judgement:
    outcomes = [each.outcome for each in testimonies if each.outcome]
    found = [finding for outcome in outcomes for finding in outcome.findings]
    found += [*_mutation_findings(case, testimonies), *guarded_edits(case)]
    findings = weigh(found, case.policy, dismissals)
    layers = {layer: _layer(layer, testimonies, findings) for layer in LAYERS}
    scores = {layer: report.score for layer, report in layers.items()}
    gates_hold = all(layers[layer].status not in ("fail", "error") for layer in _HARD)
    score = composite(case.policy.composite, scores, findings) if gates_hold else 0.0
    verdict, reason = _verdict(testimonies, findings, score, case.policy.composite.threshold)
    return Judgement(
        verdict=verdict,
        reason=reason,
        composite=score,
        layers=layers,
        mutation=_mutation_report(outcomes),
        findings=findings,
    )


def _verdict(
    testimonies: Sequence[Testimony], findings: Sequence[Finding], score: float, threshold: float
) -> tuple[Verdict, str]:
    stopping = [finding for finding in findings if finding.effect != "note"]
    if stopping and stopping[0].effect == "reject":
        return "reject", _headline(stopping)
    if errors := _errors(testimonies):
        return "error", errors[0]
    if stopping:
        return "review", _headline(stopping)
    if score < threshold:
        return "review", f"The composite, {score:g}, is under the threshold of {threshold:g}"
    ran = {each.falsifier for each in testimonies if each.outcome and _has_measured(each.outcome)}
    if not ran:
        return "accept", "No falsifier had anything to check"
    notes = f" ({counted(len(findings), 'note')})" if findings else ""
    return "accept", f"The patch survived {counted(len(ran), 'falsifier')}{notes}"


def _headline(findings: Sequence[Finding]) -> str:
    rest = len(findings) - 1
    return findings[0].message + (f" (and {counted(rest, 'more finding')})" if rest else "")


def _errors(testimonies: Sequence[Testimony]) -> list[str]:
    return [each.error for each in testimonies if each.error is not None and each.required]


def _has_measured(outcome: Outcome) -> bool:
    tried = outcome.mutants.tried if outcome.mutants else 0
    return bool(any(outcome.measured.values()) or tried or outcome.findings)


def _mutation_findings(case: Case, testimonies: Sequence[Testimony]) -> Iterator[Finding]:
    """Files where mutation blocks and files where it advises each have a score of their own."""
    for path in dict.fromkeys(each.path for each in testimonies):
        group = [each for each in testimonies if each.path == path and each.falsifier == "mutation"]
        # A part of the mutants, left by a shard that failed or was cancelled, proves no score.
        outcomes = [each.outcome for each in group if each.outcome]
        tally = total(outcome.mutants for outcome in outcomes if outcome.mutants)
        finding = weak_tests(tally, case.policy.mutation, path)
        if finding and len(outcomes) == len(group):
            yield finding


def _mutation_report(outcomes: Sequence[Outcome]) -> MutationReport | None:
    tallies = [outcome.mutants for outcome in outcomes if outcome.mutants]
    if not tallies:
        return None
    tally = total(tallies)
    score = round(tally.killed / tally.tried, 3) if tally.tried else None
    return MutationReport(score=score, **tally.model_dump())


def _layer(
    layer: Layer, testimonies: Sequence[Testimony], all_findings: Sequence[Finding]
) -> LayerReport:
    findings = [finding for finding in all_findings if finding.layer == layer]
    own = [each for each in testimonies if each.layer == layer]
    names = dict.fromkeys([*(each.falsifier for each in own), *(f.falsifier for f in findings)])
    falsifiers = {
        name: _falsifier(
            [each for each in own if each.falsifier == name],
            [finding for finding in all_findings if name in _finders(finding)],
        )
        for name in names
    }
    statuses = {report.status for report in falsifiers.values()}
    order: tuple[Status, ...] = ("fail", "error", "warn", "pass", "unmeasured")
    status = next((status for status in order if status in statuses), "unmeasured")
    telling = {name: each.summary for name, each in falsifiers.items() if each.status == status}
    if not telling:
        summary = "signed when the patch is merged" if layer == "provenance" else "nothing ran"
    elif len(set(telling.values())) == 1 and (status != "pass" or len(falsifiers) == 1):
        summary = next(iter(telling.values()))
    else:
        summary = "; ".join(f"{name}: {text}" for name, text in telling.items())
    score = None
    if layer not in _HARD and status != "unmeasured":
        score = 0.0 if "error" in statuses else layer_score(findings)
    return LayerReport(status=status, summary=summary, score=score, falsifiers=falsifiers)


def _finders(finding: Finding) -> list[object]:
    others = finding.evidence.get("also_found_by")
    return [finding.falsifier, *(others if isinstance(others, list) else ())]


def _falsifier(testimonies: Sequence[Testimony], findings: Sequence[Finding]) -> FalsifierReport:
    outcomes = [each.outcome for each in testimonies if each.outcome]
    measured: Counter[str] = Counter()
    listed: dict[str, tuple[str, ...]] = {}
    for outcome in outcomes:
        measured.update(outcome.measured)
        for name, items in outcome.listed.items():
            listed[name] = tuple(dict.fromkeys((*listed.get(name, ()), *items)))
    if failures := [each.error for each in testimonies if each.error and not each.required]:
        listed["failed members"] = tuple(dict.fromkeys(failures))
    unmeasured = tuple(dict.fromkeys(gap for outcome in outcomes for gap in outcome.unmeasured))
    status, summary = _standing(testimonies, findings)
    if status == "pass":
        counts = [
            counted(number, name[:-1]) if name.endswith("s") else f"{number} {name}"
            for name, number in measured.items()
            if number
        ]
        summary = ", ".join(counts) or summary
    return FalsifierReport(
        status=status,
        summary=summary,
        measured=dict(measured),
        unmeasured=unmeasured,
        listed=listed,
    )


def _standing(testimonies: Sequence[Testimony], findings: Sequence[Finding]) -> tuple[Status, str]:
    if findings and findings[0].effect == "reject":
        return "fail", _headline([finding for finding in findings if finding.effect != "note"])
    if errors := _errors(testimonies):
        return "error", errors[0]
    if warnings := [finding for finding in findings if _warns(finding)]:
        return "warn", _headline(warnings)
    outcomes = [each.outcome for each in testimonies if each.outcome]
    if any(_has_measured(outcome) for outcome in outcomes):
        return "pass", "nothing found"
    reasons = [gap.reason for outcome in outcomes for gap in outcome.unmeasured]
    reasons += [each.error or each.skipped for each in testimonies]
    return "unmeasured", next(filter(None, reasons), "nothing to check")


def _warns(finding: Finding) -> bool:
    if finding.effect != "note" or is_advised(finding):
        return True
    # Survivors count through the score, which has a finding of its own.
    is_survivor = finding.falsifier == "mutation" and finding.cause != WEAK_TESTS
    return finding.severity != "low" and not is_survivor and not is_dismissed(finding)
