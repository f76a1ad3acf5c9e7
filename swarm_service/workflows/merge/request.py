"""What starts a merge, and what comes of it."""

from typing import Literal

from swarm_service.workflows.agent.request import Commit, Usage
from swarm_service.workflows.verification.request import VerificationResult
from verifiers.case import Options
from verifiers.record import Record


class Target(Record):
    """A branch at `location`: a URL, or the path of a repository on the coordinator's machine.

    With `remote`, the branch is on that remote of the repository at the path, whose git settings
    hold the credentials.
    """

    location: str
    branch: str
    remote: str | None = None


class Author(Record):
    """The agent that wrote a patch."""

    agent: str
    model: str | None = None
    transcript: str = ""
    usage: Usage = Usage()


class MergeRequest(Record):
    """`head` is a commit in the mirror `repository`.

    It lands as a merge commit, or with `squash` as one plain commit. `commands` must exit 0 on the
    merged result. `tests`, `reference`, `rivals` and `policy` are as in a `Submission`.
    """

    repository: str
    target: Target
    head: Commit
    title: str = ""
    message: str = ""
    squash: bool = False
    options: Options = Options()
    commands: tuple[str, ...] = ()
    tests: str | None = None
    reference: str | None = None
    rivals: tuple[str, ...] = ()
    # More rivals, which are merged as `head` is.
    rival_commits: tuple[Commit, ...] = ()
    policy: str | None = None
    fixes_by_path: dict[str, int] = {}
    submodules: dict[str, str] = {}
    # Leaving one out would excuse every test that needs it, which only an admin may do.
    needs_every_submodule: bool = False
    author: Author | None = None
    # A finished verification, which counts if it was of the very same case.
    verified: str | None = None
    # Without it, a `review` verdict ends the job instead of waiting for the signal `approve`.
    await_approval: bool = True
    # The job that gets the signal `merge_review`, with `job` and `report`, when the wait begins.
    watcher: str | None = None


class Approval(Record):
    """`by` approved what the verification `report` found. `token` names their credential."""

    by: str
    token: str = ""
    reason: str = ""
    report: str
    at: float


class CommandResult(Record):
    command: str
    exit_code: int
    output: str = ""


MergeOutcome = Literal["merged", "already_merged", "rejected", "review", "conflict", "error"]


class MergeResult(Record):
    """`commit` is what the branch moved to. `report` is the id of the deciding verification."""

    outcome: MergeOutcome
    reason: str
    commit: str | None = None
    report: str | None = None
    verification: VerificationResult | None = None
    commands: tuple[CommandResult, ...] = ()
    conflicts: tuple[str, ...] = ()
    approval: Approval | None = None
