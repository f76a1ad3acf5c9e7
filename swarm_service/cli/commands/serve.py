"""Run a farm's coordinator."""

import click

from swarm_service.cli.becoming import become


@click.command(help=__doc__)
@click.option("--listen", metavar="HOST:PORT", help="SWARM_LISTEN, by default 127.0.0.1:8470.")
def command(listen: str | None) -> None:
    become("swarm_service.serve", listen=listen)
