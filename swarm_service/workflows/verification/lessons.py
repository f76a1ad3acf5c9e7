"""What a finished verification teaches the next ones."""

from collections import defaultdict

from swarm_service.workflows.verification import bandit
from swarm_service.workflows.verification.state import Verification
from swarm_service.workflows.verification.waves import searches
from verifiers.record import Record
from verifiers.report import Verdict


class Lessons(Record):
    """`seconds` is the CPU time of each type of search. `finders` gives a type by finding id."""

    job: str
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
    for run in sorted(state.members.values(), key=lambda run: run.ended):
        for finding in run.findings:
            if finding.effect != "note" and finding.id not in state.recalled.dismissals:
                first_finders.setdefault(finding.id, run.member.falsifier)
    suites: dict[str, float] = {}
    for survey in state.surveys.values():
        if survey.result and survey.result.glance:
            suites[survey.language] = suites.get(survey.language, 0) + survey.result.glance.seconds
    return Lessons(
        job=state.job,
        repository=state.case.repository,
        patch=state.recalled.patch,
        at=state.ended,
        context=bandit.context(state.case, state.change),
        seconds=seconds,
        finders={finding: name for finding, name in first_finders.items() if name in seconds},
        agent=state.case.options.agent,
        stopped=verdict != "accept",
        suite_seconds=suites,
    )
