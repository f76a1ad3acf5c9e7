"""The arguments and results of a run's own tasks and effects."""

from swarm_service.workflows.agent.request import AgentRequest
from swarm_service.workflows.merge.request import MergeRequest
from verifiers.record import Record


class CheckTests(Record):
    """Run the tests that `request`'s agent added in `commit` against the base."""

    request: AgentRequest
    commit: str


class Acceptance(Record):
    """`tests` fail on the base. `commit` adds their `files` to it, and nothing else."""

    commit: str
    files: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    objection: str = ""


class BuildCase(Record):
    base: str
    merge: MergeRequest


class ReadDiffs(Record):
    repository: str
    start: str
    commits: tuple[str, ...]


class Diffs(Record):
    by_commit: dict[str, str]


class Start(Record):
    """`acceptance` is given if no reviewer needs to write tests."""

    base: str
    acceptance: Acceptance | None = None
