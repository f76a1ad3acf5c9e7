"""What a finished verification teaches the next ones."""

from collections import defaultdict

from swarm_service.workflows.verification import bandit
from swarm_service.workflows.verification.state import Verification
from swarm_service.workflows.verification.waves import searches
from verifiers.record import Record
from verifiers.report import Verdict


class Lessons(Record):
    """`seconds` is the CPU time of each type of search. `finders` gives a type by finding id."""

    repository: str
    patch: str
    at: float
    context: str
    seconds: dict[str, float] = {}
    finders: dict[str, str] = {}
    agent: str | None = None
    stopped: bool = False
    suite_seconds: dict[str, float] = {}


def lessons(state: Verification, verdict: Verdict) -> Lessons | None:
    """Nothing is learned from a verification that could not be made."""
    if state.change is None or verdict == "error":
        return None
    seconds: dict[str, float] = defaultdict(float)
    for run in searches(state):
        if run.result:
            seconds[run.member.falsifier] += run.result.brief.cpu_seconds
    first_finders: dict[str, str] = {}
    reports = [(run, finding) for run in state.members.values() for finding in run.findings]
    # A member that only ran another's input again may well end before it.
    for run, finding in sorted(reports, key=lambda each: (bool(each[1].steered_by), each[0].ended)):
        if finding.effect != "note" and finding.id not in state.recalled.dismissals:
            first_finders.setdefault(finding.id, run.member.falsifier)
    return Lessons(
        repository=state.case.repository,
        patch=state.recalled.patch,
        at=state.ended,
        context=bandit.context(state.case, state.change),
        seconds=seconds,
        finders={finding: name for finding, name in first_finders.items() if name in seconds},
        agent=state.case.options.agent,
        stopped=verdict != "accept",
        suite_seconds=_suite_seconds(state),
    )


def _suite_seconds(state: Verification) -> dict[str, float]:
    """Only a run of every test says how long the suite takes."""
    suites: dict[str, float] = defaultdict(float)
    for survey in state.surveys.values():
        if survey.result and survey.result.glance:
            suites[survey.language] += survey.result.glance.seconds
    is_cut_short = state.halted or any(glance.deferred_tests for glance in state.glances)
    return {} if is_cut_short or state.case.options.test_args else suites
