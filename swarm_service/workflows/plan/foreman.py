"""Who calls the gates: the built-in loop, or an agent that is woken whenever it is needed."""

from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import AgentRequest, AgentResult
from swarm_service.workflows.badge import Badge
from swarm_service.workflows.plan import merges, prompts, recovery, slots
from swarm_service.workflows.plan.admission import Admission
from swarm_service.workflows.plan.request import BUILT_IN, NO_FOREMAN, Order
from swarm_service.workflows.plan.state import Session
from swarm_service.workflows.plan.turn import Turn

_IDLE_RUNS = 3
_SESSIONS_KEPT = 50
_NEEDING_A_FOREMAN = ("finished", "failed", "stalled")


def attend(turn: Turn) -> None:
    foreman = turn.state.foreman
    if turn.state.hold or foreman.name == NO_FOREMAN:
        return
    if foreman.name == BUILT_IN:
        _loop(turn)
    elif not foreman.run and _is_needed(turn):
        _wake(turn)


def _loop(turn: Turn) -> None:
    order = Order(by="foreman", from_foreman=True)
    for name, slot in turn.state.slots.items():
        if slot.phase == "finished":
            merges.merge(turn, order.model_copy(update={"slot": name}))
        elif slot.phase in ("failed", "stalled"):
            # An `error` is ours or the machine's, and another attempt would meet it again.
            action = (
                "handoff" if slot.failure == "error" or recovery.is_exhausted(slot) else "retry"
            )
            recovery.recover(turn, order.model_copy(update={"slot": name, "action": action}))
    if not Admission(turn.state).is_full:
        slots.dispatch(turn, order)


def _is_needed(turn: Turn) -> bool:
    if any(slot.phase in _NEEDING_A_FOREMAN for slot in turn.state.slots.values()):
        return True
    return bool(Admission(turn.state).wave(acknowledged=False)[0])


def _wake(turn: Turn) -> None:
    state, request = turn.state, turn.request
    foreman = state.foreman
    if foreman.idle_runs >= _IDLE_RUNS:
        last = foreman.history[-1].note
        turn.hold(f"The foreman ended {_IDLE_RUNS} times and moved nothing on. {last}", "swarm")
        return
    badge = Badge(name=f"{request.plan.id}/foreman", job=state.job, in_plan=True)
    agent = AgentRequest(
        repository=request.repository,
        base=state.tip,
        agent=foreman.name,
        prompt=prompts.foreman(request),
        title=f"Foreman of {request.plan.id}",
        role="coordinator",
        seconds=request.agent_seconds,
        equipment=badge.equipment(),
        options=request.options,
        policy=request.policy,
        submodules=request.submodules,
    )
    foreman.run = turn.new_key("foreman")
    foreman.job = p.child_id(state.job, foreman.run)
    foreman.idle_runs += 1
    record(turn, Session(at=turn.now, reason="resume", note=foreman.name))
    turn.actions.append(p.StartChild(key=foreman.run, kind="agent", request=p.as_json(agent)))
    turn.announce("foreman", agent=foreman.name, job=foreman.job)


def ended(turn: Turn, _: str, event: p.ChildEnded) -> None:
    turn.state.foreman.run = ""
    result = AgentResult.model_validate(event.result) if event.ending == "done" else None
    note = result.message if result else event.problem.message if event.problem else "Cancelled."
    is_clean = result is not None and result.status == "finished"
    record(
        turn, Session(at=turn.now, reason="end" if is_clean else "crash-recovery", note=note[-500:])
    )
    if result:
        turn.state.usage += result.usage


def dismiss(turn: Turn) -> None:
    """It changes no code, so nothing of its own needs saving."""
    foreman = turn.state.foreman
    if foreman.run:
        turn.actions.append(p.Cancel(key=foreman.run))
    foreman.run, foreman.idle_runs = "", 0


def appoint(turn: Turn, order: Order) -> p.Json:
    foreman = turn.state.foreman
    if order.foreman != foreman.name:
        dismiss(turn)
        foreman.name = order.foreman
        record(turn, Session(at=turn.now, reason="manual", note=f"{order.foreman} takes over"))
    return {"foreman": foreman.name}


def record(turn: Turn, session: Session) -> None:
    foreman = turn.state.foreman
    foreman.history = [*foreman.history, session][-_SESSIONS_KEPT:]
