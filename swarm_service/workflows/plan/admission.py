"""Which items may start now, and why each of the others waits."""

from collections.abc import Sequence
from typing import Literal

from swarm_service.plans.scopes import EVERYTHING, HeldScopes
from swarm_service.workflows.plan.request import Item
from swarm_service.workflows.plan.state import OVER, USING_CAPACITY, PlanState
from verifiers.record import Record
from verifiers.wording import some

GateName = Literal[
    "duplicate", "blocked", "blockers", "readiness", "hold", "overlap", "capacity", "acknowledge"
]


class Wait(Record):
    gate: GateName
    detail: str


def reach(item: Item) -> Sequence[str]:
    """The files that an item may touch. One that must run alone may touch any."""
    return (EVERYTHING,) if item.alone else item.scope


class Admission:
    """Reads the state as it is when made."""

    def __init__(self, state: PlanState) -> None:
        self._state = state
        self._over = {name for name, slot in state.slots.items() if slot.phase in OVER}
        self._used = sum(slot.phase in USING_CAPACITY for slot in state.slots.values())
        self._claims = {claim.item: claim for claim in state.claims.values() if claim.item}
        self._slots, self._claimed = HeldScopes(), HeldScopes()
        for item in state.request.plan.items:
            if (slot := state.slots.get(item.id)) and slot.holds_files:
                self._slots.add(f"{item.id} ({slot.phase})", reach(item))
        for claim in state.claims.values():
            if claim.item not in self._over:
                self._claimed.add(claim.owner, claim.files)

    @property
    def is_full(self) -> bool:
        return self._used >= self._state.request.capacity

    def wave(self, *, acknowledged: bool) -> tuple[list[str], dict[str, Wait]]:
        """The items to send, and the reasons of all others that are not over."""
        state = self._state
        needs_word = not (acknowledged or state.request.plan.auto_advance or state.wave == 0)
        sent, waits = [], {}
        for item in sorted(state.request.plan.items, key=lambda item: item.rank):
            if item.id in self._over:
                continue
            if wait := self._not_free(item) or self.obstacle(item) or self._no_room():
                waits[item.id] = wait
                continue
            self._used += 1
            self._slots.add(f"{item.id} (goes first)", reach(item))
            if needs_word:
                detail = f"wave {state.wave + 1} needs `swarm plan dispatch --ack`"
                waits[item.id] = Wait(gate="acknowledge", detail=detail)
            else:
                sent.append(item.id)
        return sent, waits

    def obstacle(self, item: Item) -> Wait | None:
        """What keeps anyone from taking up the item, a person too."""
        if blockers := [name for name in item.blockers if name not in self._over]:
            return Wait(gate="blockers", detail=f"it comes after {some(blockers)}")
        clash = self._slots.clash(reach(item))
        if not clash and item.id not in self._claims:
            clash = self._claimed.clash(reach(item))
        if clash and item.alone:
            return Wait(
                gate="overlap", detail=f"it runs alone ({item.alone}), after {clash.holder}"
            )
        if clash and clash.held == EVERYTHING:
            return Wait(gate="overlap", detail=f"every file is held by {clash.holder}")
        return clash and Wait(gate="overlap", detail=str(clash))

    def _not_free(self, item: Item) -> Wait | None:
        slot = self._state.slots.get(item.id)
        if slot and slot.phase in ("blocked", "handoff"):
            return Wait(gate="blocked", detail=f"it waits for a person. {slot.detail}".strip())
        if slot and slot.phase != "pending":
            return Wait(gate="duplicate", detail=f"it already has a slot, which is {slot.phase}")
        if claim := self._claims.get(item.id):
            return Wait(gate="duplicate", detail=f"{claim.owner} has claimed it")
        if item.unrefined:
            return Wait(gate="readiness", detail="it needs refinement: claim, reclaim or drop it")
        return None

    def _no_room(self) -> Wait | None:
        if hold := self._state.hold:
            return Wait(gate="hold", detail=f"the plan is on hold: {hold.reason}")
        if self.is_full:
            return Wait(
                gate="capacity", detail=f"all {self._state.request.capacity} slots are busy"
            )
        return None
