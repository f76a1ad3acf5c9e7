"""The step function: note what an event says, then start whatever has become possible."""

from collections.abc import Iterator

from swarm_service.workflows.protocol import (
    Action,
    Announce,
    Cancel,
    Event,
    Finish,
    Problem,
    Reply,
    RunEffect,
    Signalled,
    Started,
    Summarize,
    TaskDone,
    TaskFailed,
    as_json,
)
from swarm_service.workflows.verification import orders, population, progress
from swarm_service.workflows.verification.messages import CaseOrder, MemberResult, Memory, Surveyed
from swarm_service.workflows.verification.request import VerificationRequest
from swarm_service.workflows.verification.risk import assess
from swarm_service.workflows.verification.state import Run, SurveyRun, Verification
from swarm_service.workflows.verification.waves import next_wave
from verifiers.change import Change
from verifiers.errors import BadInput
from verifiers.masking import masked
from verifiers.record import digest
from verifiers.secrets import mask
from verifiers.weighing import total

_RECALL, _CONCLUDE = "verification.recall", "verification.conclude"


def initial(job: str, request: VerificationRequest) -> Verification:
    case = request.case
    seed = case.options.seed
    if seed is None:
        seed = int(digest(case.base, case.patched)[:8], 16)
    return Verification(job=job, case=case, seed=seed)


def step(state: Verification, event: Event) -> tuple[Verification, list[Action]]:
    match event:
        case Started():
            return state, list(_start(state, event.at))
        case TaskDone(key=key) if key == _CONCLUDE:
            verdict = {name: event.result[name] for name in ("verdict", "reason", "composite")}
            announced = Announce(name="verdict", data=verdict)
            return state, [announced, Summarize(fields=verdict), Finish(result=event.result)]
        case TaskFailed(key=key) if (
            key in (_RECALL, _CONCLUDE) or event.problem.kind == "bad_input"
        ):
            return state, [Finish(problem=masked(event.problem))]
        case TaskDone() | TaskFailed() if state.stage != "judge":
            return state, [*_note(state, event), *_advance(state, event.at)]
        case Signalled():
            problem = Problem(kind="bad_input", message=f"A verification has no {event.name!r}")
            return state, [Reply(problem=problem)]
    return state, []


def _start(state: Verification, now: float) -> Iterator[Action]:
    case, state.started = state.case, now
    yield Summarize(fields={"title": mask(case.title), "repository": case.repository})
    try:
        state.left_out = population.left_out(case)
    except BadInput as error:
        yield Finish(problem=Problem(kind="bad_input", message=str(error)))
        return
    yield progress.planned(state)
    types = population.chosen(state.left_out)
    if any(kind.stage != "scan" for kind in types):
        state.preparation = Run()
        yield orders.prepare(case)
    yield progress.enter(state, "prepare" if state.preparation else "falsify")
    yield RunEffect(key=_RECALL, name=_RECALL, arguments=as_json(CaseOrder(case=case)))
    for kind in types:
        if kind.stage == "scan":
            state.members |= population.guaranteed(case, None, kind, state.seed)
    yield from _ask_for_members(state)


def _note(state: Verification, event: TaskDone | TaskFailed) -> Iterator[Action]:
    key = event.key
    if key == _RECALL and isinstance(event, TaskDone):
        state.memory = Memory.model_validate(event.result)
        return
    run = state.preparation if key == "prepare" else (state.surveys | state.members).get(key)
    if run is None or not run.is_open:
        return
    run.ended = event.at
    if isinstance(event, TaskFailed):
        run.status, run.error = "failed", mask(event.problem.message)
    else:
        run.status, run.worker, run.started = "done", event.worker, event.started or event.at
        if key in state.members:
            state.members[key].result = MemberResult.model_validate(event.result)
        elif key in state.surveys:
            state.surveys[key].result = Surveyed.model_validate(event.result)
        else:
            state.change = Change.model_validate(event.result)
    if key in state.members:
        yield from progress.member_ended(state, key)


