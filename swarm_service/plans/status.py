"""Where a plan stands, as `swarm plan status` and the web page show it."""

from collections import Counter
from typing import Literal

from swarm_service.workflows.agent.request import Usage
from swarm_service.workflows.auditing import AuditResult
from swarm_service.workflows.plan.admission import Admission, Wait
from swarm_service.workflows.plan.request import Hold, Item
from swarm_service.workflows.plan.state import (
    WITH_AGENT,
    Failure,
    Integration,
    Merge,
    Phase,
    PlanState,
    Slot,
)
from verifiers.record import Record

State = Literal["running", "held", "waiting", "completed", "cancelled", "failed"]

IN_MOTION = ("starting", *WITH_AGENT, "merging", "archiving")
_UNTOUCHED = Slot()


class ItemStatus(Record):
    """A pending item that nothing `waits` for goes with the next wave."""

    id: str
    title: str
    state: Phase
    blockers: tuple[str, ...]
    scope: tuple[str, ...]
    waits: Wait | None
    attempt: int
    agent: str
    job: str | None
    branch: str
    saving: bool
    commit: str | None
    completion: str
    failure: Failure
    detail: str
    tries: dict[str, int]
    outside_scope: tuple[str, ...]
    audit: AuditResult | None
    merge: Merge | None
    archived: list[str]


class PlanStatus(Record):
    """`waiting` is a plan in which nothing moves until someone acts. Events go on at `cursor`."""

    format: Literal[1] = 1
    alerts: list[str]
    id: str
    plan: str
    title: str
    repository: str
    state: State
    branch: str
    tip: str
    foreman: str
    capacity: int
    wave: int
    cursor: int
    hold: Hold | None
    counts: dict[str, int]
    integration: Integration
    usage: Usage
    items: list[ItemStatus]


def describe(state: PlanState, ending: State | None, cursor: int) -> PlanStatus:
    request = state.request
    waits = Admission(state).wave(acknowledged=False)[1]
    items = [
        _item(i, state.slots.get(i.id, _UNTOUCHED), waits.get(i.id)) for i in request.plan.items
    ]
    return PlanStatus(
        alerts=alerts(state),
        id=state.job,
        plan=request.plan.id,
        title=request.plan.title,
        repository=request.repository,
        state=ending or _state(state),
        branch=request.target.branch,
        tip=state.tip,
        foreman=state.foreman.name,
        capacity=request.capacity,
        wave=state.wave,
        cursor=cursor,
        hold=state.hold,
        counts=Counter(item.state for item in items),
        integration=state.integration,
        usage=state.usage,
        items=items,
    )


def alerts(state: PlanState) -> list[str]:
    audits = ((name, slot.attempt.audit.result) for name, slot in state.slots.items())
    found = [result.alert(f"{state.request.plan.id}/{name}") for name, result in audits if result]
    if state.integration.status == "failed":
        found.append(f"An integration check failed: {state.integration.detail}")
    return [alert for alert in found if alert]


def _state(state: PlanState) -> State:
    if state.hold:
        return "held"
    slots = state.slots.values()
    moving = any(s.phase in IN_MOTION or s.chores or s.attempt.audit.busy for s in slots)
    busy = moving or state.foreman.run or state.integration.status == "running"
    return "running" if busy else "waiting"


def _item(item: Item, slot: Slot, wait: Wait | None) -> ItemStatus:
    attempt = slot.attempt
    return ItemStatus(
        id=item.id,
        title=item.title,
        state=slot.phase,
        blockers=item.blockers,
        scope=item.scope,
        waits=wait if slot.phase == "pending" else None,
        attempt=slot.attempts,
        agent=attempt.agent or slot.owner,
        job=attempt.job,
        branch=attempt.branch if attempt.saved and slot.phase != "merged" else "",
        saving=bool(slot.chores),
        commit=attempt.work.commit if attempt.work and attempt.work.files else None,
        completion=attempt.completion,
        failure=slot.failure,
        detail=slot.detail,
        tries=slot.tries,
        outside_scope=slot.outside,
        audit=attempt.audit.result,
        merge=slot.merge,
        archived=slot.archived,
    )
