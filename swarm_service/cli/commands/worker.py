"""Join a farm as a worker."""

import click

from swarm_service.cli.becoming import become


@click.command(help=f"{__doc__} It needs SWARM_URL, SWARM_TOKEN and SWARM_REDIS_URL.")
@click.option("--slots", type=click.IntRange(0), help="Tasks at a time, by default one per core.")
@click.option("--agent-slots", type=click.IntRange(0), help="Agent runs at a time, by default 4.")
@click.option("--name", help="What lists and Flower call it, by default the host's name.")
def command(slots: int | None, agent_slots: int | None, name: str | None) -> None:
    become("tasks.worker", slots=slots, agent_slots=agent_slots, worker_name=name)
