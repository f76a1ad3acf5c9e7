"""One step of a plan: its state, the time, and the actions so far."""

from functools import cached_property

from pydantic import JsonValue

from swarm_service.workflows import protocol as p
from swarm_service.workflows.plan.request import Chore, Hold, Item
from swarm_service.workflows.plan.state import Failure, PlanState, Slot, slug
from verifiers.errors import BadInput

_DETAIL_CHARACTERS = 500


class Turn:
    def __init__(self, state: PlanState, now: float) -> None:
        self.state = state
        self.request = state.request
        self.now = now
        self.actions: list[p.Action] = []

    @cached_property
    def items(self) -> dict[str, Item]:
        return {item.id: item for item in self.request.plan.items}

    def slot(self, name: str) -> Slot:
        if name not in self.items:
            raise BadInput(
                f"The plan {self.request.plan.id} has no item {name!r}. "
                "A slot is named by its item's id."
            )
        return self.state.slots.setdefault(name, Slot())

    def new_key(self, kind: str, name: str = "") -> str:
        self.state.keys += 1
        return f"{kind}:{self.state.keys}:{name}"

    def announce(self, event: str, **data: JsonValue) -> None:
        self.actions.append(p.Announce(name=event, data=data))

    def hold(self, reason: str, by: str) -> None:
        self.state.hold = Hold(reason=reason, by=by, at=self.now)
        self.announce("held", reason=reason, by=by)

    def fail(self, name: str, failure: Failure, detail: str) -> None:
        slot = self.slot(name)
        slot.phase, slot.failure, slot.detail = "failed", failure, detail[-_DETAIL_CHARACTERS:]
        self.announce("stopped", slot=name, failure=failure, detail=slot.detail)

    def begin_attempt(self, name: str, owner: str) -> None:
        slot = self.slot(name)
        slot.attempts += 1
        slot.owner, slot.claimed_at, slot.failure, slot.detail = owner, self.now, "", ""
        slot.attempt.branch = (
            f"swarm/slots/{slug(self.request.plan.id)}/{slug(name)}.{slot.attempts}"
        )

    def chore(self, name: str, **fields: object) -> None:
        """A slot's chores run one after another, so that none undoes the next."""
        slot = self.slot(name)
        attempt = slot.attempt
        place = {
            "repository": self.request.repository,
            "target": self.request.target.model_copy(update={"branch": attempt.branch}),
            "commit": attempt.work.commit if attempt.work and attempt.work.files else None,
            "replaces": attempt.saved,
            "archive": attempt.branch.replace("swarm/slots/", "swarm/archive/", 1),
        }
        slot.chores.append(Chore.model_validate(place | fields))
        if len(slot.chores) == 1:
            self.run_chore(name)

    def run_chore(self, name: str) -> None:
        order = p.as_json(self.slot(name).chores[0])
        self.actions.append(p.RunEffect(key=f"chore::{name}", name="plan.branch", arguments=order))

    def save(self, name: str) -> None:
        """Put the attempt's work on its branch."""
        attempt = self.slot(name).attempt
        if attempt.work and attempt.work.files and attempt.work.commit != attempt.saved:
            self.chore(name, kind="save")
            attempt.saved = attempt.work.commit
