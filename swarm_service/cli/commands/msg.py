"""Send and read the messages of workers and their chair."""

import click

from swarm_service.cli.teamwork import SECONDS, show, with_team
from swarm_service.cli.text import one_line, printable
from swarm_service.submitting.team import Team


@click.group()
def command() -> None:
    pass


@command.command()
@click.argument("body")
@click.option("--to", "to_worker", metavar="NAME", help="A worker, or `chair`.")
@click.option("--to-role", metavar="ROLE", help="All that run in a role, or `sibling`.")
@click.option("--kind", default="note", show_default=True)
@with_team
def send(team: Team, as_json: bool, **letter: str | None) -> None:
    """Send a message."""
    sent = team.post("messages", body=letter)
    lines = [one_line(f"{each['to']}: {each['status']}") for each in sent["delivery"]]
    show(as_json, sent, lines or ["Nobody runs in that role, so nobody got it."])


@command.command()
@click.option("--wait", type=SECONDS, default=0, metavar="SECONDS", help="Wait for the first.")
@click.option("--all", "history", is_flag=True, help="Those that were read before, too.")
@with_team
def read(team: Team, wait: float, history: bool, as_json: bool) -> None:
    """Print the unread messages."""
    inbox = team.messages(wait, history=history)
    lines = [printable(f"{m['sender']} ({m['kind']}): {m['body']}") for m in inbox["messages"]]
    show(as_json, inbox, lines or ["No message."])
