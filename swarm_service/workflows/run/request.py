"""What starts a run, and what comes of it."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from swarm_service.workflows.agent.request import Usage
from swarm_service.workflows.merge.request import MergeResult, Target
from verifiers.case import Options
from verifiers.record import Record
from verifiers.report import Verdict


class RunRequest(Record):
    """The goal is `options.goal`. Each of `agents` builds, from the tip of the target.

    `options.reviewer`, or else the last of them, writes the acceptance test.
    """

    repository: str
    target: Target
    agents: tuple[str, ...] = Field(min_length=1, max_length=16)
    options: Options
    scout: str | None = None
    rounds: PositiveInt = 3
    max_cost: PositiveFloat = 20
    max_tokens: PositiveInt = 20_000_000
    agent_seconds: PositiveFloat = 1800
    policy: str | None = None
    submodules: dict[str, str] = {}
    merge: bool = True


class Attempt(Record):
    """One builder's last patch. `report` is the id of its verification."""

    agent: str
    model: str | None = None
    rounds: int = 0
    commit: str | None = None
    branch: str | None = None
    verdict: Verdict | None = None
    report: str | None = None
    reason: str = ""
    usage: Usage = Usage()


RunOutcome = Literal["merged", "accepted", "rejected", "review", "contradiction", "error"]


class RunResult(Record):
    """`attempts` are best first."""

    outcome: RunOutcome
    reason: str
    acceptance_tests: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    merge: MergeResult | None = None
    usage: Usage = Usage()
