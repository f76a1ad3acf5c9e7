"""Run a finding's falsifier again, and say whether it sees the same."""

import json

import click

from swarm_service.cli import exits
from swarm_service.cli.options import json_option
from swarm_service.cli.rendering import echo, print_finding
from swarm_service.cli.text import printable
from swarm_service.cli.watching import watch
from swarm_service.local import connect
from swarm_service.submitting.verification import fetch_report


@click.command()
@click.argument("finding")
@click.option("--report", metavar="ID", help="Default: the newest report with this finding.")
@json_option
def command(finding: str, report: str | None, as_json: bool) -> int:
    """Run a finding's falsifier again, on the same patch with the same seed and no cache.

    Exits 1 if the finding is seen again, 0 if it is not, and 4 if it could not be checked.
    """
    client = connect()
    replay = client.post("/v1/replays", {"finding": finding.lower(), "report": report})
    watch(client, replay["job"], quiet=as_json)
    fresh = fetch_report(client, replay["job"])
    again = next((each for each in fresh["findings"] if each["id"] == replay["finding"]), None)
    failed = not again and fresh["verdict"] == "error"
    if as_json:
        outcome = {"seen_again": None if failed else bool(again), "finding": again}
        click.echo(json.dumps({"format": 1, **outcome, "of": replay["report"], "report": fresh}))
    elif again:
        echo(f"Finding {replay['finding']} of report {replay['report']} was seen again.\n")
        print_finding(again)
    elif failed:
        echo(f"Finding {replay['finding']} could not be replayed: {printable(fresh['reason'])}")
    else:
        echo(f"Finding {replay['finding']} was not seen again. Details: swarm show {fresh['id']}")
    return exits.ERROR if failed else int(bool(again))
