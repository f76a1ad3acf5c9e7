"""Following a job until it ends."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import click

from swarm_service.cli.progress import Progress
from swarm_service.cli.text import printable
from swarm_service.client import Client, Job
from swarm_service.submitting.verification import check_ending
from verifiers.errors import SwarmError


def watch(client: Client, job: str, quiet: bool = False, owned: bool = True) -> Job:
    """The job once it is done, with its progress on standard error. A failure is raised.

    Ctrl-C cancels the job if it is `owned`, and otherwise leaves it to whoever submitted it first.
    """
    progress = Progress()
    is_live = not quiet and sys.stderr.isatty()
    with cancelling(client, job) if owned else nullcontext(), _display(progress, is_live):
        for event in client.events(job):
            line = progress.update(event)
            if line and not is_live and (not quiet or event["name"] == "waiting"):
                click.echo(printable(line), err=True)
    return check_ending(client.job(job))


@contextmanager
def cancelling(client: Client, job: str) -> Iterator[None]:
    """Cancel the job if Ctrl-C is pressed inside, or if the command is terminated."""
    try:
        with termination_as_interrupt():
            yield
    except KeyboardInterrupt:
        client.patience = 0
        with suppress(SwarmError):
            client.cancel(job)
            click.echo(f"Cancelled {job}.", err=True)
        raise


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """CI systems and `timeout` stop a command with SIGTERM."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _display(progress: Progress, is_live: bool) -> AbstractContextManager[object]:
    if not is_live:
        return nullcontext()
    from swarm_service.cli.live import live_display

    return live_display(progress)
