"""The plan's step function: hand the event to its part, then do whatever has become due."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import Progress
from swarm_service.workflows.plan import claims, foreman, janitor, merges, recovery, slots
from swarm_service.workflows.plan.request import Note, Order, PlanRequest
from swarm_service.workflows.plan.state import (
    OVER,
    Foreman,
    Integration,
    Phase,
    PlanState,
    Session,
    Slot,
)
from swarm_service.workflows.plan.turn import Turn
from verifiers.errors import BadInput

_NOTES_KEPT = 500
_AS_WRITTEN: dict[str, Phase] = {
    "completed": "merged",
    "cancelled": "dropped",
    "blocked": "blocked",
    "running": "blocked",
}


def initial(job: str, request: PlanRequest) -> PlanState:
    plan = request.plan
    # No merge would follow, and an earlier run may have ended on a failed check.
    is_all_in = all(_AS_WRITTEN.get(item.status) in OVER for item in plan.items)
    return PlanState(
        job=job,
        request=request.model_copy(update={"notes": (), "claims": ()}),
        tip=request.tip,
        hold=request.hold,
        integration=Integration(due=is_all_in),
        foreman=Foreman(name=request.foreman),
        notes=list(request.notes),
        claims={claim.id: claims.as_seen_by(plan.id, claim) for claim in request.claims},
        slots={
            item.id: Slot(phase=_AS_WRITTEN[item.status], detail=f"It came as {item.status}.")
            for item in plan.items
            if item.status in _AS_WRITTEN
        },
    )


def step(state: PlanState, event: p.Event) -> tuple[PlanState, list[p.Action]]:
    turn = Turn(state, event.at)
    before = _summary(state)
    state.updated = event.at
    if isinstance(event, p.Started):
        state.created, before = event.at, {}
        foreman.record(turn, Session(at=event.at, reason="start", note=state.foreman.name))
    elif isinstance(event, p.Signalled):
        try:
            _signalled(turn, event)
        except ValidationError as error:
            raise BadInput(f"The arguments of {event.name} are not valid: {error}") from None
    else:
        kind, _, name = event.key.split(":", 2)
        _HANDLERS[kind](turn, name, event)
    recovery.unpark(turn)
    foreman.attend(turn)
    merges.integrate(turn)
    janitor.keep_watch(turn)
    if (summary := _summary(state)) != before:
        turn.actions.append(p.Summarize(fields=summary))
    if _is_complete(state):
        dropped = [name for name, slot in state.slots.items() if slot.phase == "dropped"]
        result = {"outcome": "completed", "branch": state.request.target.branch, "tip": state.tip}
        turn.actions.append(p.Finish(result={**result, "dropped": list(dropped)}))
    return state, turn.actions


def _signalled(turn: Turn, event: p.Signalled) -> None:
    if event.name == "agent_progress":
        slots.progressed(turn, Progress.model_validate(event.data))
    elif event.name == "merge_review":
        if name := merges.awaits_review(turn, event.data):
            _go_on(turn, name)
    else:
        turn.actions.append(p.Reply(data=_gate(turn, event)))


def _gate(turn: Turn, event: p.Signalled) -> p.Json:
    if event.name not in _GATES:
        raise BadInput(f"A plan has no gate {event.name!r}. It has: {', '.join(_GATES)}.")
    order = Order.model_validate({"by": event.sender, **event.data})
    if order.from_foreman and (order.operator or event.name not in _FOREMANS_GATES):
        raise BadInput("Only an operator can do that.")
    reply = _GATES[event.name](turn, order)
    if event.name in ("stop", "reset"):
        foreman.dismiss(turn)
    if turn.actions and event.name in ("dispatch", "merge", "recover"):
        turn.state.foreman.idle_runs = 0
    return reply


def _note(turn: Turn, order: Order) -> p.Json:
    if not order.reason.strip():
        raise BadInput("A note needs a text.")
    note = Note(kind=order.kind, text=order.reason, item=order.slot, at=turn.now)
    turn.state.notes = [*turn.state.notes, note][-_NOTES_KEPT:]
    return p.as_json(note)


def _agent_ended(turn: Turn, name: str, event: p.ChildEnded) -> None:
    slot = turn.slot(name)
    result = slots.record_end(turn, name, event)
    if not _go_on(turn, name):
        then, slot.then = slot.then, ""
        slots.conclude(turn, name, then, event, result)


def _merge_ended(turn: Turn, name: str, event: p.ChildEnded) -> None:
    merges.ended(turn, name, event)
    _go_on(turn, name)


def _go_on(turn: Turn, name: str) -> bool:
    """Carry out the recovery that was waiting for the slot to come to rest, if there is one."""
    then = turn.slot(name).then
    if then in recovery.RECOVERIES:
        recovery.carry_out(turn, name, then)
    return then in recovery.RECOVERIES


def _summary(state: PlanState) -> p.Json:
    plan = state.request.plan
    return {
        "title": plan.title,
        "plan": plan.id,
        "branch": state.request.target.branch,
        "done": sum(slot.phase in OVER for slot in state.slots.values()),
        "count": len(plan.items),
        "held": state.hold is not None,
    }


def _is_complete(state: PlanState) -> bool:
    at_rest = (
        s.phase in OVER and not s.chores and not s.attempt.audit.busy for s in state.slots.values()
    )
    is_checked = state.integration.status in ("none", "passed")
    return is_checked and sum(at_rest) == len(state.request.plan.items)


_FOREMANS_GATES = ("dispatch", "done", "merge", "recover", "freeze", "note")
_GATES: dict[str, Callable[[Turn, Order], p.Json]] = {
    "dispatch": slots.dispatch,
    "done": slots.done,
    "merge": merges.merge,
    "recover": recovery.recover,
    "freeze": recovery.freeze,
    "stop": recovery.stop,
    "resume": recovery.resume,
    "reset": recovery.reset,
    "note": _note,
    "appoint": foreman.appoint,
    "claim": claims.claim,
    "release": claims.release,
}
# By the first part of a key, which reads `kind:number:item`.
_HANDLERS: dict[str, Callable[[Turn, str, Any], None]] = {
    "tip": slots.tip_read,
    "agent": _agent_ended,
    "grace": slots.grace_over,
    "fold-audit": slots.audit,
    "audit": slots.audited,
    "merge": _merge_ended,
    "chore": recovery.chore_ended,
    "integrate": merges.check_branch,
    "checks": merges.checked,
    "janitor": janitor.look,
    "foreman": foreman.ended,
}
