"""What a merge job and the queue's effects tell each other."""

from typing import Literal

from swarm_service.workflows.merge.request import Approval, CommandResult, MergeRequest
from swarm_service.workflows.verification.request import VerificationResult
from verifiers.case import Case
from verifiers.record import Record


class Candidate(Record):
    """The patch on top of `parent`, which is the branch with all that is expected to land first.

    `trees` is the same for two candidates that need only one verification.
    """

    parent: str
    commit: str | None = None
    trees: str = ""
    conflicts: tuple[str, ...] = ()
    # Why there is no commit, if it is neither a conflict nor an empty merge.
    refusal: str = ""


class Place(Record):
    """Join the queue, or ask where the job stands.

    `known` are the `trees` that it is verifying, and `failed` those that will not pass.
    """

    request: MergeRequest
    at: float
    refresh: bool = False
    known: str = ""
    failed: str = ""


class Placement(Record):
    """`case` comes with each new candidate. `affected` are other jobs whose place has changed."""

    position: int
    candidate: Candidate | None = None
    case: Case | None = None
    bad_input: str = ""
    reused: VerificationResult | None = None
    affected: tuple[str, ...] = ()


class Land(Record):
    request: MergeRequest
    parent: str
    commit: str
    report: str
    approval: Approval | None = None


class Landing(Record):
    """`moved`: the branch is no longer at the parent. `unapproved`: a person must look (again)."""

    status: Literal["merged", "moved", "unapproved", "incomplete"]
    notice: str = ""


class Leave(Record):
    request: MergeRequest
    landed: str | None = None


class Left(Record):
    affected: tuple[str, ...] = ()


class RunCommands(Record):
    case: Case
    commands: tuple[str, ...]


class CommandsRun(Record):
    """They run in order, up to the first that fails."""

    results: tuple[CommandResult, ...]
