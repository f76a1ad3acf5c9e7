"""Verify an honest fix, a broken one and a cheat, in a small sample repository."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from swarm_service import demo
from swarm_service.cli import exits
from swarm_service.cli.options import python_option, sandbox_option
from swarm_service.cli.rendering import echo, print_report, styled
from swarm_service.cli.watching import cancelling, watch
from swarm_service.local import connect
from swarm_service.submitting.prepare import prepare
from swarm_service.submitting.request import SandboxName, VerifyRequest
from swarm_service.submitting.verification import fetch_report
from verifiers.errors import BadInput


@click.command()
@click.option(
    "--keep",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Build the repository here, and leave it.",
)
@python_option
@sandbox_option
def command(keep: Path | None, python: str | None, sandbox: SandboxName | None) -> int:
    """Verify an honest fix, a broken one and a cheat. Exits 0 if each gets the right verdict."""
    if keep and (keep / "bills").exists():
        raise BadInput(f"{keep / 'bills'} already exists.")
    client = connect()
    echo(f"The goal: {demo.GOAL}")
    with ExitStack() as scope:
        root = demo.build(keep or Path(scope.enter_context(tempfile.TemporaryDirectory())))
        jobs = []
        for sample in demo.SAMPLES:
            request = VerifyRequest(
                rev=sample.name, repo=str(root), goal=demo.GOAL, python=python, sandbox=sandbox
            )
            jobs.append(client.verify(prepare(client, request))["id"])
            scope.enter_context(cancelling(client, jobs[-1]))
        verdicts = []
        for job in jobs:
            echo(f"\n{'-' * 80}")
            watch(client, job, owned=False)
            print_report(report := fetch_report(client, job))
            verdicts.append(report["verdict"])
    echo(f"\n{'-' * 80}")
    for sample, verdict in zip(demo.SAMPLES, verdicts, strict=True):
        remark = "as it should be" if verdict == sample.verdict else f"NOT {sample.verdict}"
        echo(f"{sample.description:<36} {styled(verdict)}, {remark}")
    if keep:
        echo(f"Try it yourself: swarm verify --repo {root} cheat")
    return 0 if verdicts == [sample.verdict for sample in demo.SAMPLES] else exits.ERROR
