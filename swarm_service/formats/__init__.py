"""A report in the formats that other tools read. Each is a module with a function `render`."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from verifiers.report import Report

Format = Literal["markdown", "html", "sarif", "junit", "github"]

MEDIA_TYPES: dict[Format, str] = {
    "markdown": "text/markdown",
    "html": "text/html",
    "sarif": "application/sarif+json",
    "junit": "application/xml",
    "github": "text/plain",
}
FORMATS = tuple(MEDIA_TYPES)


def render(report: "Report", form: Format, diff: str = "") -> str:
    """`diff` is the patch as git prints it. Only `html` shows it."""
    module = import_module(f"{__name__}.{form}")
    text: str = module.render(report, diff) if form == "html" else module.render(report)
    return text
