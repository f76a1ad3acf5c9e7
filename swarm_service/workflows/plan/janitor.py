"""Watches for quiet slots. What becomes of a stalled one is for the foreman to decide."""

from swarm_service.workflows import protocol as p
from swarm_service.workflows.plan import slots
from swarm_service.workflows.plan.turn import Turn

_KEY = "janitor::"
_LONGEST_PAUSE = 15


def keep_watch(turn: Turn) -> None:
    """With no agent to watch there is no timer, so that a local stack can go idle."""
    state = turn.state
    if not state.watching and any(slot.phase == "running" for slot in state.slots.values()):
        state.watching = True
        seconds = min(_LONGEST_PAUSE, turn.request.quiet_seconds / 4)
        turn.actions.append(p.SetTimer(key=_KEY, seconds=seconds))


def look(turn: Turn, _: str, __: p.Event) -> None:
    turn.state.watching = False
    for name, slot in turn.state.slots.items():
        attempt = slot.attempt
        if slot.phase != "running" or attempt.completion or attempt.active_at is None:
            continue
        if attempt.seen_at - attempt.active_at < turn.request.quiet_seconds:
            continue
        if not attempt.nudged:
            if not turn.state.hold:
                attempt.nudged = True
                turn.announce("nudged", slot=name)
                slots.end_agent(turn, name, "nudge")
        elif attempt.work and attempt.work.files and attempt.work.tree == attempt.committed_tree:
            attempt.completion = "inferred"
            slots.end_agent(turn, name, "finish")
        else:
            slot.phase, slot.failure = "stalled", "stalled"
            slot.detail = f"The agent was quiet for {turn.request.quiet_seconds:g} s after a nudge."
            turn.announce("stalled", slot=name, detail=slot.detail)
