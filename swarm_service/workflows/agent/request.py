"""What starts an agent, and what its parent and its watcher get back."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, StringConstraints

from swarm_service.workflows.protocol import Json
from verifiers.case import Options
from verifiers.record import Record
from verifiers.secrets import mask

Role = Literal["builder", "reviewer", "scout", "coordinator"]
Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
ModuleName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z_]*$")]


class AgentRequest(Record):
    """`base` and `start` are commits in the mirror `repository`.

    `agent` is a preset, or `preset:model`. The clone holds `start`, an earlier run's `commit`, or
    else the base. The `locked` files stay as they are there, and so do all files for a scout.
    `equipment` maps modules of `swarm_service.agents.equipment` to their data.
    """

    repository: str
    base: Commit
    start: Commit | None = None
    agent: str
    prompt: str
    title: str = ""
    role: Role = "builder"
    branch: str = "swarm/work"
    seconds: PositiveFloat = 1800
    snapshot_seconds: PositiveFloat = 30
    # In dollars, for an agent that can stop itself at a cost.
    max_cost: PositiveFloat | None = None
    locked: tuple[str, ...] = ()
    equipment: dict[ModuleName, Json] = {}
    # These choose the sandbox, and the project's environment that the agent can run tests in.
    options: Options = Options()
    policy: str | None = None
    submodules: dict[str, str] = {}
    # The job that gets a `Progress` as the signal `agent_progress`.
    watcher: str | None = None

    @property
    def label(self) -> dict[str, str]:
        about = {"repository": self.repository, "agent": self.agent, "role": self.role}
        return {"title": mask(self.title), **about}

    @property
    def roots(self) -> list[str]:
        """All that a worker needs from the mirror."""
        return [self.base, self.start or self.base, *self.submodules.values()]


class Usage(Record):
    """`input_tokens` leaves out the cached ones. `cost` is in dollars, if it is known."""

    input_tokens: NonNegativeInt = 0
    cached_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    cost: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=sum(costs) if costs else None,
        )


class Work(Record):
    """All that is in the clone, committed or not, as one commit on the base.

    With nothing changed, `commit` is the base. `files` are the first 200 that differ from it.
    """

    commit: str
    tree: str
    files: tuple[str, ...] = ()


class Progress(Record):
    """`output_at` and `changed_at` are when the agent last printed, and last changed a file."""

    job: str
    status: Literal["running", "paused"]
    work: Work | None = None
    output_at: float = 0
    changed_at: float = 0
    # The agent has itself committed all that it changed.
    committed: bool = False
    resumes_at: float | None = None


class AgentResult(Record):
    """`message` is the agent's last word, or its error. `undone` are locked paths that it changed.

    `transcript` is the SHA-256 of all that it printed.
    """

    status: Literal["finished", "failed", "timed_out", "usage_limit"]
    agent: str
    model: str | None = None
    exit_code: int | None = None
    message: str = ""
    work: Work
    undone: tuple[str, ...] = ()
    usage: Usage = Usage()
    seconds: float = 0
    transcript: str = ""
    resumes_at: float | None = None

    @property
    def failure(self) -> str:
        return "ran out of time." if self.status == "timed_out" else f"failed: {self.message}"


class AgentOrder(Record):
    """The arguments of the task `agent`."""

    request: AgentRequest


class AgentName(Record):
    agent: str


class JobName(Record):
    job: str


class Route(Record):
    needs: tuple[str, ...] = ()


class Nothing(Record):
    pass


class Checkpoint(Record):
    """What a run has reached, for its watcher, and for the attempt that takes over from it."""

    format: Literal[1] = 1
    progress: Progress | None = None
    usage: Usage = Usage()
    seconds: float = 0
    # The last of the numbers from `Checkpoints.ask_for_snapshot` that the progress answers.
    served: int = 0
