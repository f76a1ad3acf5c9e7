"""Following a process's descendants."""

import subprocess

from tests.support.stack import wait_until
from verifiers.sandbox.family import Family


def test_a_family_has_run_when_any_descendant_has():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["sh", "-c", "cat; true"], **pipes) as shell:
        family = Family(shell.pid)

        def echo():
            shell.stdin.write(b".")
            assert shell.stdout.read(1) == b"."

        echo()
        assert len(list(family.census())) == 1
        wait_until(lambda: not family.has_run())
        echo()
        wait_until(family.has_run)
