"""Create, list and revoke a farm's tokens."""

import json
import time
from urllib.parse import quote

import click

from swarm_service.cli.options import json_option
from swarm_service.cli.table import echo_table
from swarm_service.local import connect

_SCOPES = click.Choice(["read", "submit", "worker", "admin"], case_sensitive=False)


@click.group(help=f"{__doc__} SWARM_TOKEN must be an admin's.")
def command() -> None:
    pass


@command.command()
@click.argument("name")
@click.option("--scope", type=_SCOPES, required=True, help="`submit` may also read.")
@click.option(
    "--days", type=click.FloatRange(0, min_open=True), help="Let it expire after so long."
)
def create(name: str, scope: str, days: float | None) -> None:
    """Print a new token. It cannot be shown again."""
    order = {"name": name, "scope": scope, "days": days}
    click.echo(connect(reading=True).post("/v1/tokens", order)["secret"])


@command.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens' names and scopes."""
    tokens = connect(reading=True).get("/v1/tokens")
    if as_json:
        click.echo(json.dumps({"format": 1, "tokens": tokens}))
        return
    rows = [(t["name"], t["scope"], _moment(t["created"]), _moment(t["expires"])) for t in tokens]
    echo_table(("NAME", "SCOPE", "CREATED", "EXPIRES"), *rows)


@command.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make a token useless, from its next request on."""
    connect(reading=True).send("DELETE", f"/v1/tokens/{quote(name, safe='')}")
    click.echo(f"Revoked {name}.")


def _moment(at: float | None) -> str:
    return "never" if at is None else time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))
