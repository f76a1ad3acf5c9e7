"""Show who owns which task and files, or claim work."""

from typing import Any

import click

from swarm_service.cli.options import json_option, repo_option
from swarm_service.cli.plan_text import board_lines
from swarm_service.cli.teamwork import show, with_team
from swarm_service.cli.text import one_line, printable
from swarm_service.submitting.request import VerifyRequest
from swarm_service.submitting.team import Team

files_option = click.option(
    "--files", multiple=True, metavar="GLOB", help="From the repository's top. Repeatable."
)
owner_option = click.option("--as", "owner", metavar="NAME", help="Default: git's user.name.")


@click.group(invoke_without_command=True)
@repo_option
@json_option
@click.pass_context
def command(context: click.Context, repo: str, as_json: bool) -> None:
    if name := context.invoked_subcommand:
        context.default_map = {name: {"repo": repo, "as_json": as_json}}
        return
    board = Team(VerifyRequest(repo=repo)).get()
    show(as_json, board, board_lines(board))


@command.command()
@click.argument("title")
@click.option("--agent", help="The agent that `task_run` starts on it.")
@click.option("--context", default="", metavar="TEXT", help="What its owner needs to know.")
@click.option("--criterion", "acceptance_criteria", multiple=True, help="A command, or prose.")
@files_option
@with_team
def add(team: Team, as_json: bool, **task: Any) -> None:
    """Put a task on the board."""
    added = team.post("tasks", body=task)
    show(as_json, added, [f"Added {added['id']}."])


@command.command()
@click.argument("work", required=False)
@files_option
@owner_option
@with_team
def claim(team: Team, owner: str | None, as_json: bool, **wanted: Any) -> None:
    """Claim a task, an item of a plan, or files. No wave touches what is claimed."""
    held = team.post("claims", body={**wanted, "owner": owner or team.person})
    show(as_json, held, [one_line(f"{held['owner']} has {held['id']}. {' '.join(held['files'])}")])


@command.command()
@click.argument("work")
@click.option("--done", is_flag=True, help="The task is finished.")
@click.option("--force", is_flag=True, help="Even if it is someone else's.")
@owner_option
@with_team
def release(team: Team, owner: str | None, as_json: bool, **given: Any) -> None:
    """Give up a claim."""
    released = team.post("releases", body={**given, "owner": owner or team.person})
    show(as_json, released, [one_line(f"Released {released['released']}.")])


@command.command()
@click.argument("worker")
@with_team
def diff(team: Team, worker: str, as_json: bool) -> None:
    """Print all that a worker has changed so far."""
    found = team.get("workers", worker, "diff")
    show(as_json, found, [printable(found["diff"]), *["(cut short)"] * found["truncated"]])
