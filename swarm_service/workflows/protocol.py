"""What a workflow is: `state, event -> state, actions`, with no input or output of its own.

The coordinator commits a step's state and actions together, so each event counts exactly once.
A `key` is the workflow's own name for a task, effect, child or timer, and returns in its event.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, JsonValue

from verifiers.record import Record, digest

Json = dict[str, JsonValue]
Ending = Literal["done", "failed", "cancelled"]


class Problem(Record):
    """`bad_input` and `cannot_verify` are those errors. `fault` is any other, after every retry."""

    kind: Literal["bad_input", "cannot_verify", "fault"]
    message: str


class _Event(Record):
    at: float


class Started(_Event):
    type: Literal["started"] = "started"


class TaskDone(_Event):
    """A task or an effect returned. `at` is when."""

    type: Literal["task_done"] = "task_done"
    key: str
    result: Json
    worker: str = ""
    started: float = 0


class TaskFailed(_Event):
    type: Literal["task_failed"] = "task_failed"
    key: str
    problem: Problem


class ChildEnded(_Event):
    type: Literal["child_ended"] = "child_ended"
    key: str
    job: str
    ending: Ending
    result: Json = {}
    problem: Problem | None = None


class TimerFired(_Event):
    type: Literal["timer_fired"] = "timer_fired"
    key: str


class Signalled(_Event):
    """A command from a caller or another job. `sender` is the token's name or the job's id."""

    type: Literal["signalled"] = "signalled"
    name: str
    data: Json = {}
    sender: str = ""


Event = Started | TaskDone | TaskFailed | ChildEnded | TimerFired | Signalled


class RunTask(Record):
    """Run a task of `tasks/` on a worker that advertises all it `needs`.

    Needs read `language:python`, `sandbox:bubblewrap` or `agent:claude`. Flower shows `label` as
    the arguments, and `name`, or `name.<falsifier>` if the label has a `falsifier`.
    Tasks with one `share` key that wait or run at the same time run once, for all.
    """

    key: str
    name: str
    arguments: Json
    label: dict[str, str] = {}
    queue: Literal["verify", "agents"] = "verify"
    needs: tuple[str, ...] = ()
    share: str | None = None


class RunEffect(Record):
    """Run an idempotent function of `swarm_service/effects/` in the coordinator itself."""

    key: str
    name: str
    arguments: Json


class StartChild(Record):
    """Start a job with this one's priority. Its id is `child_id(this job, key)`."""

    key: str
    kind: str
    request: Json


class SetTimer(Record):
    """Setting a key again moves its timer."""

    key: str
    seconds: float


class Cancel(Record):
    """Stop the task, child or timer with this key. No event comes from it afterwards."""

    key: str


class SendSignal(Record):
    job: str
    name: str
    data: Json = {}


class Reply(Record):
    """The answer to the signal being handled."""

    data: Json = {}
    problem: Problem | None = None


class Announce(Record):
    """Add an entry to the job's live events."""

    name: str
    data: Json = {}


class Summarize(Record):
    """Update the few fields that lists show for the job, such as `title` and `verdict`."""

    fields: Json


class Finish(Record):
    """End the job, and cancel all that it still has under way. `result` is small."""

    result: Json = {}
    problem: Problem | None = None


Action = (
    RunTask
    | RunEffect
    | StartChild
    | SetTimer
    | Cancel
    | SendSignal
    | Reply
    | Announce
    | Summarize
    | Finish
)

Request = TypeVar("Request", bound=BaseModel)
State = TypeVar("State", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class Workflow(Generic[Request, State]):
    """`initial` takes the job's id and its request. `step` may change the state it is given.

    A `queued` job starts only when a slot is free for it. `scope` is what a token needs to submit
    or signal this kind through the generic routes, which trust the request as it comes.
    A step that raises BadInput on a signal refuses it, and leaves the state as it was.
    Unless it `keeps_state`, an ended job's state leaves Redis at once.
    """

    kind: str
    request: type[Request]
    state: type[State]
    initial: Callable[[str, Request], State]
    step: Callable[[State, Event], tuple[State, Sequence[Action]]]
    queued: bool = False
    keeps_state: bool = True
    scope: Literal["submit", "admin"] = "admin"


def child_id(parent: str, key: str) -> str:
    return digest(parent, key)[:16]


def as_json(record: BaseModel) -> Json:
    return record.model_dump(mode="json")
