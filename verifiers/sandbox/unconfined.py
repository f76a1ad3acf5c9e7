"""`--sandbox none`: a cleared environment and the limits, with the whole machine in view."""

import json
import os
import sys
import tempfile
from pathlib import Path

from verifiers.cache import remove
from verifiers.sandbox.base import Confined, Limits, Sandbox, Spec
from verifiers.sandbox.watch import Watch

_SUPERVISOR = (
    f"import sys; sys.path.append({str(Path(__file__).resolve().parent)!r})\n"
    "from inside.supervisor import main; main(*map(int, sys.argv[1:]))"
)


class Unconfined(Sandbox):
    name = "none"

    def tree_path(self, tree: Path) -> Path:
        return tree

    def start(self, spec: Spec, *, stdin: int, stdout: int, stderr: int) -> Confined:
        watch = self.watch(spec.limits)

        def launch() -> Confined:
            watch.private = Path(tempfile.mkdtemp(prefix="swarm-"))
            lifeline, watch.lifeline = os.pipe()
            with tempfile.TemporaryFile("w+") as orders, open(lifeline, "rb"):
                json.dump(self.orders(spec, watch.private), orders)
                orders.seek(0)
                descriptors = (orders.fileno(), lifeline)
                command = [sys.executable, "-I", "-S", "-c", _SUPERVISOR, *map(str, descriptors)]
                return Confined(command, (stdin, stdout, stderr), pass_fds=descriptors, env={})

        return watch.start(launch)

    def watch(self, limits: Limits) -> "SupervisorWatch":
        return SupervisorWatch(limits)

    def orders(self, spec: Spec, private: Path) -> dict[str, object]:
        """What the supervisor is to do. `private` is an empty folder that goes when it ends."""
        home, temporary = private / "home", private / "tmp"
        home.mkdir()
        temporary.mkdir()
        return {
            "command": list(spec.command),
            "directory": str(spec.tree / spec.directory),
            "variables": spec.environment(home=home, temporary=temporary),
            "private": str(private),
            "worker": os.getpid(),
        }


class SupervisorWatch(Watch):
    private: Path
    lifeline: int

    def clean_up(self, process: Confined) -> None:
        os.close(self.lifeline)
        remove(self.private)
