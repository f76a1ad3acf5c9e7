"""Extras for an agent, such as an MCP server, made on the worker so that no secret is queued.

Each module here has a context manager `equip(context: TaskContext, data: Json) -> Equipment`,
which stays open while the agent runs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class McpServer:
    """A server on standard input and output, which the agent starts inside its sandbox."""

    name: str
    command: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Equipment:
    """`programs` are folders for the agent's PATH."""

    servers: Sequence[McpServer] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    programs: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
