"""All that a verification knows while it runs."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict

from swarm_service.workflows.verification.messages import MemberResult, Memory, Surveyed
from verifiers.case import Case
from verifiers.change import Change
from verifiers.findings import Finding, Layer
from verifiers.member import Member
from verifiers.report import Risk, Status
from verifiers.survey import Glance
from verifiers.weighing import weigh

Stage = Literal["prepare", "survey", "falsify", "judge"]


class _Changing(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Run(_Changing):
    """One task. A `held` one has not been asked for yet."""

    status: Literal["held", "asked", "done", "failed", "cancelled"] = "asked"
    error: str = ""
    worker: str = ""
    started: float = 0
    ended: float = 0

    @property
    def is_open(self) -> bool:
        return self.status in ("held", "asked")


class SurveyRun(Run):
    language: str
    result: Surveyed | None = None


class MemberRun(Run):
    """`path` is one of its files, if policy treats them apart from the rest."""

    member: Member
    layer: Layer
    path: str | None = None
    wave: int = 0
    result: MemberResult | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.result.brief.findings if self.result else ()


class Verification(_Changing):
    """`left_out` says why a type has no member. `halted` says why the rest were cancelled."""

    format: Literal[1] = 1
    job: str
    case: Case
    seed: int
    started: float = 0
    ended: float = 0
    stage: Stage = "prepare"
    memory: Memory | None = None
    preparation: Run | None = None
    change: Change | None = None
    surveys: dict[str, SurveyRun] = {}
    members: dict[str, MemberRun] = {}
    left_out: dict[str, str] = {}
    halted: str = ""
    waves: int = 0
    risk: Risk = Risk(score=0)
    announced: dict[Layer, Status] = {}

    @property
    def recalled(self) -> Memory:
        return self.memory or Memory()

    @property
    def glances(self) -> list[Glance]:
        return [
            run.result.glance for run in self.surveys.values() if run.result and run.result.glance
        ]

    @property
    def foundation_error(self) -> str | None:
        """Why no falsifier but the scans can run, if preparing or running the suite failed."""
        runs = filter(None, (self.preparation, *self.surveys.values()))
        return next((run.error for run in runs if run.status == "failed"), None)

    def weighed(self, runs: Iterable[MemberRun]) -> tuple[Finding, ...]:
        findings = (finding for run in runs for finding in run.findings)
        return weigh(findings, self.case.policy, self.recalled.dismissals)


def may_learn(case: Case) -> bool:
    """Whether the verification may draw on earlier ones, and add to what they have taught."""
    return case.options.learn and not case.options.no_cache
