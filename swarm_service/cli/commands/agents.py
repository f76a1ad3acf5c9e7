"""List the agents, and what each lacks to run on this machine."""

import json

import click

from swarm_service.agents.launch import readiness
from swarm_service.cli.options import json_option
from swarm_service.cli.text import one_line
from swarm_service.home import swarm_home


@click.command()
@json_option
def command(as_json: bool) -> None:
    lacks = readiness(swarm_home())
    if as_json:
        agents = [{"name": name, "problem": lack or None} for name, lack in lacks.items()]
        click.echo(json.dumps({"format": 1, "agents": agents}))
        return
    width = max(map(len, lacks))
    for name, lack in lacks.items():
        click.echo(f"{name:<{width}}  {one_line(lack) or 'ready'}")