def _advance(state: Verification, now: float) -> Iterator[Action]:
    # Dismissals decide what ends a verification early, and they arrive within milliseconds.
    if state.memory is None:
        return
    yield from _halt_if_decided(state)
    if state.foundation_error:
        yield from _cancel(state, dict(state.surveys))
    change = None if state.halted or state.foundation_error else state.change
    if change and state.stage == "prepare":
        yield from _survey(state, change)
    if change and state.stage == "survey" and not any(r.is_open for r in state.surveys.values()):
        yield progress.enter(state, "falsify")
        _add_guaranteed(state, change)
    is_over = not any(run.is_open for run in _runs(state).values())
    if state.stage == "falsify" or is_over:
        yield from _reassess(state)
    if change and state.stage == "falsify" and (wave := next_wave(state, change)):
        state.members |= wave
        state.waves += 1
        is_over = False
    yield from _ask_for_members(state)
    if state.stage == "falsify" or is_over:
        yield from progress.settled_layers(state)
    if is_over:
        state.ended = now
        yield progress.enter(state, "judge")
        yield RunEffect(key=_CONCLUDE, name=_CONCLUDE, arguments=as_json(state))


def _runs(state: Verification) -> dict[str, Run]:
    first = {"prepare": state.preparation} if state.preparation else {}
    return {**first, **state.surveys, **state.members}


def _halt_if_decided(state: Verification) -> Iterator[Action]:
    if state.case.options.all_findings or not any(run.is_open for run in _runs(state).values()):
        return
    for finding in state.weighed(state.members.values()):
        if finding.decisive and finding.effect == "reject":
            state.halted = f"not run, since {finding.falsifier} had already rejected the patch"
            yield from _cancel(state, _runs(state))
            return


def _cancel(state: Verification, runs: dict[str, Run]) -> Iterator[Action]:
    for key, run in runs.items():
        was_asked = run.status == "asked"
        if run.is_open:
            run.status = "cancelled"
        if was_asked:
            yield Cancel(key=key)
        if was_asked and key in state.members:
            yield from progress.member_ended(state, key)


def _survey(state: Verification, change: Change) -> Iterator[Action]:
    yield progress.enter(state, "survey")
    for language in change.environments:
        shards = population.suite_shards(state.case, change, state.recalled, language)
        tasks = [
            orders.survey_patch(state.case, change, language, n, shards) for n in range(shards)
        ]
        # The base is not split, so behind every shard it would be the last to end.
        tasks.insert(1, orders.survey_base(state.case, change, language))
        state.surveys |= {task.key: SurveyRun(language=language) for task in tasks}
        yield from tasks


def _add_guaranteed(state: Verification, change: Change) -> None:
    for kind in population.chosen(state.left_out):
        if kind.stage != "scan":
            members = population.guaranteed(state.case, change, kind, state.seed)
            state.members |= members
            if not members:
                state.left_out[kind.name] = "turned off by policy for the changed files"


def _reassess(state: Verification) -> Iterator[Action]:
    findings = state.weighed(state.members.values())
    briefs = (run.result.brief for run in state.members.values() if run.result)
    mutants = total(brief.mutants for brief in briefs if brief.mutants)
    risk = assess(state.case, state.change, state.glances, state.recalled.agent, findings, mutants)
    if risk.score != state.risk.score:
        state.risk = masked(risk)
        yield Announce(name="risk", data=as_json(state.risk))


def _ask_for_members(state: Verification) -> Iterator[Action]:
    """Until the suite has its place in the queue, the scans take one worker between them."""
    is_preparing = state.stage == "prepare" and not state.foundation_error
    for key, run in state.members.items():
        if is_preparing and any(other.status == "asked" for other in state.members.values()):
            return
        if run.status == "held":
            run.status = "asked"
            yield orders.falsify(state, key)
            yield progress.member_queued(state, key)
