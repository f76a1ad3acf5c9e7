"""Recovering a slot, and holding, stopping and resetting a plan. None of it loses work."""

from swarm_service.workflows import protocol as p
from swarm_service.workflows.plan import slots
from swarm_service.workflows.plan.request import BUILT_IN, NO_FOREMAN, ChoreDone, Order
from swarm_service.workflows.plan.state import OVER, WAITING, WITH_AGENT, Attempt, Slot, Then
from swarm_service.workflows.plan.turn import Turn
from verifiers.errors import BadInput

AUTOMATIC_TRIES = 3
RECOVERIES = ("retry", "drop", "handoff", "reclaim", "reset")


def is_exhausted(slot: Slot) -> bool:
    return slot.tries.get(slot.failure or "manual", 0) >= AUTOMATIC_TRIES


def recover(turn: Turn, order: Order) -> p.Json:
    name, slot, action = order.slot, turn.slot(order.slot), order.action
    if action is None:
        raise BadInput("Choose an action: retry, drop, handoff or reclaim.")
    _check_allowed(turn, order, slot)
    failure = slot.failure or "manual"
    if action in ("retry", "reclaim"):
        slot.tries[failure] = slot.tries.get(failure, 0) + 1
    if action == "reclaim" and slot.phase in WAITING:
        slots.take_up(turn, name, "foreman")
    slot.feedback = "\n\n".join(filter(None, (slot.feedback or slot.detail, order.reason)))
    slot.detail = order.reason or slot.detail
    tries = slot.tries.get(failure, 0)
    turn.announce("recovered", slot=name, action=action, failure=failure, tries=tries, by=order.by)
    _begin(turn, name, action)
    return {"slot": name, "action": action, "state": slot.phase, "failure": failure, "tries": tries}


def _check_allowed(turn: Turn, order: Order, slot: Slot) -> None:
    name, action = order.slot, order.action
    if slot.phase in (*OVER, "merging", "archiving") or slot.then in RECOVERIES:
        raise BadInput(f"The slot {name} is {slot.phase}, so it cannot be recovered.")
    if (slot.phase, action) == ("pending", "retry"):
        raise BadInput(f"The item {name} is already queued.")
    claim = next((claim for claim in turn.state.claims.values() if claim.item == name), None)
    if claim and action == "reclaim":
        raise BadInput(f"{claim.owner} has claimed {name}.")
    if order.operator:
        return
    if action == "drop":
        raise BadInput(
            f"Dropping {name} lets the items after it go ahead without it. "
            "That needs an operator's confirmation: --operator."
        )
    if order.from_foreman and slot.phase in ("handoff", "blocked", "review"):
        raise BadInput(f"The slot {name} waits for a person.")
    if order.from_foreman and turn.state.hold:
        raise BadInput(f"The plan is on hold: {turn.state.hold.reason}")
    is_new_work = (slot.phase, action) == ("pending", "reclaim")
    if order.from_foreman and is_new_work and not turn.request.plan.auto_advance:
        raise BadInput(f"With autoAdvance off, {name} starts in a wave: `dispatch --ack`.")
    if action != "handoff" and is_exhausted(slot):
        raise BadInput(
            f"The slot {name} has been tried again {AUTOMATIC_TRIES} times for the failure "
            f"`{slot.failure or 'manual'}`. Another try needs --operator."
        )


def _begin(turn: Turn, name: str, action: Then) -> None:
    slot = turn.slot(name)
    if slot.phase in WITH_AGENT:
        slots.end_agent(turn, name, action)
    elif slot.phase in ("merging", "archiving"):
        slot.then = action
    else:
        carry_out(turn, name, action)


