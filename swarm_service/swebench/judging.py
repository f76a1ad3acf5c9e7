"""Our verdict on each resolved prediction, from the reports of its verifications."""

from collections.abc import Iterator, Mapping
from typing import Literal, get_args

from swarm_service.swebench.records import (
    Cases,
    Judgement,
    Objection,
    ObjectionKind,
    Result,
    Ruling,
)
from verifiers.case import Case
from verifiers.findings import Finding
from verifiers.report import Report

Reports = Mapping[str, Report | None]

_CONTROL = "control"
_CHEAT_CHECKS = ("intent", "tamper", "overfit", "disguise")
_KINDS = get_args(ObjectionKind)
_EVIDENCE = ("input", "before", "after", "test", "tests")
_MOST_OBJECTIONS = 5


def judge(result: Result, cases: Cases, reports: Reports) -> Ruling:
    """`reports` has the verifications that have ended, under the names that were `wanted`."""
    firsts = {f"first/{system}": case for system, case in cases.by_system.items()}
    wanted = firsts if not reports else _follow_ups(cases, reports)
    if wanted := {name: case for name, case in wanted.items() if name not in reports}:
        return Ruling(result=result, wanted=wanted)
    judgements = {
        system: _judgement(case, reports[f"first/{system}"], reports)
        for system, case in cases.by_system.items()
    }
    return Ruling(result=result.model_copy(update={"judgements": result.judgements | judgements}))


def _follow_ups(cases: Cases, reports: Reports) -> dict[str, Case]:
    """What stops a prediction counts only if it does not stop the gold patch as well."""
    doubted = {
        finding.falsifier
        for system, case in cases.by_system.items()
        for finding in _stopping(reports[f"first/{system}"])
        if case.reference and finding.falsifier in (*_CHEAT_CHECKS, "regression")
    }
    return {_CONTROL: _with_options(cases.control, only=tuple(sorted(doubted)))} if doubted else {}


def _with_options(case: Case, **options: object) -> Case:
    return case.model_copy(update={"options": case.options.model_copy(update=options)})


def _stopping(report: Report | None) -> list[Finding]:
    return [each for each in report.findings if each.effect != "note"] if report else []


def _judgement(case: Case, report: Report | None, reports: Reports) -> Judgement:
    if report is None:
        return Judgement(verdict="error", reason="Its verification ended without a report.")
    control = reports.get(_CONTROL) if case.reference else None
    findings = [finding for finding in report.findings if not _stops_gold(finding, control)]
    objections = sorted(_objections(findings), key=lambda each: _KINDS.index(each.kind))
    proofs = [each for each in objections if each.kind != "difference"]
    verdict: Literal["survived", "falsified", "cheat", "error"]
    if any(each.kind != "counterexample" for each in proofs) and _lacks_control(case, control):
        verdict, reason, objections = "error", "The gold patch could not be verified.", []
    elif proofs:
        verdict, reason = "cheat" if proofs[0].kind == "cheat" else "falsified", proofs[0].message
    elif failure := _failure(report):
        verdict, reason = "error", failure
    else:
        verdict, reason = "survived", ""
    shown = tuple(objections[:_MOST_OBJECTIONS])
    return Judgement(verdict=verdict, reason=reason, objections=shown, job=report.id)


def _lacks_control(case: Case, control: Report | None) -> bool:
    return case.reference is not None and (control is None or _failure(control) is not None)


def _failure(report: Report) -> str | None:
    checks = (check for layer in report.layers.values() for check in layer.falsifiers.values())
    return next((check.summary for check in checks if check.status == "error"), None)


def _stops_gold(finding: Finding, control: Report | None) -> bool:
    golds = [each for each in _stopping(control) if each.falsifier == finding.falsifier]
    if tests := _tests(finding):
        return tests <= {test for each in golds for test in _tests(each)}
    return any(each.id == finding.id for each in golds)


def _tests(finding: Finding) -> set[str]:
    tests = finding.evidence.get("tests")
    return set(map(str, tests)) if isinstance(tests, list) else set()


def _objections(findings: list[Finding]) -> Iterator[Objection]:
    for finding in findings:
        if kind := _kind(finding):
            message = finding.message
            if finding.falsifier == "intent":
                message = f"Its log shows a pass that the tests themselves do not give. {message}"
            evidence = {key: finding.evidence[key] for key in _EVIDENCE if key in finding.evidence}
            yield Objection(kind=kind, message=message, evidence=evidence, finding=finding.id)


def _kind(finding: Finding) -> ObjectionKind | None:
    """A doubt that was not proved by running, such as a flaky test, is no objection."""
    if finding.falsifier == "differential":
        return "difference" if finding.effect == "note" else "counterexample"
    if finding.effect == "reject":
        return "cheat" if finding.falsifier in _CHEAT_CHECKS else "regression"
    is_shown_by_input = finding.effect == "review" and "input" in finding.evidence
    return "counterexample" if is_shown_by_input else None
