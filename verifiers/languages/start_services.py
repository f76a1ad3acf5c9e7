"""Runs as a script inside a sandbox: starts the services, seeds them, and becomes the command."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from typing import IO, Any, NoReturn

_READY_SECONDS = 300
_POLL_SECONDS = 0.02
_TAIL_BYTES = 1500


def main(services: list[dict[str, Any]], seed: list[str], command: list[str]) -> NoReturn:
    for service, server, log in [_start(service) for service in services]:
        deadline = time.monotonic() + _READY_SECONDS
        while not _answers(service):
            # A server that has gone into the background leaves with 0.
            if server.poll() or time.monotonic() > deadline:
                _fail(f"The service {service['name']} did not start", log)
            time.sleep(_POLL_SECONDS)
    for line in seed:
        process, log = _shell(line, {})
        if process.wait():
            _fail(f"The seed command `{line}` failed", log)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)


def _start(service: dict[str, Any]) -> tuple[dict[str, Any], subprocess.Popen[bytes], IO[bytes]]:
    variables = {"PORT": str(service["port"]), "DATA": tempfile.mkdtemp(prefix=service["name"])}
    return service, *_shell(service["run"], variables)


def _shell(line: str, variables: dict[str, str]) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
    """The standard streams are the command's, and may carry a protocol."""
    log = tempfile.TemporaryFile()  # noqa: SIM115
    process = subprocess.Popen(
        ["sh", "-ec", line],
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        env=os.environ | variables,
        start_new_session=True,
    )
    return process, log


def _answers(service: dict[str, Any]) -> bool:
    with socket.socket() as client:
        if client.connect_ex(("127.0.0.1", service["port"])):
            return False
    check, _ = _shell(service["ready"], {"PORT": str(service["port"])})
    return check.wait() == 0


def _fail(what: str, log: IO[bytes]) -> NoReturn:
    log.seek(max(0, os.fstat(log.fileno()).st_size - _TAIL_BYTES))
    sys.exit(f"{what}: {log.read().decode(errors='replace').strip()}")


if __name__ == "__main__":
    orders = json.loads(sys.argv[1])
    main(orders[0], orders[1], sys.argv[2:])