def carry_out(turn: Turn, name: str, action: Then) -> None:
    """The slot has no agent, and no merge but one that waits for a person."""
    slot, foreman = turn.slot(name), turn.state.foreman.name
    attempt = slot.attempt
    if slot.phase == "review":
        turn.actions.append(p.Cancel(key=attempt.run))
    attempt.run, slot.then = "", ""
    if action == "handoff":
        turn.save(name)
        slot.phase = "blocked" if slot.phase in WAITING else "handoff"
        turn.announce("handoff", slot=name, detail=slot.detail)
    elif action == "reclaim":
        turn.save(name)
        slot.phase, slot.owner, attempt.nudged = "reclaimed", "foreman", False
        turn.announce("reclaimed", slot=name)
        if foreman not in (BUILT_IN, NO_FOREMAN):
            attempt.agent, attempt.by_foreman, slot.phase = foreman, True, "parked"
            if attempt.saved and attempt.author is None:
                # An agent's snapshots have no history, so a person's commits go to the archive.
                turn.chore(name, kind="save", commit=None, replaces=None)
                attempt.saved = None
    elif attempt.branch:
        slot.phase, slot.then = "archiving", action
        turn.chore(name, kind="archive", backup=turn.request.backup if action == "reset" else None)
    else:
        _cleared(turn, name, action)


def chore_ended(turn: Turn, name: str, event: p.TaskDone | p.TaskFailed) -> None:
    slot = turn.slot(name)
    chore = slot.chores.pop(0)
    if slot.chores:
        turn.run_chore(name)
    if isinstance(event, p.TaskFailed):
        problem = f"Could not {chore.kind} {chore.target.branch}: {event.problem.message}"
        turn.announce("warning", slot=name, detail=problem)
        if chore.kind == "archive":
            slot.then = ""
            turn.fail(name, "error", problem)
        elif chore.kind == "save" and slot.attempt.saved == chore.commit:
            slot.attempt.saved = chore.replaces
        return
    slot.archived += ChoreDone.model_validate(event.result).archived
    if chore.kind == "archive":
        _cleared(turn, name, slot.then)
    elif chore.kind == "save":
        turn.announce("saved", slot=name, branch=chore.target.branch)


def _cleared(turn: Turn, name: str, action: Then) -> None:
    slots.forget_audit(turn, name)
    slot = turn.slot(name)
    slot.phase = "dropped" if action == "drop" else "pending"
    slot.attempt, slot.then, slot.owner, slot.outside = Attempt(), "", "", ()
    slot.failure, slot.detail = "", slot.detail if action == "drop" else ""
    turn.announce("dropped" if action == "drop" else "queued", slot=name)


def freeze(turn: Turn, order: Order) -> p.Json:
    hold = turn.state.hold
    if not hold or (order.reason and not order.from_foreman):
        turn.hold(order.reason or "no reason was given", order.by)
    assert turn.state.hold is not None
    return {"hold": p.as_json(turn.state.hold)}


def stop(turn: Turn, order: Order) -> p.Json:
    reply, stopped = freeze(turn, order), []
    for name, slot in turn.state.slots.items():
        if slot.phase == "starting":
            slot.phase, slot.attempt.run = "parked", ""
        elif slot.phase in WITH_AGENT and slot.then in ("", "nudge"):
            slots.end_agent(turn, name, "park")
        else:
            continue
        stopped.append(name)
    return {**reply, "slots": list(stopped)}


def reset(turn: Turn, order: Order) -> p.Json:
    """What is merged stays merged, and a merge that is under way may still land."""
    reply = freeze(turn, order)
    names = [n for n, s in turn.state.slots.items() if s.holds_files and s.then != "drop"]
    for name in names:
        _begin(turn, name, "reset")
    return {**reply, "slots": list(names)}


def resume(turn: Turn, order: Order) -> p.Json:
    state = turn.state
    if state.hold:
        turn.announce("resumed", by=order.by, reason=order.reason)
    state.hold, state.foreman.idle_runs = None, 0
    state.integration.due |= state.integration.status == "failed"
    return {"hold": None}


def unpark(turn: Turn) -> None:
    """Work that was stopped, or given to the foreman, goes on as far as there is room."""
    state = turn.state
    parked = [name for name, slot in state.slots.items() if slot.phase == "parked"]
    if parked and not state.hold:
        busy = sum(slot.phase in ("starting", *WITH_AGENT) for slot in state.slots.values())
        if names := parked[: max(0, turn.request.capacity - busy)]:
            slots.start(turn, names)
