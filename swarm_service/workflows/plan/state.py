"""All that a plan remembers."""

import re
from typing import Literal

from pydantic import BaseModel

from swarm_service.workflows.agent.request import Usage, Work
from swarm_service.workflows.auditing import Audit
from swarm_service.workflows.merge.request import Author
from swarm_service.workflows.plan.request import Chore, Claim, Hold, Note, PlanRequest
from verifiers.record import Record, digest

Phase = Literal[
    "pending",
    "blocked",
    "starting",
    "running",
    "stalled",
    "stopping",
    "parked",
    "finished",
    "merging",
    "review",
    "failed",
    "archiving",
    "handoff",
    "reclaimed",
    "merged",
    "dropped",
]
Failure = Literal[
    "", "stalled", "crashed", "timeout", "empty", "setup", "rejected", "conflict", "error", "review"
]
# What follows once the slot's agent has ended, or its merge, or its archive is made.
Then = Literal["", "finish", "nudge", "park", "retry", "drop", "handoff", "reclaim", "reset"]

WAITING: tuple[Phase, ...] = ("pending", "blocked")
OVER: tuple[Phase, ...] = ("merged", "dropped")
WITH_AGENT: tuple[Phase, ...] = ("running", "stalled", "stopping")
USING_CAPACITY: tuple[Phase, ...] = ("starting", *WITH_AGENT, "parked")


class Merge(BaseModel):
    job: str
    outcome: str = ""
    reason: str = ""
    report: str | None = None


class Attempt(BaseModel):
    """One try at an item. `run` is the key of its agent or its merge, while that is under way."""

    branch: str = ""
    agent: str = ""
    by_foreman: bool = False
    run: str = ""
    job: str | None = None
    base: str = ""
    work: Work | None = None
    saved: str | None = None
    author: Author | None = None
    completion: Literal["", "marker", "inferred"] = ""
    # Quiet lasts from `active_at` to its last report, so our own downtime never counts as such.
    seen_at: float = 0
    active_at: float | None = None
    activity: tuple[float, float] | None = None
    committed_tree: str = ""
    nudged: bool = False
    audit: Audit = Audit()


class Slot(BaseModel):
    """An item's place in the run. `tries` counts recoveries by class of failure, for good."""

    phase: Phase = "pending"
    then: Then = ""
    attempts: int = 0
    attempt: Attempt = Attempt()
    owner: str = ""
    claimed_at: float = 0
    done_at: float = 0
    failure: Failure = ""
    detail: str = ""
    feedback: str = ""
    outside: tuple[str, ...] = ()
    merge: Merge | None = None
    tries: dict[str, int] = {}
    archived: list[str] = []
    chores: list[Chore] = []

    @property
    def holds_files(self) -> bool:
        return self.phase not in WAITING and self.phase not in OVER


class Session(Record):
    at: float
    reason: Literal["start", "end", "resume", "crash-recovery", "manual"]
    note: str = ""


class Foreman(BaseModel):
    """`idle_runs` counts the runs of its agent since one last moved the plan on."""

    name: str
    run: str = ""
    job: str | None = None
    idle_runs: int = 0
    history: list[Session] = []


class Integration(BaseModel):
    """`due` while the feature branch has changes that no check has begun on."""

    status: Literal["none", "running", "passed", "failed"] = "none"
    detail: str = ""
    due: bool = False


class PlanState(BaseModel):
    """An item that nothing has happened to has no slot."""

    format: Literal[1] = 1
    job: str
    request: PlanRequest
    created: float = 0
    updated: float = 0
    tip: str
    wave: int = 0
    keys: int = 0
    hold: Hold | None = None
    slots: dict[str, Slot] = {}
    claims: dict[str, Claim] = {}
    foreman: Foreman
    integration: Integration = Integration()
    notes: list[Note] = []
    usage: Usage = Usage()
    watching: bool = False


def slug(name: str) -> str:
    """Safe in a branch's name, and different for different names even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:40]
    return plain if plain == name else f"{plain or 'x'}-{digest(name)[:4]}"
