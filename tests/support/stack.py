"""A real local stack, and a runner of the `swarm` command."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from swarm_service.local import LocalClient
from swarm_service.local.stack import Stack
from tests.support.repos import ENDLESS_COMMAND, GIT_ENVIRONMENT

SWARM = (sys.executable, "-P", "-m", "swarm_service")
DEADLINE = 300


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, f"exit {self.code}: {self.err}"
        return json.loads(self.out)


class LocalStack:
    """It starts at its first use. `variables` are added to its environment and its commands'."""

    def __init__(self, home, **variables):
        self.home = Path(home)
        inherited = {name: text for name, text in os.environ.items() if name[:6] != "SWARM_"}
        self.env = inherited | GIT_ENVIRONMENT | {"SWARM_HOME": str(home), **variables}
        self.stack = Stack(self.home, self.env)

    def client(self):
        self.stack.ensure()
        return LocalClient(self.stack)

    @property
    def redis_url(self):
        files = self.stack.files
        return f"unix://:{files.secret('redis-password')}@{files.redis_socket}"

    def start(self, *arguments, cwd=None, env=None, **popen):
        """Start a command, with pipes for its three streams."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*SWARM, *map(str, arguments)]
        return subprocess.Popen(command, cwd=cwd, env=self.env | (env or {}), **pipes | popen)

    def run(self, *arguments, cwd=None, stdin=b"", env=None):
        """Run a command to its end. A setting in `env` replaces the stack, as it would a user's."""
        with self.start(*arguments, cwd=cwd, env=env) as process:
            try:
                given = stdin.encode() if isinstance(stdin, str) else stdin
                out, err = process.communicate(given, timeout=DEADLINE)
            finally:
                process.kill()
        return Result(process.returncode, out.decode(), err.decode())

    def processes(self):
        """The running stack's supervisor, and all below it."""
        supervisor = psutil.Process(self.stack.files.read_state()["pid"])
        return [supervisor, *supervisor.children(recursive=True)]

    def endless_tests(self):
        """The processes that the patch `ENDLESS` has started."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if process.cmdline() == ENDLESS_COMMAND:
                    found.append(process)
        return found

    def stop(self):
        self.stack.stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def wait_until(condition, seconds=120):
    """The first true result of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return result


def is_alive(process):
    """A zombie has ended, though a container's first process may never collect it."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
