"""The sandboxes that a repository's code runs in, and the choice among them."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache as memoise
from pathlib import Path
from typing import TYPE_CHECKING

from verifiers import conda
from verifiers.errors import CannotVerify
from verifiers.sandbox.base import Limits, Sandbox, Spec
from verifiers.sandbox.bubblewrap import Bubblewrap
from verifiers.sandbox.container import Container
from verifiers.sandbox.landlock import Landlock
from verifiers.sandbox.unconfined import Unconfined

if TYPE_CHECKING:
    from verifiers.case import SandboxName


def choose(name: "SandboxName | None", cache: Path) -> Sandbox:
    """The sandbox named, or else the best that works here, which is never `none`."""
    if name == "none":
        return Unconfined()
    reasons = []
    for candidate in [name] if name else _MAKERS:
        try:
            return _working(candidate, cache)
        except CannotVerify as error:
            reasons.append(f"{candidate}: {error}")
    raise CannotVerify(
        f"{f'The {name} sandbox does not work' if name else 'No sandbox works'} on this machine "
        f"({'; '.join(reasons)}). For code that you trust, `--sandbox none` runs without one."
    )


def available(cache: Path) -> "dict[SandboxName, str | None]":
    """Each sandbox but `none`, best first, with None if it works here and the reason if not."""
    reasons: dict[SandboxName, str | None] = {}
    for name in _MAKERS:
        # Trying it takes a second, and adds an image to the user's engine.
        if name == "container" and None in reasons.values() and "DOCKER_HOST" not in os.environ:
            reasons[name] = "it is tried only where no other works, or DOCKER_HOST is set"
            continue
        try:
            _working(name, cache)
            reasons[name] = None
        except CannotVerify as error:
            reasons[name] = str(error)
    return reasons


@memoise
def _working(name: "SandboxName", cache: Path) -> Sandbox:
    if sys.platform != "linux":
        raise CannotVerify("it needs Linux: run a worker there, and set SWARM_URL")
    return _MAKERS[name](cache)


def _tried(sandbox: Sandbox) -> Sandbox:
    with tempfile.TemporaryDirectory(prefix="swarm-") as folder:
        try:
            done = sandbox.run(Spec(command=["true"], tree=Path(folder), limits=Limits(seconds=60)))
        except OSError as error:
            raise CannotVerify(str(error)) from error
    if done.exit_code:
        raise CannotVerify(done.output.strip() or f"it ended with exit code {done.exit_code}")
    return sandbox


def _bubblewrap(cache: Path) -> Sandbox:
    if installed := shutil.which("bwrap"):
        try:
            return _tried(Bubblewrap(Path(installed)))
        except CannotVerify as error:
            if "Unknown option" not in str(error):  # Else it is older than 0.8.
                raise
    return _tried(Bubblewrap(conda.prefix("bubblewrap", cache) / "bin" / "bwrap"))


def _container(cache: Path) -> Sandbox:
    if not (program := shutil.which("docker")):
        raise CannotVerify("docker is not on PATH")
    return _tried(Container(Path(program)))


_MAKERS: "dict[SandboxName, Callable[[Path], Sandbox]]" = {
    "bubblewrap": _bubblewrap,
    "landlock": lambda _: _tried(Landlock()),
    "container": _container,
}
