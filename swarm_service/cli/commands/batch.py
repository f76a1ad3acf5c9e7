"""Verify every patch of a JSON Lines file. Run it again to resume."""

import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from swarm_service.batch.herald import Herald
from swarm_service.batch.lines import BatchFile
from swarm_service.batch.results import Result, Results
from swarm_service.batch.runner import BatchRunner
from swarm_service.cli import exits
from swarm_service.cli.bar import show_progress, tally
from swarm_service.cli.options import advisory_option, json_option, line_options
from swarm_service.cli.text import printable
from swarm_service.cli.watching import termination_as_interrupt
from swarm_service.local import connect
from swarm_service.submitting.request import STANDARD_INPUT, VerifyRequest
from verifiers.errors import BadInput


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where the reports and the summary go.",
)
@line_options
@advisory_option
@json_option
def command(
    file: IO[bytes], out: Path, request: VerifyRequest, advisory: bool, as_json: bool
) -> int:
    """Verify every patch of a JSON Lines file. Run it again to resume.

    A line's keys are the options of `verify`, such as {"repo": "app", "patch": "1.diff"}, and an
    optional "id". Options given here are the default for every line.

    Exits with the worst outcome: 4 error, 2 a bad line, 1 reject, 3 review, 0 accept.
    """
    if STANDARD_INPUT in request.files:
        raise BadInput("An option of a batch cannot be standard input.")
    began = time.monotonic()
    with _private_copy(file) as lines, Results(out) as results:
        batch = BatchFile(lines, Path(file.name).parent, request)
        if not (places := batch.places()):
            raise BadInput(f"{file.name} has no lines.")
        client = connect()
        herald = Herald(client, Path(file.name).name, len(places))
        runner = BatchRunner(client, batch, results, herald)
        try:
            with termination_as_interrupt():
                show_progress(runner.run(places), len(places))
        except KeyboardInterrupt:
            runner.cancel()
            click.echo("Interrupted. Run the same command to resume.", err=True)
            raise
        finally:
            summary = results.summarize(len(places), time.monotonic() - began)
    if as_json:
        click.echo(summary.model_dump_json())
    else:
        counts = Counter(str(result.verdict) for result in results.current.values())
        click.echo(printable(f"{tally(counts)}, in {summary.seconds:g} s. Results: {out}"))
    return _exit_code(results.current.values(), advisory)


@contextmanager
def _private_copy(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Lines are read more than once, and the file may be a pipe, or be edited meanwhile."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        yield copy


def _exit_code(results: Iterable[Result], advisory: bool) -> int:
    codes = {
        exits.BAD_INPUT
        if result.verdict == "invalid"
        else exits.for_verdict(result.verdict, advisory=advisory or result.advisory)
        for result in results
    }
    worst_first = (exits.ERROR, exits.BAD_INPUT, *map(exits.for_verdict, ("reject", "review")))
    return next((code for code in worst_first if code in codes), 0)
