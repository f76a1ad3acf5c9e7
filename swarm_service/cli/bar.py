"""A batch's progress: a bar in a terminal, and a line for each result when piped."""

import sys
from collections import Counter
from collections.abc import Iterable

import click
from rich import progress
from rich.console import Console

from swarm_service.batch.results import Result
from swarm_service.cli.text import one_line


def show_progress(results: Iterable[Result], total: int) -> None:
    if not sys.stderr.isatty():
        for done, result in enumerate(results, 1):
            click.echo(f"[{done}/{total}] {_line(result)}", err=True)
        return
    counts: Counter[str] = Counter()
    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}"),
        console=Console(stderr=True),
        speed_estimate_period=600,
        transient=True,
    ) as bar:
        task = bar.add_task("", total=total)
        for result in results:
            counts[result.verdict] += 1
            bar.update(task, advance=1, description=tally(counts))
            if result.verdict in ("error", "invalid"):
                bar.console.out(_line(result), highlight=False)


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(counts.items()) if count)


def _line(result: Result) -> str:
    return one_line(f"{result.id}: {result.verdict}. {result.reason}")
