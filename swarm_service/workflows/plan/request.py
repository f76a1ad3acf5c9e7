"""What starts a plan, the orders that it takes, and what it asks of git."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from swarm_service.workflows.agent.request import Commit, Work
from swarm_service.workflows.merge.request import Target
from verifiers.case import Options
from verifiers.record import Record

BUILT_IN = "builtin"
NO_FOREMAN = "none"

ItemStatus = Literal[
    "draft",
    "proposed",
    "approved",
    "pending",
    "running",
    "completed",
    "blocked",
    "cancelled",
    "failed",
]
Recovery = Literal["retry", "drop", "handoff", "reclaim"]
Text = Annotated[str, Field(max_length=4000)]
Seconds = Annotated[PositiveFloat, Field(le=30 * 86400)]


class Item(Record):
    """`alone` says why it is not fit to run beside others. A lower `rank` goes first."""

    id: str
    title: str
    action: str = ""
    status: ItemStatus = "pending"
    rank: int = 2
    blockers: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    alone: str = ""
    unrefined: bool = False
    refactor: bool = False
    agent: str | None = None


class Plan(Record):
    id: str
    title: str
    context: str = ""
    items: tuple[Item, ...]
    auto_advance: bool = True
    checks: tuple[str, ...] = ()


class Note(Record):
    kind: Literal["decision", "hazard", "resume"]
    text: str
    item: str = ""
    at: float = 0


class Hold(Record):
    reason: str
    by: str
    at: float


class Claim(Record):
    """A person's hold on files, and with `plan` and `item` on that item."""

    id: str
    owner: str
    files: tuple[str, ...] = ()
    plan: str | None = None
    item: str | None = None


class PlanSettings(Record):
    """`target` is the feature branch. `backup` is where `reset` pushes, if not beside it."""

    repository: str
    target: Target
    backup: Target | None = None
    agent: str = "claude"
    capacity: Annotated[int, Field(ge=1, le=1000)] = 4
    agent_seconds: Seconds = 1800
    quiet_seconds: Seconds = 600
    grace_seconds: NonNegativeFloat = 30
    options: Options = Options()
    policy: str | None = None
    submodules: dict[str, str] = {}


class PlanRequest(PlanSettings):
    """`source` is a digest of the plan as it was written."""

    plan: Plan
    source: str = ""
    tip: Commit
    foreman: str = BUILT_IN
    hold: Hold | None = None
    notes: tuple[Note, ...] = ()
    claims: tuple[Claim, ...] = ()


class Gate(Record):
    """The arguments of every gate. Each reads those that it knows."""

    slot: Text = ""
    action: Recovery | None = None
    reason: Text = ""
    operator: bool = False
    acknowledge: bool = False
    commit: Commit | None = None
    kind: Literal["decision", "hazard", "resume"] = "decision"
    by: Annotated[str, Field(max_length=200)] = ""


class Order(Gate):
    """A gate's arguments, with what the coordinator itself found out."""

    from_foreman: bool = False
    # What `commit` changes, and the commit of the feature branch that it starts from.
    work: Work | None = None
    base: Commit | None = None
    foreman: str = ""
    claim: Claim | None = None


class Chore(Record):
    """One change to a slot's branch. No commit that the branch holds is lost by it.

    `save` sets it to `commit`, which takes the place of `replaces`. `archive` copies `commit`
    and the branch to new branches that start with `archive`, at `backup` if that is given, and
    then deletes it. `clear` deletes it if it holds just `commit`, which is merged.
    """

    kind: Literal["save", "archive", "clear"]
    repository: str
    target: Target
    commit: Commit | None
    replaces: Commit | None = None
    archive: str
    backup: Target | None = None


class ChoreDone(Record):
    archived: tuple[str, ...] = ()
