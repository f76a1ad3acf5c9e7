"""Runs scripts step by step, and reports what each step did."""

import inspect
import itertools
import linecache
import os
import random
import resource
import signal
import sys
import warnings
from functools import lru_cache
from types import CodeType, GeneratorType
from typing import Any, Dict, List, Optional

from . import link, showing, watch
from .link import Message
from .serving import deepest_frame, printable

_SPARE_MEMORY = 400 << 20
# Raised by the script itself, these say that it names something that this tree lacks.
_MISSING = (NameError, AttributeError, SyntaxError)
_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES_FILES = {"os.remove", "os.rename", "os.rmdir", "os.chmod", "os.truncate", "shutil.rmtree"}
_ACTS_ON_PROCESSES = {"os.kill", "os.killpg", "os.system", "os.exec", "subprocess.Popen"}
_GUARDED = _CHANGES_FILES | _ACTS_ON_PROCESSES | {"open"}


class _Hung(BaseException):
    pass


class _Unusable(BaseException):
    pass


def perform(request: Message) -> None:
    _confine()
    caller = "<scenario>"
    if request["test"]:
        os.environ["PYTEST_CURRENT_TEST"] = request["test"] + " (call)"
        path, _, name = request["test"].partition("::")
        caller = link.absolute(path) + "::" + name.partition("[")[0].rpartition("::")[2]
    hangs = 0
    for imports, steps in request["scripts"]:
        # Where many inputs hang, waiting for each in full would be most of a search.
        arguments = imports, steps, caller, request["cpu_seconds"] / (1 if hangs < 3 else 8)
        if not request["isolated"]:
            hangs += _replay(*arguments)
            continue
        _namespace(imports)
        ending, _ = link.wait(link.fork(lambda: _replay(*arguments) and 0))  # noqa: B023
        if ending:
            link.send(replay=[[["hung" if ending == "cpu" else "crashed", "", ending]], []])


def _confine() -> None:
    """Made-up arguments must not wreck the checkout, which later runs share."""
    warnings.simplefilter("ignore")
    with open("/proc/self/statm") as statm:
        limit = int(statm.read().split()[0]) * resource.getpagesize() + _SPARE_MEMORY
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
    signal.signal(signal.SIGPROF, lambda *_: _throw(_Hung()))
    signal.signal(signal.SIGALRM, lambda *_: _throw(_Unusable("it waits")))
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(_guard)


def _throw(error: BaseException) -> None:
    raise error


def _guard(event: str, arguments: Any) -> None:
    if event not in _GUARDED or not signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
        return
    if event in _ACTS_ON_PROCESSES:
        raise _Unusable("it starts or signals a process")
    if event in _CHANGES_FILES or arguments[2] & _WRITING:
        path = "<>" if isinstance(arguments[0], int) else os.fsdecode(arguments[0])
        if link.relative(os.path.join(path, "x")) and "__pycache__" not in path:
            raise _Unusable("it writes to the project's files")


def _namespace(imports: List[str]) -> Dict[str, Any]:
    namespace: Dict[str, Any] = {"__name__": "__scenario__"}
    for line in imports:
        try:
            exec(_compiled(line, "<scenario>"), namespace)
        except (Exception, SystemExit):
            continue
    return namespace


@lru_cache(maxsize=4096)
def _compiled(source: str, caller: str) -> CodeType:
    path, _, name = caller.partition("::")
    code = compile(source, path, "exec", dont_inherit=True)
    return code.replace(co_name=name) if name and hasattr(code, "replace") else code


def _replay(imports: List[str], steps: List[str], caller: str, cpu_seconds: float) -> bool:
    """Whether it hung."""
    namespace = _namespace(imports)
    namespace["__file__"] = caller.partition("::")[0]
    observations: List[List[Any]] = []
    random.seed(0)
    watch.reached.clear()
    try:
        # Code written in C never sees the first timer, so the second one kills.
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        signal.setitimer(signal.ITIMER_VIRTUAL, 2 * cpu_seconds + 0.2)
        signal.setitimer(signal.ITIMER_REAL, 10 * cpu_seconds + 2)
        try:
            for number, step in enumerate(steps):
                observations.append(_observe(step, f"v{number}", namespace, caller))
        finally:
            for timer in (signal.ITIMER_PROF, signal.ITIMER_VIRTUAL, signal.ITIMER_REAL):
                signal.setitimer(timer, 0)
    except _Hung:
        observations.append(["hung"])
    except _Unusable as reason:
        observations.append(["unusable", "", str(reason)])
    link.send(replay=[observations, sorted(watch.reached)])
    return observations[-1:] == [["hung"]]


def _observe(step: str, variable: str, namespace: Dict[str, Any], caller: str) -> List[Any]:
    try:
        exec(_compiled(step, caller), namespace)
        lazy = inspect.isgenerator(namespace.get(variable))
        result = namespace[variable] = _finished(namespace.get(variable))
        text, literal = showing.show(result)
        kind = GeneratorType if lazy else type(result)
        anything = showing.equals_anything(result)
        return [
            "returned",
            kind.__name__,
            text,
            literal,
            _family(kind),
            None,
            None,
            False,
            anything,
        ]
    except (_Hung, _Unusable):
        raise
    except BaseException as error:
        namespace.pop(variable, None)
        path, line = deepest_frame(error.__traceback__)
        kind = type(error)
        if isinstance(error, MemoryError) or (not path and kind in _MISSING):
            return ["unusable", kind.__name__]
        message = printable(showing.message(error))
        deliberate = _is_raise(path, line)
        return ["raised", kind.__name__, message, False, _family(kind), path, line, deliberate]


def _finished(result: Any) -> Any:
    """Generators and coroutines do their work only when driven."""
    if inspect.isgenerator(result):
        return list(itertools.islice(result, 200))
    if inspect.iscoroutine(result):
        import asyncio

        loop = asyncio.new_event_loop()
        try:
            return loop.run_until_complete(result)
        finally:
            loop.close()
    return result


def _family(kind: type) -> List[str]:
    return [f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__[:-1]]


def _is_raise(path: Optional[str], line: Optional[int]) -> bool:
    if not path or not line:
        return False
    return "raise" in linecache.getline(link.absolute(path), line).split()[:1]
