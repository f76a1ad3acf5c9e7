"""What the `swarm` command does without a stack."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from swarm_service.cli.main import swarm as group
from tests.support.stack import SWARM

MANUAL = Path(__file__).parents[3] / "docs/commands.md"
HEAVY = {"celery", "fastapi", "pydantic", "psutil", "redis", "rich", "yaml"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *SWARM[1:], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


def test_help_and_verify_start_without_the_large_libraries():
    assert not imported_by("--help") & {*HEAVY, "swarm_service.client"}
    loaded = imported_by("verify", "--help")
    assert "swarm_service.client" in loaded
    assert not loaded & HEAVY


def test_every_command_loads_and_has_a_summary(swarm):
    listing = swarm("--help").out
    context = click.Context(group)
    for name in group.list_commands(context):
        assert group.get_command(context, name).help
        assert re.search(rf"^  {name} +\S", listing, re.MULTILINE)


def test_the_manual_names_every_option_of_verify():
    options = group.get_command(click.Context(group), "verify").params
    manual = MANUAL.read_text()
    assert [each.opts[0] for each in options[1:] if f"`{each.opts[0]}" not in manual] == []


def test_an_unknown_command_is_a_wrong_call(swarm):
    result = swarm("verfy")
    assert result.code == 2
    assert "verfy" in result.err


@pytest.mark.parametrize(
    ("words", "offered"),
    [("ver", "verify"), ("verify --fail", "--fail-to-pass"), ("verify --kind r", "refactor")],
)
def test_bash_completes_commands_options_and_choices(words, offered):
    script = f"""
        eval "$(swarm completion bash)"
        COMP_WORDS=(swarm {words}); COMP_CWORD={len(words.split())}
        _swarm_completion swarm; echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.stdout.split() == [offered], done.stderr
