"""Debian's Chromium, and the web page of a local stack."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    program = shutil.which("chromium")
    assert program, "install Debian's package `chromium`"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def serving(stack, *arguments):
    """Runs `swarm ui`, and gives its link."""
    # An earlier test may have left other settings, and a link does not outlive its stack.
    stack.stack.ensure()
    with stack.start("ui", "--no-open", *arguments) as process:
        try:
            link = process.stdout.readline().decode().strip()
            assert link, process.stderr.read().decode()
            yield link
        finally:
            process.terminate()
