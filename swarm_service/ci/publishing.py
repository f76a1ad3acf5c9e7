"""Handing a report to the CI system."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from swarm_service.client import Client
from swarm_service.submitting.verification import Report

_FILES = {
    "swarm.json": "",
    "swarm.md": "/markdown",
    "swarm.html": "/html",
    "swarm.sarif": "/sarif",
    "swarm.xml": "/junit",
}


def write_reports(client: Client, job: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, form in _FILES.items():
        # The patch may have put a link there.
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_bytes(client.send("GET", f"/v1/reports/{job}{form}"))


@contextmanager
def workflow_commands_off() -> Iterator[None]:
    """GitHub obeys commands in a step's output, which here quotes the patch.

    After an error they stay off, since its message is still to be printed.
    """
    word = secrets.token_hex(16)
    click.echo(f"::stop-commands::{word}")
    yield
    click.echo(f"::{word}::")


def tell_github(client: Client, report: Report) -> None:
    path = f"/v1/reports/{report['id']}"
    click.echo(client.send("GET", f"{path}/github"), nl=False)
    _append("GITHUB_STEP_SUMMARY", client.send("GET", f"{path}/markdown"))
    _append("GITHUB_OUTPUT", f"verdict={report['verdict']}\nid={report['id']}\n".encode())


def _append(variable: str, content: bytes) -> None:
    with open(os.environ.get(variable, os.devnull), "ab") as file:
        file.write(content)
