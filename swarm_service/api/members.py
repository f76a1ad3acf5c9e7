"""Who takes part in a plan or a board: a person with a token, or an agent that we started."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from swarm_service.api.access import Caller, needing
from swarm_service.api.services import Services
from swarm_service.errors import Forbidden, Unauthorized
from swarm_service.store.tokens import Scope
from swarm_service.workflows.agent.request import AgentRequest
from swarm_service.workflows.badge import EQUIPMENT, Badge, job_of_token


@dataclass(frozen=True)
class Member:
    """`agent` is what it was started with, if it is one of ours."""

    caller: Caller
    agent: AgentRequest | None = None

    @property
    def badge(self) -> Badge | None:
        return Badge.model_validate(self.agent.equipment[EQUIPMENT]) if self.agent else None

    def name(self, given: str = "") -> str:
        """An agent cannot go by another's name."""
        return badge.name if (badge := self.badge) else given.strip() or self.caller.name

    def enter(self, repository: str, scope: Scope = "read") -> None:
        """A person needs the scope. An agent may enter its own repository."""
        if self.agent is None:
            self.caller.require(scope)
        elif self.agent.repository != repository:
            raise Forbidden(f"The token of {self.name()} is for another repository.")

    def as_person(self, scope: Scope, deed: str) -> Caller:
        if self.agent:
            raise Forbidden(f"{self.name()} is a worker, and its token does not let it {deed}.")
        self.caller.require(scope)
        return self.caller


def _member(
    caller: Annotated[Caller, Depends(needing("read", "agent"))], services: Services
) -> Member:
    if "read" in caller.scopes:
        return Member(caller)
    job = services.jobs.find(job_of_token(caller.name))
    if job is None or job.kind != "agent" or job.ended is not None:
        raise Unauthorized("This token was for an agent that has ended.")
    return Member(caller, AgentRequest.model_validate_json(services.jobs.request(job.id)))


AnyMember = Annotated[Member, Depends(_member)]
