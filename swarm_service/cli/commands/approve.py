"""Let a merge whose verdict was `review` go ahead, in your name."""

import click

from swarm_service.cli.following import conclude, follow
from swarm_service.cli.options import json_option
from swarm_service.cli.text import one_line
from swarm_service.client import Client
from swarm_service.local import connect
from swarm_service.submitting.merging import person
from verifiers.errors import BadInput


@click.command()
@click.argument("job", metavar="ID", required=False)
@click.option("--reason", default="", help="Why, for the attestation.")
@json_option
def command(job: str | None, reason: str, as_json: bool) -> int:
    """Let a merge whose verdict was `review` go ahead, in your name.

    ID is the merge, its run or its report. If the branch has moved since, the new result is
    verified, and anything new in it needs another approval.
    """
    client = connect()
    merge = _waiting_merge(client, job)
    seen = len(client.get(f"/v1/jobs/{merge}/events")["events"])
    client.signal(merge, "approve", {"by": person("."), "reason": reason})
    return conclude(client, follow(client, merge, quiet=as_json, start=seen), as_json=as_json)


def _waiting_merge(client: Client, named: str | None) -> str:
    job = client.job(named)["id"] if named else None
    waiting = [
        merge
        for merge in client.jobs(kind="merge", status="running", limit=1000)
        if merge["summary"].get("outcome") == "review"
    ]
    for merge in waiting:
        if job and job in (merge["id"], merge["parent"], merge["summary"]["report"]):
            return merge["id"]
    listed = [f"\n  {merge['id']}  {one_line(merge['summary']['title'])}" for merge in waiting[:20]]
    problem = f"{job} is not waiting for approval." if job else "Name the merge to approve."
    raise BadInput(f"{problem} {'These are waiting:' + ''.join(listed) if listed else 'None is.'}")
