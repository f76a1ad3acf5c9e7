"""The options that `verify` shares with other commands."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from swarm_service.submitting.request import VerifyRequest

_FILE = click.Path(allow_dash=True, readable=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
advisory_option = click.option("--advisory", is_flag=True, help="Exit 0 on reject and review too.")
repo_option = click.option(
    "--repo", default=".", metavar="DIR", type=click.Path(), help="The repository. Default: here."
)

_VERIFY_OPTIONS = (
    click.argument("rev", required=False),
    repo_option,
    click.option("--base", metavar="REV", help="What the patch is compared with."),
    click.option("--patch", type=_FILE, metavar="FILE|-", help="A diff, on HEAD or on --base."),
    click.option("--goal", metavar="TEXT", help="What the patch is meant to do."),
    click.option("--goal-file", type=_FILE, metavar="FILE", help="The goal, from a file."),
    click.option(
        "--fail-to-pass",
        multiple=True,
        metavar="TEST",
        help="A test that must fail on the base and pass on the patch. Repeatable. "
        "Default: the patch's new and edited tests.",
    ),
    click.option("--reference", type=_FILE, metavar="FILE", help="A diff known to be right."),
    click.option(
        "--rival",
        multiple=True,
        type=_FILE,
        metavar="FILE",
        help="Another attempt at the same goal. Repeatable.",
    ),
    click.option(
        "--tests", type=_FILE, metavar="FILE", help="A diff of trusted tests, laid over both sides."
    ),
    click.option(
        "--scope",
        multiple=True,
        metavar="GLOB",
        help="Files that the patch may change. Repeatable.",
    ),
    click.option(
        "--kind",
        type=click.Choice(["fix", "refactor"], case_sensitive=False),
        default="fix",
        help="A refactor needs no new test, and must change no behavior.",
    ),
    click.option(
        "--policy", type=_FILE, metavar="FILE", help="Use this in place of the base's gates.yaml."
    ),
    click.option(
        "--python",
        type=click.Path(),
        metavar="PATH",
        help="An existing environment, left unchanged. Default: build one.",
    ),
    click.option("--test-args", default="", metavar="ARGS", help="Arguments for the test runner."),
    click.option(
        "--only", multiple=True, metavar="FALSIFIER", help="Run only this falsifier. Repeatable."
    ),
    click.option("--budget", type=float, metavar="SECONDS", help="Time for the open search."),
    click.option("--seed", type=int, metavar="N", help="Default: derived from the patch."),
    click.option(
        "--no-cache", is_flag=True, help="Reuse no earlier run, counterexample or learning."
    ),
    click.option(
        "--sandbox",
        type=click.Choice(["bubblewrap", "landlock", "container", "none"], case_sensitive=False),
        help="Default: the first of these that works, but never none.",
    ),
    click.option("--all-findings", is_flag=True, help="Keep searching after a certain reject."),
    click.option(
        "--reviewer", metavar="AGENT", help="An agent that tries to write a failing test."
    ),
)


def verify_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of `verify`, and hand them to `function` as `request: VerifyRequest`."""

    @wraps(function)
    def with_request(**given: Any) -> Any:
        own = {field.name: given.pop(field.name) for field in fields(VerifyRequest)}
        return function(request=VerifyRequest(**own), **given)

    decorated: Callable[..., Any] = with_request
    for option in reversed(_VERIFY_OPTIONS):
        decorated = option(decorated)
    return decorated
