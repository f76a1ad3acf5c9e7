"""The options that `verify` shares with other commands."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import wraps
from typing import Any, get_args

import click

from swarm_service.submitting.request import SandboxName, VerifyRequest

_Function = Callable[..., Any]

_FILE = click.Path(allow_dash=True, readable=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
advisory_option = click.option("--advisory", is_flag=True, help="Exit 0 on reject and review too.")
repo_option = click.option(
    "--repo", default=".", metavar="DIR", type=click.Path(), help="The repository. Default: here."
)
python_option = click.option(
    "--python",
    type=click.Path(),
    metavar="PATH",
    help="An existing environment, left unchanged. Default: build one.",
)
sandbox_option = click.option(
    "--sandbox",
    type=click.Choice(get_args(SandboxName), case_sensitive=False),
    help="Default: the first of these that works, but never none.",
)

_PATCH_OPTIONS = (
    click.argument("rev", required=False),
    click.option("--patch", type=_FILE, metavar="FILE|-", help="A diff, on HEAD or on --base."),
)
_OTHER_OPTIONS = (
    repo_option,
    click.option("--base", metavar="REV", help="What the patch is compared with."),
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
    python_option,
    click.option("--test-args", default="", metavar="ARGS", help="Arguments for the test runner."),
    click.option(
        "--only", multiple=True, metavar="FALSIFIER", help="Run only this falsifier. Repeatable."
    ),
    click.option("--budget", type=float, metavar="SECONDS", help="Time for the open search."),
    click.option("--seed", type=int, metavar="N", help="Default: derived from the patch."),
    click.option(
        "--no-cache", is_flag=True, help="Reuse no earlier run, counterexample or learning."
    ),
    sandbox_option,
    click.option("--all-findings", is_flag=True, help="Keep searching after a certain reject."),
    click.option(
        "--reviewer", metavar="AGENT", help="An agent that tries to write a failing test."
    ),
)


def verify_options(function: _Function) -> _Function:
    """Add the options of `verify`, and hand them to `function` as `request: VerifyRequest`."""
    return _as_request(function, (*_PATCH_OPTIONS, *_OTHER_OPTIONS))


def line_options(function: _Function) -> _Function:
    """The same, without those that name the patch."""
    return _as_request(function, _OTHER_OPTIONS)


def _as_request(function: _Function, options: Sequence[_Function]) -> _Function:
    @wraps(function)
    def with_request(**given: Any) -> Any:
        names = [field.name for field in fields(VerifyRequest) if field.name in given]
        request = VerifyRequest(**{name: given.pop(name) for name in names})
        return function(request=request, **given)

    decorated: _Function = with_request
    for option in reversed(options):
        decorated = option(decorated)
    return decorated
