"""List verifications and other jobs, newest first."""

import json
import time
from typing import get_args

import click

from swarm_service.cli.options import json_option
from swarm_service.cli.rendering import echo, styled
from swarm_service.cli.text import clipped, one_line
from swarm_service.client import Job
from swarm_service.client.shapes import Status
from swarm_service.local import connect
from swarm_service.submitting.checkout import Checkout

_TITLE_WIDTH = 70


@click.command()
@click.option("--repo", type=click.Path(), metavar="DIR", help="Only this repository's.")
@click.option("--kind", help="Such as verification, merge, run or plan.")
@click.option("--status", type=click.Choice(get_args(Status), case_sensitive=False))
@click.option("--parent", metavar="ID", help="Only those that this job started.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@json_option
def command(
    repo: str | None,
    kind: str | None,
    status: str | None,
    parent: str | None,
    limit: int,
    as_json: bool,
) -> None:
    client = connect(reading=True)
    jobs = client.jobs(
        kind=kind,
        repository=Checkout(repo).name if repo else None,
        status=status,
        parent=client.job(parent)["id"] if parent else None,
        limit=limit,
    )
    if as_json:
        click.echo(json.dumps({"format": 1, "jobs": jobs}))
        return
    if not jobs:
        click.echo("No jobs.")
        return
    rows = [("ID", "KIND", "OUTCOME", "AGE", "REPOSITORY", "TITLE"), *map(_row, jobs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        cells[2] = styled(row[2], cells[2])
        echo("  ".join(cells).rstrip())


def _row(job: Job) -> tuple[str, ...]:
    summary = job["summary"]
    outcome = job["result"].get("outcome") or summary.get("verdict") or "done"
    title = one_line(str(summary.get("title", "")))
    return (
        job["id"],
        job["kind"],
        one_line(str(outcome)) if job["status"] == "done" else job["status"],
        _age(time.time() - job["created"]),
        one_line(job["repository"]),
        clipped(title, _TITLE_WIDTH),
    )


def _age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
