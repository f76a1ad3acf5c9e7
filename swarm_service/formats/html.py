"""A report as one HTML file, which runs no script and loads nothing."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from swarm_service.cli.text import printable
from swarm_service.formats import wording
from swarm_service.formats.diff import annotate
from swarm_service.formats.timeline import lay_out
from verifiers.report import Report
from verifiers.wording import counted

TEMPLATES = Path(__file__).with_name("templates")


def _visible(value: object) -> object:
    return printable(value) if type(value) is str else value


def templates(*more: Path) -> jinja2.Environment:
    """Every value is escaped, and characters that would hide or reorder text are spelled out."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*more, TEMPLATES]),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(wording=wording, counted=counted)
    return environment


@cache
def stylesheet() -> str:
    return "".join((TEMPLATES / name).read_text("utf-8") for name in ("base.css", "report.css"))


def csp_hash(content: str) -> str:
    """How a content security policy names one inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def report_view(report: Report, diff: str) -> dict[str, Any]:
    """What the template `report.html` shows."""
    return {"report": report, "diff": annotate(diff, report.findings), "timeline": lay_out(report)}


@cache
def _page() -> jinja2.Template:
    return templates().get_template("standalone.html")


def render(report: Report, diff: str) -> str:
    style, style_hash = Markup(stylesheet()), Markup(csp_hash(stylesheet()))
    return _page().render(report_view(report, diff), style=style, style_hash=style_hash) + "\n"
