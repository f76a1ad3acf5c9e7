"""Print the script that completes commands and options in a shell."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {kind.name: kind for kind in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS), case_sensitive=False))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and options in a shell.

    \b
    In ~/.bashrc:    eval "$(swarm completion bash)"
    In ~/.zshrc:     eval "$(swarm completion zsh)"
    In config.fish:  swarm completion fish | source
    """
    swarm = context.find_root().command
    click.echo(_SHELLS[shell](swarm, {}, "swarm", "_SWARM_COMPLETE").source())
