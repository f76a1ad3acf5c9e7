"""Have an agent write a patch, attack it, and merge what survives."""

import math
from typing import Any

import click

from swarm_service.cli.following import conclude, follow, into_option, remote_option, wait_option
from swarm_service.cli.options import json_option, python_option, repo_option, sandbox_option
from swarm_service.local import connect
from swarm_service.submitting.merging import run_order
from swarm_service.submitting.request import VerifyRequest
from verifiers.errors import BadInput

_FILE = click.Path(allow_dash=True, readable=False)
_POSITIVE = click.FloatRange(0, math.inf, min_open=True, max_open=True)
_LIMITS = ("rounds", "max_cost", "max_tokens", "agent_seconds")


@click.command()
@click.argument("goal", required=False)
@click.option("--goal-file", type=_FILE, metavar="FILE", help="The goal, from a file.")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    required=True,
    metavar="NAME[:MODEL]",
    help="A builder, from `swarm agents`. Repeat it for rivals.",
)
@click.option(
    "--reviewer",
    metavar="AGENT",
    help="Writes the acceptance test, and attacks each patch. "
    "Default: the last --agent writes the test.",
)
@click.option("--scout", metavar="AGENT", help="Investigates first, and changes nothing.")
@click.option(
    "--fail-to-pass", multiple=True, metavar="TEST", help="An existing acceptance test. Repeatable."
)
@repo_option
@into_option
@remote_option
@click.option("--no-merge", is_flag=True, help="Leave even an accepted patch on its own branch.")
@click.option("--rounds", type=click.IntRange(1, 100), metavar="N", help="Default: 3.")
@click.option("--max-cost", type=_POSITIVE, metavar="DOLLARS", help="Default: 20.")
@click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="Default: 20 million.")
@click.option(
    "--timeout",
    "agent_seconds",
    type=_POSITIVE,
    metavar="SECONDS",
    help="Of each agent's turn: 1800.",
)
@click.option("--scope", multiple=True, metavar="GLOB", help="Files that may change. Repeatable.")
@click.option(
    "--kind",
    type=click.Choice(["fix", "refactor"], case_sensitive=False),
    default="fix",
    help="A refactor needs no acceptance test, and must change no behavior.",
)
@click.option("--policy", type=_FILE, metavar="FILE", help="In place of the base's gates.yaml.")
@click.option("--test-args", default="", metavar="ARGS", help="Arguments for the test runner.")
@click.option("--budget", type=float, metavar="SECONDS", help="Time for each open search.")
@python_option
@sandbox_option
@wait_option
@json_option
def command(
    agents: tuple[str, ...],
    scout: str | None,
    into: str | None,
    remote: str | None,
    no_merge: bool,
    wait: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Have an agent write a patch for GOAL, attack it, and merge what survives.

    It starts from the last commit of --into, which is the current branch unless named.

    Exits 0 if merged, 1 if rejected, 3 for review or a goal that contradicts itself, 4 for error
    and 2 for a bad input.
    """
    limits = {name: value for name in _LIMITS if (value := given.pop(name)) is not None}
    request = VerifyRequest(**given)
    if not (request.goal or request.goal_file):
        raise BadInput("Give a GOAL, or --goal-file.")
    client = connect()
    roles = {"agents": agents, "scout": scout, "merge": not no_merge}
    job = client.post("/v1/runs", run_order(client, request, into, remote) | roles | limits)
    return conclude(client, follow(client, job["id"], quiet=as_json, wait=wait), as_json=as_json)
