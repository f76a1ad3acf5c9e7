"""What the commands for plans and boards share."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

import click

from swarm_service.cli.options import json_option, repo_option
from swarm_service.cli.rendering import echo
from swarm_service.submitting.request import VerifyRequest
from swarm_service.submitting.team import Team

_Function = Callable[..., Any]

SECONDS = click.FloatRange(0, 30 * 86400)


def with_team(function: _Function) -> _Function:
    """Add `--repo` and `--json`, and hand `function` a `Team` first."""

    @wraps(function)
    def given_team(repo: str, **given: Any) -> Any:
        return function(Team(VerifyRequest(repo=repo)), **given)

    return repo_option(json_option(given_team))


def show(as_json: bool, answer: Mapping[str, Any], lines: Iterable[str]) -> None:
    echo(json.dumps(answer) if as_json else "\n".join(lines))
