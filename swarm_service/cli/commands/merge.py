"""Verify a patch as it would merge, then merge and attest it."""

import click

from swarm_service.cli.following import conclude, follow, into_option, remote_option, wait_option
from swarm_service.cli.options import advisory_option, json_option, verify_options
from swarm_service.local import connect
from swarm_service.submitting.merging import merge_order
from swarm_service.submitting.request import VerifyRequest


@click.command()
@verify_options
@into_option
@remote_option
@click.option("--squash", is_flag=True, help="Land as one plain commit, not a merge commit.")
@click.option("--message", "-m", default="", help="The commit's message.")
@wait_option
@advisory_option
@json_option
def command(
    request: VerifyRequest,
    into: str | None,
    remote: str | None,
    squash: bool,
    message: str,
    wait: bool,
    advisory: bool,
    as_json: bool,
) -> int:
    """Verify a patch as it would merge, then merge and attest it.

    The patch is REV, the diff --patch, or else the current branch's commits. It joins the queue of
    --into, which is the default branch unless named.

    Exits 0 if merged, 1 if rejected or in conflict, 3 for review, 4 for error, 2 for a bad input.
    """
    client = connect()
    order = merge_order(client, request, into, remote) | {"squash": squash, "message": message}
    job = client.post("/v1/merges", order)
    result = follow(client, job["id"], quiet=as_json, wait=wait)
    return conclude(client, result, as_json=as_json, advisory=advisory)
