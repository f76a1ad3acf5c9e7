"""What every sandbox offers."""

import os
import selectors
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from verifiers.sandbox.watch import Confined, Limits

__all__ = ["SYSTEM_PATH", "Completed", "Confined", "Limits", "Sandbox", "Spec"]

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"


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
    limits: Limits = field(default_factory=Limits)

    def environment(self, *, home: Path, temporary: Path) -> dict[str, str]:
        return {
            "PATH": SYSTEM_PATH,
            "HOME": str(home),
            "TMPDIR": str(temporary),
            "USER": "swarm",
            "LOGNAME": "swarm",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "PYTHONHASHSEED": "0",
            **self.variables,
        }


@dataclass(frozen=True, kw_only=True)
class Completed:
    """`output` is both streams, cut to the limit. `exceeded` names a limit that it hit:

    `time`, `memory`, `processes` or `output`.
    """

    exit_code: int
    output: str
    exceeded: str | None = None


class Sandbox(ABC):
    name: str
    # Whether a command without `network` has the ports of its loopback to itself.
    has_own_loopback = False

    @abstractmethod
    def tree_path(self, tree: Path) -> Path:
        """Where code inside sees the folder `tree`."""

    @abstractmethod
    def start(self, spec: Spec, *, stdin: int, stdout: int, stderr: int) -> Confined:
        """Start the command on three file descriptors, and hold it to its limits but output.

        SIGTERM to the process, from anywhere, ends all that runs inside. So does our own death.
        """

    def run(self, spec: Spec, stdin: bytes = b"") -> Completed:
        """Run the command to its end. Nothing of it is left running, even after `Cancelled`."""
        reader, writer = os.pipe()
        with open(reader, "rb", buffering=0), open(writer, "wb", buffering=0) as sink:
            with tempfile.TemporaryFile() as source:
                source.write(stdin)
                source.seek(0)
                process = self.start(spec, stdin=source.fileno(), stdout=writer, stderr=writer)
            try:
                sink.close()
                output, flooded = _collect(reader, process, spec.limits.output_bytes)
                if not flooded:
                    process.finished.wait()
            finally:
                process.end()
        return Completed(
            exit_code=process.wait(),
            output=output.decode(errors="replace"),
            exceeded="output" if flooded else process.exceeded,
        )


def _collect(reader: int, process: Confined, limit: int) -> tuple[bytes, bool]:
    output = bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(reader, selectors.EVENT_READ)
        while len(output) <= limit:
            finished = process.finished.is_set()
            if selector.select(0 if finished else 1):
                if not (chunk := os.read(reader, 1 << 16)):
                    break
                output += chunk
            elif finished:
                break
    return bytes(output[:limit]), len(output) > limit
