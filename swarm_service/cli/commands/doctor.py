"""Check that a patch can be verified here, and say what is missing."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from swarm_service.cli import exits
from swarm_service.cli.options import json_option, repo_option
from swarm_service.cli.rendering import echo, styled
from swarm_service.cli.text import printable
from swarm_service.setup.checks import run_checks


@click.command()
@repo_option
@json_option
def command(repo: str, as_json: bool) -> int:
    checks = []
    for check in run_checks(Path(repo)):
        checks.append(check)
        if not as_json:
            status = styled("pass", "ok  ") if check.ok else styled("fail")
            echo(f"{status}  {check.name:<11}  {printable(check.detail)}")
    healthy = all(check.ok for check in checks)
    if as_json:
        click.echo(json.dumps({"format": 1, "ok": healthy, "checks": list(map(asdict, checks))}))
    return 0 if healthy else exits.ERROR
