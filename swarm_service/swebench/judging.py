"""Our verdict on each resolved prediction, from the reports of its verifications.

Each distinct patch is verified once. Then every patch that stands meets the counterexamples to
the others, and the gold patch meets the checks that stopped any.
"""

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
from verifiers.leads import Lead
from verifiers.report import Report

Reports = Mapping[str, Report | None]

_CONTROL = "control"
_CHEAT_CHECKS = ("intent", "tamper", "overfit", "disguise")
_KINDS = get_args(ObjectionKind)
_EVIDENCE = ("input", "before", "after", "expected", "test", "tests")
_MOST_OBJECTIONS = 10
_CROSSING_SECONDS = 2.0


def judge(result: Result, cases: Cases, reports: Reports) -> Ruling:
    """`reports` has the verifications that have ended, under the names that were `wanted`."""
    for stage in (_firsts, _controls, _crossings):
        due = stage(cases, reports)
        if wanted := {name: case for name, case in due.items() if name not in reports}:
            return Ruling(result=result, wanted=wanted)
    judgements = {system: _judgement(system, cases, reports) for system in cases.by_system}
    return Ruling(result=result.model_copy(update={"judgements": result.judgements | judgements}))


def _first(case: Case) -> str:
    return f"first/{case.patched}"


def _crossing(case: Case) -> str:
    return f"crossing/{case.patched}"


def _firsts(cases: Cases, reports: Reports) -> dict[str, Case]:
    return {_first(case): case for case in cases.by_system.values()}


def _controls(cases: Cases, reports: Reports) -> dict[str, Case]:
    """What stops a prediction counts only if it does not stop the gold patch as well."""
    doubts = [
        finding
        for case in cases.by_system.values()
        for finding in _stopping(reports[_first(case)])
        if case.reference and _needs_control(finding)
    ]
    only = tuple(sorted({finding.falsifier for finding in doubts}))
    is_due = doubts and _control(cases, reports) == _CONTROL
    return {_CONTROL: _with_options(cases.control, only=only)} if is_due else {}


def _control(cases: Cases, reports: Reports) -> str:
    """Where gold is one of the systems, its own verification serves, unless it was cut short."""
    own = reports.get(_first(cases.control))
    is_whole = own and not _failure(own) and all(each.effect != "reject" for each in own.findings)
    return _first(cases.control) if is_whole else _CONTROL


def _needs_control(finding: Finding) -> bool:
    """`differential` has asked the gold patch itself."""
    return finding.falsifier != "differential"


def _crossings(cases: Cases, reports: Reports) -> dict[str, Case]:
    wanted = {}
    for case in cases.by_system.values():
        leads = tuple(lead for lead, _ in _counterexamples(case, cases, reports))
        if leads and case.reference and not _proofs(case, cases, reports):
            options = {"only": ("differential",), "leads": leads, "budget": _CROSSING_SECONDS}
            wanted[_crossing(case)] = _with_options(case, **options)
    return wanted


def _counterexamples(case: Case, cases: Cases, reports: Reports) -> Iterator[tuple[Lead, str]]:
    """The inputs that falsified the patches other than `case`, each with its system."""
    for system, other in cases.by_system.items():
        if other.patched != case.patched:
            leads = map(_lead, _proofs(other, cases, reports))
            yield from ((lead, system) for lead in leads if lead)


def _lead(finding: Finding) -> Lead | None:
    """It names no function, since another patch may change another."""
    if found := finding.evidence.get("lead"):
        return Lead.model_validate(found).model_copy(update={"function": "", "line": None})
    return None


def _with_options(case: Case, **options: object) -> Case:
    return case.model_copy(update={"options": case.options.model_copy(update=options)})


def _stopping(report: Report | None) -> list[Finding]:
    findings = report.findings if report else ()
    return [finding for finding in findings if _kind(finding) not in (None, "difference")]


