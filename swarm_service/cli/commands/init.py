"""Write a starting .swarm/gates.yaml, and with --claude connect Claude Code."""

from importlib.resources import files

import click

from swarm_service.cli.options import repo_option
from swarm_service.setup.claude import claude_files
from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.prepare import POLICY_FILE
from verifiers.errors import BadInput


@click.command()
@repo_option
@click.option(
    "--claude",
    is_flag=True,
    help="Add Swarm's MCP server, and a Stop hook that hands findings back.",
)
def command(repo: str, claude: bool) -> None:
    checkout = Checkout(repo)
    if checkout.is_bare:
        raise BadInput(f"{checkout.root} has no work tree to write into.")
    texts = claude_files(checkout.root) if claude else {}
    if not (checkout.root / POLICY_FILE).exists():
        texts[POLICY_FILE] = (files("swarm_service.setup") / "gates.yaml").read_text("utf-8")
    for name, text in texts.items():
        file = checkout.root / name
        if not file.resolve().is_relative_to(checkout.root):
            raise BadInput(f"{name} is a link that leaves the repository, so it was not written.")
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, "utf-8")
        click.echo(f"Wrote {name}")
    if texts:
        click.echo("Commit this to the default branch: a patch is judged by its base's policy.")
    else:
        click.echo("Already set up. Nothing was changed.")
