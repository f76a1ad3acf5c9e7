"""Finding the recipients of a message, and delivering it."""

import time
from typing import Literal, NamedTuple

from pydantic import Field

from swarm_service.api.boards import Scene
from swarm_service.api.members import Member
from swarm_service.api.sessions import find_session
from swarm_service.errors import Forbidden, NotFound
from swarm_service.store.mailboxes import Mailboxes
from swarm_service.workflows.agent.request import Role
from swarm_service.workflows.plan.state import WITH_AGENT
from swarm_service.workflows.session.request import CHAIR, Message
from verifiers.errors import BadInput
from verifiers.record import Record
from verifiers.secrets import mask
from verifiers.wording import some


class Letter(Record):
    """To one worker by its name, or to all that run in a role."""

    from_session: str | None = None
    to_worker: str | None = None
    to_role: Role | Literal["sibling", "chair"] | None = None
    kind: str = Field("note", min_length=1, max_length=40)
    body: str = Field(min_length=1, max_length=50_000)


class Delivery(Record):
    """`ended`: the worker has exited, so it will read nothing."""

    to: str
    status: Literal["delivered", "ended"]


class Sent(Record):
    format: Literal[1] = 1
    message: Message
    delivery: list[Delivery]


class _Party(NamedTuple):
    """Siblings have the same `parent`: the chair, or a plan."""

    name: str
    address: str
    role: str = CHAIR
    parent: str = ""
    running: bool = True


_CHAIR = _Party(CHAIR, CHAIR)


def address_of(member: Member) -> str:
    """By job, so that a later worker of the same name gets none of an earlier one's mail."""
    badge = member.badge
    return CHAIR if badge is None else f"{badge.job}/{badge.item or ''}"


def topic(repository: str) -> str:
    return f"mail {repository}"


def send(scene: Scene, member: Member, letter: Letter, key: str) -> Sent:
    if (letter.to_worker is None) == (letter.to_role is None):
        raise BadInput("Give either to_worker or to_role.")
    parties = _parties(scene)
    sender = next((party for party in parties if party.address == address_of(member)), _CHAIR)
    if letter.from_session:
        named = _named(scene, parties, letter.from_session)
        if member.badge and named != sender:
            raise Forbidden(f"{member.name()} cannot write in the name of {named.name}.")
        sender = named
    if letter.to_worker is not None:
        recipients = [_named(scene, parties, letter.to_worker)]
    else:
        recipients = [p for p in parties if p.running and _has_role(p, sender, letter.to_role)]
    message = Message(
        id=key[:16],
        at=time.time(),
        sender=member.name() if member.badge else sender.name,
        to=letter.to_role or recipients[0].name,
        kind=letter.kind,
        body=mask(letter.body),
    )
    mailboxes = Mailboxes(scene.services.redis, scene.repository)
    for party in recipients:
        mailboxes.check_room(party.address)
    for party in recipients:
        mailboxes.deliver(party.address, message)
    scene.services.engine.watchers.notify([topic(scene.repository)])
    delivery = [
        Delivery(to=p.name, status="delivered" if p.running else "ended") for p in recipients
    ]
    return Sent(message=message, delivery=delivery)


def _has_role(party: _Party, sender: _Party, role: str | None) -> bool:
    if role == "sibling":
        return party != sender and party.parent == (sender.parent or CHAIR)
    return party != sender and party.role == role


def _parties(scene: Scene) -> list[_Party]:
    parties = [_CHAIR]
    for job in scene.sessions:
        running = job.ended is None and job.summary["state"] != "checking"
        name, role = str(job.summary["name"]), str(job.summary["role"])
        parties.append(_Party(name, f"{job.id}/", role, CHAIR, running))
    for state in scene.plans:
        plan, job_id = state.request.plan.id, state.job
        if state.foreman.job:
            parties.append(_Party(f"{plan}/foreman", f"{job_id}/", "coordinator"))
        parties += [
            _Party(
                f"{plan}/{name}", f"{job_id}/{name}", "builder", job_id, slot.phase in WITH_AGENT
            )
            for name, slot in state.slots.items()
            if slot.attempt.job
        ]
    return parties


def _named(scene: Scene, parties: list[_Party], name: str) -> _Party:
    for party in parties:
        if party.name.casefold() == name.strip().casefold():
            return party
    try:
        address = f"{find_session(scene.services, scene.repository, name).id}/"
    except NotFound:
        names = some([party.name for party in parties if party.running], 20)
        raise NotFound(f"There is no worker {name!r}. You can write to: {names}.") from None
    for party in parties:
        if party.address == address:
            return party
    raise NotFound(f"The worker {name} ended long ago.")
