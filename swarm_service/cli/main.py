"""Finds the commands, imports only the one that is called, and turns errors into exit codes."""

import gc
import io
import os
import re
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarm_service.cli import exits
from swarm_service.cli.text import printable
from verifiers.errors import BadInput, SwarmError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_COMMANDS = Path(__file__).with_name("commands")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(file.stem for file in _COMMANDS.glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__package__}.commands.{cmd_name}").command
        command.name = cmd_name
        command.help = command.help or _summary(cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = [name for name in self.list_commands(ctx) if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=_summary(name)) for name in names), *options]


def _summary(name: str) -> str:
    """The first line of a command module's docstring, read without importing it."""
    first_line = re.match(r'r?"""\s*(.*?)("""|\n)', (_COMMANDS / f"{name}.py").read_text("utf-8"))
    return first_line[1] if first_line else ""


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="swarm-service", message="swarm %(version)s")
def swarm() -> None:
    """Try to prove a patch wrong, and merge only what survives.

    Exit codes: 0 accept, 1 reject, 2 wrong call or bad input, 3 review, 4 could not verify.
    """


def main() -> int:
    # Click would exit 1 on its own errors, on Ctrl-C and on a closed pipe, and 1 means `reject`.
    try:
        return _run()
    except click.ClickException as error:
        error.show()
        return exits.BAD_INPUT
    except (KeyboardInterrupt, click.Abort):
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (SwarmError, OSError) as error:
        click.echo(f"swarm: {printable(str(error))}", err=True)
        return exits.BAD_INPUT if isinstance(error, BadInput) else exits.ERROR
    except Exception:
        sys.excepthook(*sys.exc_info())
        return exits.ERROR
    finally:
        # Spares the collection at exit, which takes as long as a request.
        gc.freeze()


def _run() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if "_SWARM_COMPLETE" in os.environ:
        swarm.main(prog_name="swarm")
    try:
        with swarm.make_context("swarm", sys.argv[1:]) as context:
            code = swarm.invoke(context)
    except click.exceptions.Exit as stop:
        code = stop.exit_code
    sys.stdout.flush()
    return code if isinstance(code, int) else 0
