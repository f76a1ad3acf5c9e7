"""What every sandbox offers."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Limits:
    seconds: float = 3600
    memory_mb: int = 4096
    processes: int = 1024
    output_bytes: int = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Spec:
    """One command. It sees the system's programs, its `tree`, the paths named, and no more.

    `tree` is writable and shows at `Sandbox.tree_path(tree)`. The command starts in its
    `directory`. `readable` and `writable` paths keep their names. The home and the temporary
    folder are private and empty, and the only variables are `variables`, over fixed defaults for
    the path, locale, time zone and hash seed. Without `network` there is loopback only.
    """

    command: Sequence[str]
    tree: Path
    directory: str = ""
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    limits: Limits = Limits()


@dataclass(frozen=True, kw_only=True)
class Completed:
    """`output` is both streams, cut to the limit. `exceeded` names the limit that ended it."""

    exit_code: int
    output: str
    exceeded: str | None = None


class Sandbox(ABC):
    name: str

    @abstractmethod
    def tree_path(self, tree: Path) -> Path:
        """Where code inside sees the folder `tree`."""

    @abstractmethod
    def start(self, spec: Spec, *, stdin: int, stdout: int, stderr: int) -> subprocess.Popen[bytes]:
        """Start the command on three file descriptors, and hold it to its limits but output.

        SIGTERM to the process, from anywhere, ends all that runs inside. So does our own death.
        """

    def run(self, spec: Spec, stdin: bytes = b"") -> Completed:
        """Run the command to its end. Nothing of it is left running, even after `Cancelled`."""
        raise NotImplementedError
