"""Scripted agents: shell scripts with the prompt in `$prompt`, and their role in `$SWARM_ROLE`."""

import json
import shlex
from pathlib import Path

import pytest

from swarm_service.agents.presets import FILE_NAME
from verifiers.falsifiers import catalog

# The environment in which pytest is installed. The fixture `python` has one that starts faster.
PYTHON = ("--python", str(Path(pytest.__file__).parents[4] / "bin/python"))


def quick_policy(keep=None):
    """A gates.yaml that leaves only the two hard gates, for tests of what surrounds them."""
    off = {name: "off" for name, kind in catalog().items() if kind.stage != "gate"}
    del off["reviewer"]
    off.pop(keep, None)
    return {".swarm/gates.yaml": json.dumps({"verification": {"falsifiers": off}})}


def writing(files):
    """Shell commands that write `files`."""
    return "".join(
        f"mkdir -p {Path(path).parent}; printf %s {shlex.quote(text)} > {path}\n"
        for path, text in files.items()
    )


def add_agent(home, name, script, **preset):
    """Add a preset to the agents.yaml of the stack or the worker whose SWARM_HOME is `home`."""
    file = Path(home) / FILE_NAME
    presets = json.loads(file.read_text())["agents"]["presets"] if file.exists() else {}
    presets[name] = {"command": ["sh", "-c", f"prompt=$(cat)\n{script}"], **preset}
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"agents": {"presets": presets}}))
    return name
