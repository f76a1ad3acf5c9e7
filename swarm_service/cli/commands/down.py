"""Stop the local stack. Unfinished work resumes when it next starts."""

import os

import click

from swarm_service.home import swarm_home
from swarm_service.local.stack import Stack


@click.command()
def command() -> None:
    was_running = Stack(swarm_home(), os.environ).stop()
    click.echo("Stopped the local stack." if was_running else "The local stack is not running.")