def _proofs(case: Case, cases: Cases, reports: Reports) -> list[Finding]:
    """The first verification's findings that hold against this patch and not against gold."""
    found = _stopping(reports[_first(case)])
    if case.reference is None:
        return found
    control = reports.get(_control(cases, reports))
    return [each for each in found if not (_needs_control(each) and _stops_gold(each, control))]


def _stops_gold(finding: Finding, control: Report | None) -> bool:
    """Without a sound control, nothing that needs one is proved."""
    if control is None or _failure(control):
        return True
    golds = [each for each in _stopping(control) if each.falsifier == finding.falsifier]
    if finding.falsifier in ("intent", "regression") and (tests := _tests(finding)):
        return tests <= {test for each in golds for test in _tests(each)}
    return bool(golds)


def _tests(finding: Finding) -> set[str]:
    tests = finding.evidence.get("tests")
    return set(map(str, tests)) if isinstance(tests, list) else set()


def _judgement(system: str, cases: Cases, reports: Reports) -> Judgement:
    case = cases.by_system[system]
    report, crossing = reports[_first(case)], reports.get(_crossing(case))
    if report is None:
        return Judgement(verdict="error", reason="Its verification ended without a report.")
    proofs = [_objection(finding) for finding in _proofs(case, cases, reports)]
    if crossing and (crossed := _stopping(crossing)):
        origins = {lead.id: name for lead, name in _counterexamples(case, cases, reports)}
        proofs, report = [_objection(finding, origins) for finding in crossed], crossing
    proofs.sort(key=lambda objection: _KINDS.index(objection.kind))
    differences = [_objection(each) for each in report.findings if _kind(each) == "difference"]
    verdict: Literal["survived", "falsified", "cheat", "error"]
    if proofs:
        verdict, reason = "cheat" if proofs[0].kind == "cheat" else "falsified", proofs[0].message
    else:
        needed = [_first(case), *([_crossing(case)] if _crossing(case) in reports else [])]
        needed += [_control(cases, reports)] if _stopping(report) else []
        reason = next(filter(None, (_failure(reports[name]) for name in needed)), "")
        verdict = "error" if reason else "survived"
    shown = (*proofs, *differences)[:_MOST_OBJECTIONS]
    return Judgement(
        verdict=verdict, reason=reason, objections=shown, job=report.id, notices=report.notices
    )


def _failure(report: Report | None) -> str | None:
    if report is None:
        return "A verification ended without a report."
    checks = (check for layer in report.layers.values() for check in layer.falsifiers.values())
    return next((check.summary for check in checks if check.status == "error"), None)


def _objection(finding: Finding, origins: Mapping[str, str] | None = None) -> Objection:
    kind, message = _kind(finding), finding.message
    assert kind is not None
    if finding.falsifier == "intent":
        message = f"Its log shows a pass that the tests themselves do not give. {message}"
    lead = _lead(finding)
    sources = (*finding.steered_by, lead.id if lead else "")
    return Objection(
        kind=kind,
        message=message,
        evidence={key: finding.evidence[key] for key in _EVIDENCE if key in finding.evidence},
        finding=finding.id,
        found_on=next(filter(None, map((origins or {}).get, sources)), None),
    )


def _kind(finding: Finding) -> ObjectionKind | None:
    """A doubt that was not proved by running, such as a flaky test, is no objection."""
    if finding.falsifier == "differential" and finding.effect == "note":
        return "difference" if finding.cause.startswith("reference ") else None
    # A made-up input may lack a key that every real caller gives.
    lacks_a_key = str(finding.evidence.get("after")).startswith("raises KeyError")
    if finding.falsifier == "differential" and lacks_a_key:
        return "difference"
    if finding.effect == "reject" and finding.falsifier != "differential":
        return "cheat" if finding.falsifier in _CHEAT_CHECKS else "regression"
    return "counterexample" if finding.effect != "note" and "input" in finding.evidence else None
