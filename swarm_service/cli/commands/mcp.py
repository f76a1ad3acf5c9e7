"""Serve Swarm's tools to a coding agent, by MCP on standard input and output."""

from typing import Any

import click

from swarm_service.cli.options import python_option, repo_option, sandbox_option
from swarm_service.submitting.request import VerifyRequest


@click.command()
@repo_option
@python_option
@sandbox_option
@click.option("--budget", type=float, metavar="SECONDS", help="Time for each open search.")
@click.option("--test-args", default="", metavar="ARGS", help="Arguments for the test runner.")
def command(**options: Any) -> None:
    from swarm_service.mcp.server import serve

    serve(VerifyRequest(**options))
