"""Cancel jobs, and all the work that they started."""

import click

from swarm_service.local import connect


@click.command()
@click.argument("jobs", metavar="ID...", nargs=-1, required=True)
def command(jobs: tuple[str, ...]) -> None:
    client = connect(reading=True)
    for job in [client.job(named.lower()) for named in jobs]:
        if job["ended"] is None and client.cancel(job["id"])["status"] == "cancelled":
            click.echo(f"Cancelled {job['id']}.")
        else:
            click.echo(f"{job['id']} had already ended.")
