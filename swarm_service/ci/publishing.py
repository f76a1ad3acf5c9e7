"""Handing a report to the CI system."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from swarm_service.ci.annotations import on_lines_of
from swarm_service.client import Client
from swarm_service.formats import render
from swarm_service.submitting.checkout import Checkout
from verifiers.report import Report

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


def tell_github(stored: Mapping[str, Any], repo: str, shown: str | None) -> None:
    report = Report.model_validate(stored)
    if shown:
        report = on_lines_of(report, Checkout(repo), shown)
    click.echo(render(report, "github"), nl=False)
    _append("GITHUB_STEP_SUMMARY", render(report, "markdown"))
    _append("GITHUB_OUTPUT", f"verdict={report.verdict}\nid={report.id}\n")


def _append(variable: str, content: str) -> None:
    with open(os.environ.get(variable, os.devnull), "a", encoding="utf-8") as file:
        file.write(content)
