"""Print an agent's output, following it while it works."""

import click

from swarm_service.cli.following import AgentLogs
from swarm_service.local import connect


@click.command()
@click.argument("job", metavar="ID")
def command(job: str) -> None:
    """Print an agent's output, following it while it works.

    ID is an agent's job, or a run, of whose agents those that have started are shown.
    """
    client = connect(reading=True)
    found, logs = client.job(job), AgentLogs(client)
    for agent in reversed(client.jobs(parent=found["id"], kind="agent", limit=1000)):
        summary = agent["summary"]
        logs.names[agent["id"]] = f"{summary.get('agent')} ({summary.get('role')}) | "
    logs.names = logs.names or {found["id"]: ""}
    while logs.names:
        client.wait_any(list(logs.names), 0.25)
        for line in logs.new_lines():
            click.echo(line)
