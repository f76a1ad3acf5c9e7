"""What a coding agent's hooks call. `swarm init --claude` sets it up."""

import json
import sys
from dataclasses import replace

import click

from swarm_service.cli.options import verify_options
from swarm_service.cli.rendering import report_text
from swarm_service.cli.watching import watch
from swarm_service.home import swarm_home
from swarm_service.local import connect
from swarm_service.setup.stop_hook import answer
from swarm_service.submitting.prepare import EmptyPatch, prepare
from swarm_service.submitting.request import VerifyRequest
from swarm_service.submitting.verification import fetch_report
from verifiers.errors import SwarmError


class _Hooks(click.Group):
    """Claude Code takes exit code 2 as an order to go on, so a failure is only told to the user."""

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except (click.UsageError, SwarmError, ValueError, TypeError) as error:
            cause = error.format_message() if isinstance(error, click.UsageError) else error
            click.echo(json.dumps({"systemMessage": f"Swarm could not verify the work: {cause}"}))


@click.group(cls=_Hooks)
def command() -> None:
    pass


@command.command("claude-stop")
@verify_options
@click.option(
    "--rounds",
    type=click.IntRange(0),
    default=3,
    show_default=True,
    help="How often Claude is sent back to work in one turn.",
)
def claude_stop(request: VerifyRequest, rounds: int) -> None:
    """Verify the current work, and hand the findings to Claude Code.

    Reads the Stop event on standard input.
    """
    event = dict(json.load(sys.stdin.buffer))
    if request.repo == ".":
        request = replace(request, repo=str(event.get("cwd") or "."))
    client = connect()
    try:
        job = client.verify(prepare(client, request))
    except EmptyPatch:
        click.echo("{}")
        return
    watch(client, job["id"], quiet=True, owned=not job["reused"])
    report = fetch_report(client, job["id"])
    text = click.unstyle(report_text(report))
    click.echo(json.dumps(answer(swarm_home(), event, report, text, rounds)))
