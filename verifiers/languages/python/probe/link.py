"""The probe's settings, its line to the worker, and its forks."""

import json
import os
import signal
import traceback
from typing import Any, Callable, Dict, Optional, Tuple

Message = Dict[str, Any]

# Bound now, since tests replace such functions with mocks.
_dumps, _write, _getpid, _exit = json.JSONEncoder().encode, os.write, os.getpid, os._exit

settings: Message = {}
_state = {"descriptor": -1, "speaker": 0}


def connect() -> Any:
    """Move the protocol off the standard streams, and give the stream of requests."""
    requests = os.fdopen(os.dup(0), "rb")
    _state.update(descriptor=os.dup(1), speaker=_getpid())
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    settings.update(json.loads(requests.readline().decode()))
    return requests


def send(**message: Any) -> None:
    if _getpid() != _state["speaker"]:
        # A test forked, and its child ran on into the runner.
        _exit(0)
    unsent = ("\n" + _dumps(message) + "\n").encode()
    while unsent:
        unsent = unsent[_write(_state["descriptor"], unsent) :]


def relative(path: str) -> Optional[str]:
    """The path from the top of the tree, or None if it lies outside."""
    top: str = settings["top"] + "/"
    whole = os.path.normpath(os.path.join(settings["directory"], path))
    return whole[len(top) :] if whole.startswith(top) and not path.startswith("<") else None


def absolute(path: str) -> str:
    return os.path.join(settings["top"], path)


def fork(work: Callable[[], Any]) -> int:
    """Start `work` in a process group of its own. What it returns is the exit code."""
    child = os.fork()
    if child:
        return child
    code = 1
    try:
        os.setsid()
        _state["speaker"] = _getpid()
        code = int(work() or 0)
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else 1
    except BaseException:
        traceback.print_exc()
    finally:
        _exit(code)


def wait(child: int) -> Tuple[str, float]:
    """How a fork ended, and its CPU time. What it left running is killed."""
    _, status, usage = os.wait4(child, 0)
    try:
        os.killpg(child, signal.SIGKILL)
    except OSError:
        pass
    if not os.WIFSIGNALED(status):
        ending = f"exit code {os.WEXITSTATUS(status)}" if status else ""
    elif os.WTERMSIG(status) in (signal.SIGPROF, signal.SIGVTALRM):
        ending = "cpu"
    else:
        ending = f"signal {os.WTERMSIG(status)}"
    return ending, usage.ru_utime + usage.ru_stime
