"""The arguments and results of the effects `branch.read` and `branch.write`."""

from swarm_service.workflows.agent.request import Commit
from swarm_service.workflows.merge.request import Target
from verifiers.record import Record


class ReadBranch(Record):
    repository: str
    target: Target


class WriteBranch(Record):
    """Move the branch from `expected` to `commit`. None is a branch that does not exist.

    With `force` it moves from anywhere. The `report` with this id becomes a note on the commit.
    """

    repository: str
    target: Target
    commit: Commit | None
    expected: Commit | None = None
    force: bool = False
    report: str | None = None


class Tip(Record):
    commit: str | None
