"""Verify the pull request, merge group or push that started this job."""

import os
from contextlib import nullcontext
from pathlib import Path

import click

from swarm_service.ci.occasions import is_github, occasion
from swarm_service.ci.publishing import tell_github, workflow_commands_off, write_reports
from swarm_service.cli import exits
from swarm_service.cli.options import advisory_option, line_options
from swarm_service.cli.rendering import print_report
from swarm_service.cli.watching import watch
from swarm_service.local import connect
from swarm_service.submitting.prepare import EmptyPatch, prepare
from swarm_service.submitting.request import VerifyRequest
from swarm_service.submitting.verification import fetch_report


@click.command()
@line_options
@advisory_option
@click.option(
    "--reports",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the report there as swarm.json, .md, .html, .sarif and .xml.",
)
def command(request: VerifyRequest, advisory: bool, reports: Path | None) -> int:
    """Verify the pull request, merge group or push that started this job.

    The patch, its base and its goal come from the variables of GitHub Actions, GitLab CI or
    pre-commit's pre-push stage. On GitHub it also annotates the diff and writes the job's summary.
    It exits as `verify` does, and with 0 if nothing has changed.
    """
    change, on_github = occasion(os.environ), is_github(os.environ)
    with workflow_commands_off() if on_github else nullcontext():
        client = connect()
        try:
            submission = prepare(client, change.applied_to(request))
        except EmptyPatch as nothing:
            click.echo(nothing)
            return 0
        submission["title"] = change.title or submission["title"]
        job = client.verify(submission, series=change.series_of(request))
        watch(client, job["id"], quiet=on_github, owned=not job["reused"])
        report = fetch_report(client, job["id"])
        print_report(report)
    if reports:
        write_reports(client, job["id"], reports)
    if on_github:
        tell_github(report, request.repo, change.shown)
    return exits.for_verdict(report["verdict"], advisory=advisory)
