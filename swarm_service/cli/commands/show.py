"""Print a stored report."""

import json
from urllib.parse import quote

import click

from swarm_service.cli.rendering import print_report
from swarm_service.cli.watching import watch
from swarm_service.client import Client
from swarm_service.formats import FORMATS
from swarm_service.local import connect
from swarm_service.submitting.verification import fetch_report
from verifiers.errors import BadInput

_FORMATS = ("text", "json", *FORMATS)


@click.command()
@click.argument("job", metavar="[ID]", required=False)
@click.option("--format", "form", type=click.Choice(_FORMATS, case_sensitive=False), default="text")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
def command(job: str | None, form: str, as_json: bool) -> None:
    """Print a stored report, with all its evidence.

    ID is a verification, or a merge that one decided. The start of an id will do, and the default
    is the newest verification. One that still runs is waited for.
    """
    client = connect(reading=True)
    form = "json" if as_json else form
    verification = _verification(client, job)
    watch(client, verification, quiet=form != "text", owned=False)
    if form == "text":
        print_report(fetch_report(client, verification), full=True)
    elif form == "json":
        click.echo(json.dumps(fetch_report(client, verification)))
    else:
        click.echo(client.send("GET", f"/v1/reports/{quote(verification)}/{form}"), nl=False)


def _verification(client: Client, named: str | None) -> str:
    if named is None:
        if newest := client.jobs(kind="verification", limit=1):
            return newest[0]["id"]
        raise BadInput("Nothing has been verified yet.")
    job = client.job(named.lower())
    if job["kind"] == "verification":
        return job["id"]
    if isinstance(report := job["result"].get("report") or job["summary"].get("report"), str):
        return report
    raise BadInput(
        f"{job['id']} is a job of the kind {job['kind']}, with no report of its own. "
        f"`swarm list --parent {job['id']}` lists its verifications."
    )
