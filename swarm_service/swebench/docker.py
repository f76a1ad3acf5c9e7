"""Running a prediction in its instance's official image."""

import shutil
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from swarm_service.swebench.installers import SetupFailed
from swarm_service.swebench.instances import Instance
from swarm_service.swebench.records import Conditions
from swarm_service.swebench.scripts import APPLY_SCRIPT
from verifiers.errors import CannotVerify
from verifiers.sandbox.base import Completed

_SPARE_SECONDS = 600
_PULL_SECONDS = 3600


@dataclass(frozen=True)
class Container:
    name: str
    timeout: int

    def apply(self, patch: str) -> Completed:
        return self._exec(APPLY_SCRIPT, patch)

    def test(self, script: str) -> Completed:
        return self._exec('script=$(mktemp) && cat > "$script" && exec bash "$script"', script)

    def _exec(self, script: str, stdin: str) -> Completed:
        # Merged inside, since Docker does not keep the order between two streams.
        shell = ("/bin/bash", "-c", f"exec 2>&1\n{script}")
        return _docker(
            "exec", "-i", "-w", "/testbed", self.name, *shell, stdin=stdin, seconds=self.timeout
        )


def image_of(instance: Instance) -> str:
    name = instance.instance_id.lower().replace("__", "_1776_")
    return instance.image or f"swebench/sweb.eval.x86_64.{name}:latest"


@contextmanager
def container(instance: Instance, conditions: Conditions) -> Iterator[Container]:
    if shutil.which("docker") is None:
        raise CannotVerify("--sandbox docker needs the program docker on the worker.")
    name = f"swarm-swebench-{uuid.uuid4().hex}"
    options = ["--detach", "--rm", "--name", name, "--user", "root"]
    options += [] if conditions.network else ["--network", "none"]
    # It ends by itself, should this worker die.
    life = ("sleep", str(conditions.timeout + _SPARE_SECONDS))
    try:
        started = _docker("run", *options, "--", image_of(instance), *life, seconds=_PULL_SECONDS)
        if started.exit_code:
            raise SetupFailed(f"Starting {image_of(instance)}", started)
        yield Container(name, conditions.timeout)
    finally:
        _docker("rm", "--force", name, seconds=_SPARE_SECONDS)


def _docker(*arguments: str, stdin: str = "", seconds: float) -> Completed:
    try:
        done = subprocess.run(
            ["docker", *arguments],
            input=stdin.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        output = (error.output or b"").decode(errors="replace")
        return Completed(exit_code=-1, output=output, exceeded="time")
    return Completed(exit_code=done.returncode, output=done.stdout.decode(errors="replace"))
