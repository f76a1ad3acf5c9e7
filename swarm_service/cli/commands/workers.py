"""List the workers, with their load and what each can take."""

import json

import click

from swarm_service.cli.options import json_option
from swarm_service.cli.table import echo_table
from swarm_service.cli.text import one_line
from swarm_service.client import Worker
from swarm_service.local import connect


@click.command()
@json_option
def command(as_json: bool) -> None:
    workers = sorted(connect(reading=True).workers(), key=lambda worker: worker["name"])
    if as_json:
        click.echo(json.dumps({"format": 1, "workers": workers}))
    elif workers:
        echo_table(("NAME", "TASKS", "AGENTS", "STATE", "OFFERS"), *map(_row, workers))
    else:
        click.echo("No worker is connected.")


def _row(worker: Worker) -> list[str]:
    busy, slots = worker["busy"], worker["slots"]
    loads = [f"{busy.get(queue, 0)}/{slots.get(queue, 0)}" for queue in ("verify", "agents")]
    state = worker["refusal"] or ("draining" if worker["draining"] else "ready")
    return list(map(one_line, (worker["name"], *loads, state, " ".join(worker["offers"]))))
