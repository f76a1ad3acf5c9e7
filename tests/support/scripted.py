"""A plugin for the coordinator and workers: workflows that follow a script, and small tasks."""

import os
import signal
import subprocess
import time
from pathlib import Path

from pydantic import BaseModel

from swarm_service.contexts import Handler
from swarm_service.workflows import protocol as flow
from verifiers.case import Options
from verifiers.errors import BadInput, Cancelled, CannotVerify

AWAITED = (flow.RunTask, flow.RunEffect, flow.StartChild, flow.SetTimer)


class Script(BaseModel):
    """`on` maps `start`, a key or a signal's name to actions, each as `[class name, fields]`.

    The job ends when it awaits nothing, unless it `stays`. Its result has each event by key.
    """

    on: dict[str, list[tuple[str, dict]]] = {}
    stays: bool = False
    options: Options = Options()


class State(BaseModel):
    script: Script
    awaited: list[str] = []
    seen: dict[str, dict] = {}
    events: int = 0


def step(state, event):
    cue = getattr(event, "key", None) or getattr(event, "name", "start")
    if cue == "refused":
        state.events += 100
        raise BadInput("not that signal")
    if cue == "bug":
        raise ZeroDivisionError("a bug")
    if cue == "garble":
        return state, [flow.Summarize.model_construct(fields={"title": "\ud800"})]
    state.events += 1
    state.seen[cue] = flow.as_json(event)
    actions = [getattr(flow, kind)(**fields) for kind, fields in state.script.on.get(cue, [])]
    over = {cue, *(action.key for action in actions if isinstance(action, flow.Cancel))}
    state.awaited = [key for key in state.awaited if key not in over]
    state.awaited += [action.key for action in actions if isinstance(action, AWAITED)]
    if cue == "finish" or not (state.awaited or state.script.stays):
        actions.append(flow.Finish(result={**state.seen, "events": state.events}))
    return state, actions


WORKFLOW = flow.Workflow(
    kind="script",
    request=Script,
    state=State,
    initial=lambda _, script: State(script=script),
    step=step,
    queued=True,
    scope="submit",
)


class Work(BaseModel):
    """It notes its start in the file `mark`, waits for the file `until`, then does as told."""

    mark: str = ""
    until: str = ""
    do: str = ""
    data: dict = {}


class Done(BaseModel):
    value: object = None


def _append(path, line):
    if path:
        with open(path, "a") as file:
            file.write(f"{line}\n")


def _fail(context, data):
    if getattr(context, "attempt", 0) not in data.get("except_attempts", ()):
        kinds = {"bad_input": BadInput, "cannot_verify": CannotVerify, "fault": KeyError}
        raise kinds[data["kind"]](data.get("message", "as told"))
    return context.attempt


def _leave_a_process(context, _):
    process = subprocess.Popen(["sleep", "600"], start_new_session=True)
    (context.scratch / "sleep.pid").write_text(str(process.pid))
    return {"pid": process.pid, "scratch": str(context.scratch)}


def _use_the_coordinator(context, data):
    repository = context.repository(data["repository"], [data["tree"]])
    earlier = context.shelf.recall("a key")
    context.shelf.remember("a key", b"kept")
    context.log("first line\n")
    content = repository.read(data["tree"], data["path"])
    return {"blob": context.blobs.put(content), "earlier": earlier and earlier.decode()}


def _garble(*_):
    raise CannotVerify(f"no such file: {os.fsdecode(bytes([255]))}")


def _burn(_, data):
    end = time.process_time() + data["seconds"]
    while time.process_time() < end:
        pass


DEEDS = {
    "": lambda context, data: data.get("value"),
    "fail": _fail,
    "die": lambda *_: os.kill(os.getpid(), signal.SIGKILL),
    "leave a process": _leave_a_process,
    "use the coordinator": _use_the_coordinator,
    "fill": lambda context, data: (context.scratch / "full").write_bytes(bytes(data["bytes"])),
    "burn": _burn,
    "garble": _garble,
    "store": lambda context, _: context.blobs.put(b"content"),
    "show signals": lambda *_: subprocess.getoutput("grep -E 'Sig(Ign|Blk)' /proc/self/status"),
}


def work(context, order):
    _append(order.mark, f"start {context.key}")
    try:
        while order.until and not Path(order.until).exists():
            time.sleep(0.02)
        return Done(value=DEEDS[order.do](context, order.data))
    except Cancelled:
        _append(order.mark, f"cancelled {context.key}")
        raise
    finally:
        _append(order.mark, f"end {context.key}")


TASKS = EFFECTS = (Handler("work", Work, work),)


def task(key, *, share=None, needs=(), queue="verify", label=None, **arguments):
    fields = {"share": share, "needs": needs, "queue": queue, "label": label or {}}
    return "RunTask", {**effect(key, **arguments)[1], **fields}


def effect(key, *, mark="", until="", do="", **data):
    arguments = {"mark": str(mark), "until": str(until), "do": do, "data": data}
    return "RunEffect", {"key": key, "name": "work", "arguments": arguments}


def script(*start, stays=False, **on):
    return {"on": {"start": list(start), **on}, "stays": stays}


def child(key, request):
    return "StartChild", {"key": key, "kind": "script", "request": request}


def marks(path):
    return path.read_text().splitlines() if path.exists() else []
