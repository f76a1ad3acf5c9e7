"""From a verification's state to its judgement and its report."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from swarm_service.workflows.verification.request import VerificationResult
from swarm_service.workflows.verification.state import MemberRun, Run, Verification
from verifiers.falsifiers import catalog
from verifiers.findings import Outcome
from verifiers.judge import Judgement, Testimony, judge
from verifiers.masking import masked
from verifiers.record import digest
from verifiers.report import Report, Span, Steering, Subject
from verifiers.wording import counted

Outcomes = Mapping[str, Outcome]

_MOST_STOPPING = 10
_MOST_STEERING = 200


def briefs(state: Verification) -> dict[str, Outcome]:
    return {key: run.result.brief for key, run in state.members.items() if run.result}


def judgement(state: Verification, outcomes: Outcomes) -> Judgement:
    return judge(state.case, list(_testimonies(state, outcomes)), state.recalled.dismissals)


def _testimonies(state: Verification, outcomes: Outcomes) -> Iterator[Testimony]:
    for name, kind in catalog().items():
        runs = {key: run for key, run in state.members.items() if run.member.falsifier == name}
        for key, run in runs.items():
            yield Testimony(
                falsifier=name,
                layer=kind.layer,
                outcome=outcomes.get(key),
                error=f"{name} failed: {run.error}" if run.status == "failed" else None,
                skipped=state.halted,
                required=_is_required(state, run),
                path=run.path,
            )
        if not runs:
            reason = state.left_out.get(name)
            error = None if reason else state.foundation_error
            skipped = reason or state.halted
            yield Testimony(falsifier=name, layer=kind.layer, error=error, skipped=skipped)


def _is_required(state: Verification, run: MemberRun) -> bool:
    """A falsifier that could not have stopped this patch cannot make it unverifiable either."""
    paths = (None, *(file.path for file in state.case.files))
    blocks = any(state.case.policy.mode(run.member.falsifier, path) == "block" for path in paths)
    return run.member.guaranteed and blocks


def report(state: Verification, outcomes: Outcomes) -> Report:
    case, change = state.case, state.change
    judged = judgement(state, outcomes)
    deferred = sum(glance.deferred_tests for glance in state.glances)
    notices = [*case.notices, *(change.notices if change else ())]
    if deferred and state.case.options.patience:
        notices.append(f"Left out by the bound on the suite's time: {counted(deferred, 'test')}")
    elif deferred:
        notices.append(f"Policy leaves {counted(deferred, 'slower test')} to the merge")
    subject = Subject(
        repository=case.repository,
        title=case.title,
        goal=case.options.goal,
        base=case.submitted_base,
        tree=case.submitted,
        base_commit=case.base_commit,
        head_commit=case.head_commit,
        agent=case.options.agent,
        policy_digest=digest(case.policy),
    )
    unmasked = Report(
        **dict(judged),
        id=state.job,
        sandbox=change.sandbox if change else "unused",
        subject=subject,
        risk=state.risk,
        notices=tuple(dict.fromkeys(notices)),
        complete=not (case.options.only or deferred or state.halted or state.foundation_error),
        seed=state.seed,
        created=datetime.fromtimestamp(state.ended, UTC),
        seconds=round(state.ended - state.started, 3),
        timeline=tuple(sorted(_timeline(state, outcomes), key=lambda span: span.started)),
        steering=_steering(state, outcomes),
    )
    return masked(unmasked)


def result(stored: Report) -> VerificationResult:
    stopping = [finding for finding in stored.findings if finding.effect != "note"]
    return VerificationResult(
        verdict=stored.verdict,
        reason=stored.reason,
        composite=stored.composite,
        complete=stored.complete,
        stopping=tuple(stopping[:_MOST_STOPPING]),
    )


def _timeline(state: Verification, outcomes: Outcomes) -> Iterator[Span]:
    runs: dict[str, Run | None] = {"prepare": state.preparation, **state.surveys, **state.members}
    for key, run in runs.items():
        if run and run.status == "done":
            member = run.member if isinstance(run, MemberRun) else None
            outcome = outcomes.get(key, Outcome())
            yield Span(
                key=key,
                name=member.falsifier if member else key.partition("-")[0],
                targets=member.targets if member else (),
                worker=run.worker,
                # A shared run of the base may have begun before this verification did.
                started=round(max(0, run.started - state.started), 3),
                ended=round(max(0, run.ended - state.started), 3),
                cpu_seconds=round(outcome.cpu_seconds, 3),
                findings=tuple(dict.fromkeys(finding.id for finding in outcome.findings)),
            )


def _steering(state: Verification, outcomes: Outcomes) -> tuple[Steering, ...]:
    steps = [
        Steering(
            **dict(followed),
            follower=key,
            findings=tuple(f.id for f in outcomes[key].findings if followed.lead in f.steered_by),
        )
        for key, run in state.members.items()
        if run.result
        for followed in run.result.followed
    ]
    return tuple(sorted(steps, key=lambda step: not step.findings)[:_MOST_STEERING])
