"""What a task on a worker, and an effect in the coordinator, may use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import BaseModel

from verifiers.case import Case, SandboxName
from verifiers.git import Repository
from verifiers.sandbox.base import Sandbox
from verifiers.workspace import Shelf, Workspace

if TYPE_CHECKING:
    from redis import Redis


class Blobs(Protocol):
    """Content too large for Redis, on the coordinator's disk, named by its SHA-256."""

    def put(self, content: bytes) -> str: ...

    def get(self, name: str) -> bytes: ...


class TaskContext(Protocol):
    """`cache` outlives the job. `scratch` is the job's on this machine.

    When the job ends, each process whose id is in a file `scratch/*.pid` gets SIGTERM, and the
    folder goes.
    """

    job: str
    key: str
    attempt: int
    redis: "Redis"
    blobs: Blobs
    shelf: Shelf
    cache: Path
    scratch: Path

    def repository(self, name: str, wanted: Sequence[str]) -> Repository:
        """This machine's bare copy of a mirror, with the trees or commits `wanted`."""
        ...

    def upload(self, name: str, source: Repository, roots: Sequence[str]) -> None:
        """Send trees or commits to the coordinator's mirror."""
        ...

    def sandbox(self, name: SandboxName | None = None) -> Sandbox: ...

    def workspace(self, case: Case) -> Workspace: ...

    def log(self, text: str) -> None:
        """Append to this task's log, which callers can follow."""
        ...


class EffectContext(Protocol):
    """`home` is the coordinator's own folder."""

    job: str
    key: str
    redis: "Redis"
    blobs: Blobs
    home: Path

    def mirror(self, name: str) -> Repository: ...


@dataclass(frozen=True)
class Handler:
    """A named task or effect: `run(context, arguments)` returns a small record.

    Each module of `tasks/` lists its own in `TASKS`, and of `swarm_service/effects/` in `EFFECTS`.
    """

    name: str
    arguments: type[BaseModel]
    run: Callable[[Any, Any], BaseModel]
