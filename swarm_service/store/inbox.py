"""The stream of all that happens, which the coordinator reads in order."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter
from pydantic_core import from_json

from swarm_service.client.shapes import Priority
from swarm_service.store.connection import INBOX, Connection
from swarm_service.workflows.protocol import Json, Problem
from verifiers.record import Record


class _Message(Record):
    format: Literal[1] = 1


class Submit(_Message):
    """`request` is JSON text. A command that is sent again keeps its `nonce`."""

    type: Literal["submit"] = "submit"
    nonce: str
    kind: str
    request: str
    repository: str = ""
    submitter: str = ""
    priority: Priority = "normal"
    key: str | None = None
    series: str | None = None


class Signal(_Message):
    type: Literal["signal"] = "signal"
    nonce: str
    job: str
    name: str
    data: Json = {}
    sender: str = ""


class CancelJob(_Message):
    type: Literal["cancel"] = "cancel"
    nonce: str
    job: str
    reason: str = ""


class Outcome(_Message):
    """How one attempt at a task or an effect ended."""

    type: Literal["outcome"] = "outcome"
    token: str
    result: Json = {}
    problem: Problem | None = None
    seconds: float = 0

    @classmethod
    def of(cls, token: str, result: BaseModel) -> "Outcome":
        """A result that cannot be sent fails here, as the fault of whatever made it."""
        return cls(token=token, result=from_json(result.model_dump_json()))


class Lapsed(_Message):
    """An offer or a lease ran out. Only a `claimed` task has used up an attempt."""

    type: Literal["lapsed"] = "lapsed"
    token: str
    claimed: bool


class WorkersChanged(_Message):
    type: Literal["workers"] = "workers"


Command = Submit | Signal | CancelJob
Message = Command | Outcome | Lapsed | WorkersChanged

_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def send(redis: Connection, message: Message) -> None:
    redis.xadd(INBOX, {"message": message.model_dump_json()})


def receive(redis: Connection, after: bytes, count: int, wait: float) -> list[tuple[bytes, bytes]]:
    """The position and text of each next message."""
    block = max(1, round(wait * 1000)) if wait > 0 else None
    streams = redis.xread({INBOX: after}, count=count, block=block)
    return [(at, fields[b"message"]) for _, entries in streams for at, fields in entries]


def parse(text: bytes) -> Message:
    return _MESSAGE.validate_json(text)
