"""Mark a finding as wrong, so that it no longer stops that patch."""

import getpass
import json
from urllib.parse import quote

import click

from swarm_service.cli.options import json_option
from swarm_service.cli.text import one_line
from swarm_service.local import connect


@click.command()
@click.argument("report")
@click.argument("finding")
@click.option("--reason", required=True, metavar="TEXT", help="Why the finding is wrong.")
@json_option
def command(report: str, finding: str, reason: str, as_json: bool) -> None:
    """Mark FINDING of the verification REPORT as wrong. The start of each id is enough.

    From then on it is only a note on that patch, and the falsifier that made it loses its reward.
    """
    request = {"finding": finding, "reason": reason, "by": getpass.getuser()}
    stored = connect().post(f"/v1/reports/{quote(report, safe='')}/dismissals", request)
    if as_json:
        click.echo(json.dumps(stored))
        return
    click.echo(one_line(f"{stored['finding']} is dismissed by {stored['by']}: {stored['reason']}"))
    click.echo("Verify the patch again for a new verdict.")
