"""Watch the workers and their tasks in a browser."""

import os

import click

from swarm_service.cli.becoming import become
from swarm_service.home import swarm_home
from swarm_service.local.stack import Stack
from verifiers.errors import BadInput


@click.command()
@click.option("--listen", metavar="HOST:PORT", help="By default 127.0.0.1:5555.")
def command(listen: str | None) -> None:
    """Watch the workers and their tasks in a browser.

    With SWARM_REDIS_URL it shows that farm: log in with any name, and as password a token that may
    read. Otherwise it shows the local stack, and prints a password.
    """
    if os.environ.get("SWARM_REDIS_URL"):
        become("swarm_service.monitor", flower_listen=listen)
    if os.environ.get("SWARM_URL"):
        raise BadInput("Flower reads the farm's Redis: set SWARM_REDIS_URL.")
    stack = Stack(swarm_home(), os.environ)
    stack.ensure()
    password = os.urandom(12).hex()
    click.echo(f"Log in with any name, and the password {password}")
    become(
        "swarm_service.monitor",
        flower_listen=listen,
        token=password,
        redis_url=f"unix://:{stack.files.secret('redis-password')}@{stack.files.redis_socket}",
    )
