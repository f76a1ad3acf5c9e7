"""What starts a worker's session, what the worker claims, and the messages that it exchanges."""

from typing import Annotated, Literal

from pydantic import Field

from swarm_service.workflows.agent.request import AgentRequest
from swarm_service.workflows.merge.request import Target
from verifiers.record import Record

CHAIR = "chair"

Line = Annotated[str, Field(max_length=2000)]
Lines = Annotated[tuple[Line, ...], Field(max_length=200)]


class SessionRequest(Record):
    """`agent.branch` is where the work is saved, and `target` where a promotion merges it.

    `key` is that of the call that asked for it, which may be repeated.
    """

    name: str
    task: str | None = None
    key: str = ""
    target: Target
    agent: AgentRequest
    criteria: Lines = ()
    files: Lines = ()


class Claims(Record):
    """What a worker says that it did. Nothing rests on it."""

    tests: Lines = ()
    symbols: Lines = ()
    criteria: Lines = ()
    summary: Annotated[str, Field(max_length=20_000)] = ""


class Message(Record):
    format: Literal[1] = 1
    id: str
    at: float
    sender: str
    to: str
    kind: str
    body: str


class Handoff(Record):
    repository: str
    message: Message
