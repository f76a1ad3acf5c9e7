"""Where a run stands, and the requests that follow from it."""

from typing import Literal

from pydantic import BaseModel

from swarm_service.workflows.agent.request import AgentRequest, AgentResult, Role, Usage
from swarm_service.workflows.merge.request import Author, MergeRequest, MergeResult
from swarm_service.workflows.run.messages import Acceptance
from swarm_service.workflows.run.request import Attempt, RunRequest
from swarm_service.workflows.verification.request import VerificationResult
from verifiers.case import Options
from verifiers.secrets import mask

_STANDING = {"accept": 3, "review": 2, "reject": 1, "error": 0}
_TITLE_CHARACTERS = 72

Phase = Literal["start", "scout", "tests", "build", "compare", "verify", "publish", "merge"]


class Judged(BaseModel):
    """One patch, with its verification."""

    by: AgentResult
    report: str
    verification: VerificationResult
    rivals: tuple[str, ...] = ()

    @property
    def rank(self) -> tuple[float, ...]:
        result = self.verification
        fewer = (-len(result.stopping), -len(self.by.work.files))
        return (_STANDING[result.verdict], result.composite, *fewer)


class Builder(BaseModel):
    """`last` is its latest run, and `best` its best patch. One that has `given_up` says why."""

    name: str
    agent: str
    rounds: int = 0
    usage: Usage = Usage()
    last: AgentResult | None = None
    best: Judged | None = None
    judged: str | None = None
    feedback: str = ""
    given_up: str = ""
    contradiction: bool = False
    branch: str | None = None


class RunState(BaseModel):
    """A phase ends when nothing is `pending`."""

    format: Literal[1] = 1
    job: str
    request: RunRequest
    phase: Phase = "start"
    pending: set[str] = set()
    base: str = ""
    notes: str = ""
    tries: int = 0
    acceptance: Acceptance | None = None
    builders: list[Builder] = []
    compared: bool = False
    usage: Usage = Usage()
    merge: MergeResult | None = None
    notices: list[str] = []

    @property
    def title(self) -> str:
        line = mask(self.request.options.goal).strip().partition("\n")[0].lstrip("# ")
        return line if len(line) <= _TITLE_CHARACTERS else f"{line[: _TITLE_CHARACTERS - 1]}…"

    @property
    def options(self) -> Options:
        written = {"fail_to_pass": self.acceptance.tests} if self.acceptance else {}
        return self.request.options.model_copy(update=written)

    @property
    def start(self) -> str:
        """What builders start from: the base with the acceptance tests."""
        return self.acceptance.commit if self.acceptance else self.base

    @property
    def locked(self) -> tuple[str, ...]:
        return self.acceptance.files if self.acceptance else ()

    @property
    def over_budget(self) -> str:
        usage, request = self.usage, self.request
        if (usage.cost or 0) >= request.max_cost:
            return f"The run has cost ${usage.cost:.2f}, and its limit is ${request.max_cost:.2f}."
        if (tokens := usage.input_tokens + usage.output_tokens) >= request.max_tokens:
            return f"The run has used {tokens:,} tokens, and its limit is {request.max_tokens:,}."
        return ""

    def patch_of(self, builder: Builder) -> str | None:
        """Its latest commit, if that holds any work."""
        commit = builder.last.work.commit if builder.last else None
        return None if commit == self.start else commit

    def rivals_of(self, builder: Builder) -> dict[str, str]:
        others = (other for other in self.builders if other is not builder)
        return {other.name: commit for other in others if (commit := self.patch_of(other))}

    def ranked(self) -> list[Builder]:
        return sorted(self.builders, key=lambda b: b.best.rank if b.best else (-1,), reverse=True)

    def attempt(self, builder: Builder) -> Attempt:
        best = builder.best
        result = best.by if best else builder.last
        return Attempt(
            agent=builder.agent,
            model=result.model if result else None,
            rounds=builder.rounds,
            commit=best.by.work.commit if best else self.patch_of(builder),
            branch=builder.branch,
            verdict=best.verification.verdict if best else None,
            report=best.report if best else None,
            reason=f"{best.verification.reason if best else ''} {builder.given_up}".strip(),
            usage=builder.usage,
        )

    def branch_of(self, name: str) -> str:
        return f"swarm/{self.job[:8]}/{name}"

    def agent_request(
        self, agent: str, role: Role, prompt: str, *, start: str | None = None, name: str = ""
    ) -> AgentRequest:
        return AgentRequest(
            repository=self.request.repository,
            base=self.base,
            start=start,
            agent=agent,
            prompt=prompt,
            title=self.title,
            role=role,
            branch=self.branch_of(name or role),
            seconds=self.request.agent_seconds,
            max_cost=max(self.request.max_cost - (self.usage.cost or 0), 0.01),
            locked=self.locked if role == "builder" else (),
            options=self.request.options,
            policy=self.request.policy,
            submodules=self.request.submodules,
        )

    def merge_request(
        self, builder: Builder, by: AgentResult, rivals: tuple[str, ...]
    ) -> MergeRequest:
        return MergeRequest(
            repository=self.request.repository,
            target=self.request.target,
            head=by.work.commit,
            title=self.title,
            squash=True,
            options=self.options,
            rival_commits=rivals,
            policy=self.request.policy,
            submodules=self.request.submodules,
            author=Author(
                agent=by.agent, model=by.model, transcript=by.transcript, usage=builder.usage
            ),
            watcher=self.job,
        )


def initial(job: str, request: RunRequest) -> RunState:
    names = [agent.partition(":")[0].lower() for agent in request.agents]
    builders = [
        Builder(name=name if names.count(name) == 1 else f"{name}-{number}", agent=agent)
        for number, (name, agent) in enumerate(zip(names, request.agents, strict=True), 1)
    ]
    return RunState(job=job, request=request, builders=builders)
