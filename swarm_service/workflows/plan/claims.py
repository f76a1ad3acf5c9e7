"""People's claims from the board, which a plan keeps out of its waves."""

from swarm_service.plans.scopes import HeldScopes
from swarm_service.workflows import protocol as p
from swarm_service.workflows.plan.admission import reach
from swarm_service.workflows.plan.request import Claim, Order
from swarm_service.workflows.plan.state import OVER, WAITING
from swarm_service.workflows.plan.turn import Turn
from verifiers.errors import BadInput

_FOR_A_PERSON = (*WAITING, "handoff")


def as_seen_by(plan: str, claim: Claim) -> Claim:
    """An item of another plan is just files here."""
    return claim if claim.plan == plan else claim.model_copy(update={"item": None})


def claim(turn: Turn, order: Order) -> p.Json:
    if order.claim is None:
        raise BadInput("There is nothing to claim.")
    plan = turn.request.plan.id
    wanted = as_seen_by(plan, order.claim)
    if wanted.item and (slot := turn.slot(wanted.item)).phase not in _FOR_A_PERSON:
        held = f"belongs to {slot.owner}, and " * (slot.phase not in OVER)
        raise BadInput(f"{plan}/{wanted.item} {held}is {slot.phase}.")
    held_scopes = HeldScopes()
    for name, slot in turn.state.slots.items():
        if slot.holds_files and name != wanted.item:
            held_scopes.add(f"{slot.owner} ({plan}/{name})", reach(turn.items[name]))
    if clash := held_scopes.clash(wanted.files):
        raise BadInput(f"{clash}.")
    turn.state.claims[wanted.id] = wanted
    turn.announce("claimed", claim=wanted.id, owner=wanted.owner)
    return {}


def release(turn: Turn, order: Order) -> p.Json:
    if order.claim and turn.state.claims.pop(order.claim.id, None):
        turn.announce("released", claim=order.claim.id)
    return {}
