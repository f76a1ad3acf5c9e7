"""Show what the swarm has learned about its falsifiers and about agents."""

import json

import click

from swarm_service.cli.options import json_option
from swarm_service.cli.table import echo_table
from swarm_service.cli.text import one_line
from swarm_service.local import connect


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Show what the swarm has learned. Counts halve in 90 days.

    For each kind of patch: the confirmed findings and CPU time of each type of search, the rate
    that the bandit expects of it, and its share of the extra members.
    """
    learned = connect().get("/v1/stats")
    if as_json:
        click.echo(json.dumps(learned))
        return
    arms = [
        (
            *(arm["context"], arm["falsifier"], f"{arm['findings']:.1f}"),
            *(f"{arm['cpu_seconds']:.0f}", f"{arm['findings_per_minute']:.2f}"),
            f"{arm['share']:.0%}",
        )
        for arm in learned["arms"]
    ]
    echo_table(("PATCHES", "FALSIFIER", "FINDINGS", "CPU SECONDS", "PER MINUTE", "SHARE"), *arms)
    agents = [
        (one_line(agent), f"{record['verified']:.1f}", f"{record['stopped']:.1f}")
        for agent, record in sorted(learned["agents"].items())
    ]
    if agents:
        click.echo()
        echo_table(("AGENT", "VERIFIED", "STOPPED"), *agents)
