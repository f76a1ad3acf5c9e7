"""The first process of a sandbox that has no process namespace.

It adopts orphans, and kills every descendant when the command ends, when it gets SIGTERM, or when
its lifeline, a pipe from the worker, closes.
"""

import json
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

from .broker import Broker
from .kernel import libc, parents_and_groups
from .restriction import restrict

_PR_SET_CHILD_SUBREAPER = 36
_AWAITED = {signal.SIGTERM, signal.SIGCHLD}


def main(orders_descriptor: int, lifeline: int) -> NoReturn:
    with open(orders_descriptor, "rb") as file:
        orders = json.load(file)
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    ours, theirs = socket.socketpair()
    child = os.fork()
    if not child:
        _become(orders, theirs)
    theirs.close()
    broker = Broker(orders["confinement"]) if "confinement" in orders else None
    if broker and (listeners := socket.recv_fds(ours, 1, 1)[1]):
        threading.Thread(target=broker.serve, args=listeners, daemon=True).start()
    threading.Thread(target=_hold, args=(lifeline,), daemon=True).start()
    code = _wait(child)
    _kill_descendants(child)
    if broker:
        broker.close()
    if command := orders.get("afterwards"):
        quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
        os.waitpid(os.posix_spawn(command[0], command, orders["variables"], file_actions=quiet), 0)
    if os.getppid() != orders["worker"]:
        os.execv("/bin/rm", ["rm", "-rf", orders["private"]])
    os._exit(code)


def _become(orders: dict[str, Any], supervisor: socket.socket) -> NoReturn:
    command = orders["command"]
    try:
        os.setsid()
        for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
        os.chdir(orders["directory"])
        if "confinement" in orders:
            socket.send_fds(supervisor, [b"."], [restrict(orders["confinement"])])
        os.execvpe(command[0], command, orders["variables"])
    except OSError as error:
        print(f"cannot run {command[0]}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(127)


def _hold(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _wait(child: int) -> int:
    """The command's exit code, as a shell gives it."""
    while signal.sigwait(_AWAITED) == signal.SIGCHLD:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
    return 128 + signal.SIGTERM


def _kill_descendants(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for pid, (parent, _) in (
                parents_and_groups() if sys.platform == "linux" else {}
            ).items():
                if parent == os.getpid():
                    os.kill(pid, signal.SIGKILL)
            os.wait()
