"""The one document of the page. It holds no data, so it needs no token."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from swarm_service.formats.html import csp_hash, stylesheet, templates

_FOLDER = Path(__file__).with_name("templates")


@cache
def environment() -> jinja2.Environment:
    return templates(_FOLDER)


@cache
def shell() -> tuple[str, str]:
    """The document, and a content security policy that allows its own script and style alone."""
    style = stylesheet() + (_FOLDER / "page.css").read_text("utf-8")
    script = (_FOLDER / "page.js").read_text("utf-8")
    directives = (
        "default-src 'none'",
        f"script-src {csp_hash(script)}",
        f"style-src {csp_hash(style)}",
        "connect-src 'self'",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    )
    template = environment().get_template("shell.html")
    return template.render(style=Markup(style), script=Markup(script)), "; ".join(directives)
