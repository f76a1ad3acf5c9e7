"""Who an agent that we started is, as the data of its equipment `team`."""

from swarm_service.workflows.protocol import Json
from verifiers.record import Record

EQUIPMENT = "team"


class Badge(Record):
    """`job` is its plan or its session. In a plan, a badge with no `item` is the foreman's."""

    name: str
    job: str
    in_plan: bool = False
    item: str | None = None

    def equipment(self) -> dict[str, Json]:
        return {EQUIPMENT: self.model_dump()}


def token_name(agent_job: str, attempt: str) -> str:
    return f"agent-{agent_job}-{attempt}"


def job_of_token(name: str) -> str:
    return name.removeprefix("agent-").partition("-")[0]
