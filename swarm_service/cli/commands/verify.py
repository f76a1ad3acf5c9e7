"""Try to prove a patch wrong."""

import json

import click

from swarm_service.cli import exits
from swarm_service.cli.options import advisory_option, json_option, verify_options
from swarm_service.cli.rendering import print_report
from swarm_service.cli.watching import watch
from swarm_service.local import connect
from swarm_service.submitting.prepare import prepare
from swarm_service.submitting.request import VerifyRequest
from swarm_service.submitting.verification import fetch_report


@click.command()
@verify_options
@click.option(
    "--series",
    metavar="NAME",
    help="Cancel the last verification of this name, such as a pull request's.",
)
@advisory_option
@json_option
def command(request: VerifyRequest, series: str | None, advisory: bool, as_json: bool) -> int:
    """Try to prove a patch wrong.

    The patch is REV, a branch or a commit, or the diff --patch. With neither, it is the current
    branch and its uncommitted work, against the merge base with the default branch.

    Exits 0 for accept, 1 for reject, 3 for review, 4 for error and 2 for a bad input.
    """
    client = connect()
    job = client.verify(prepare(client, request), series=series)
    watch(client, job["id"], quiet=as_json, owned=not job["reused"])
    report = fetch_report(client, job["id"])
    if as_json:
        click.echo(json.dumps(report))
    else:
        print_report(report)
    return exits.for_verdict(report["verdict"], advisory=advisory)
