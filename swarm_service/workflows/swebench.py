"""A SWE-bench run: grade each instance, falsify what resolved, and keep the result.

The state holds only the instances under way, so a step costs the same in a run of any size.
"""

from collections.abc import Iterator

from pydantic import BaseModel

from swarm_service.swebench.records import Item, Result, Ruling, Run
from swarm_service.workflows.protocol import (
    Action,
    Announce,
    ChildEnded,
    Event,
    Finish,
    Problem,
    Reply,
    RunEffect,
    RunTask,
    Signalled,
    StartChild,
    Started,
    Summarize,
    TaskDone,
    TaskFailed,
    Workflow,
    as_json,
    child_id,
)
from swarm_service.workflows.verification.request import VerificationRequest


class Grading(BaseModel):
    """Keys read `<index>/<step>`. `running` are the verifications that have not ended."""

    job: str
    run: Run
    started: int = 0
    done: int = 0
    items: dict[int, Item] = {}
    running: set[str] = set()


def step(state: Grading, event: Event) -> tuple[Grading, list[Action]]:
    actions: list[Action] = []
    match event:
        case Started():
            actions.append(Summarize(fields={"title": state.run.title}))
        case TaskFailed(key=key) if key.endswith("/rule"):
            return state, [Finish(problem=event.problem)]
        case TaskDone() | TaskFailed() | ChildEnded():
            index, _, name = event.key.partition("/")
            actions += _advance(state, state.items[int(index)], name, event)
        case Signalled():
            problem = Problem(kind="bad_input", message=f"A SWE-bench run has no {event.name!r}")
            return state, [Reply(problem=problem)]
    while state.started < state.run.count and len(state.items) < state.run.max_workers:
        actions.append(_task(state, Item(run=state.run, index=state.started), "grade"))
        state.started += 1
    if not state.items:
        actions.append(Finish(result={"instances": state.done}))
    return state, actions


def _advance(
    state: Grading, item: Item, name: str, event: TaskDone | TaskFailed | ChildEnded
) -> Iterator[Action]:
    if isinstance(event, ChildEnded):
        state.running.discard(event.key)
        if not any(key.startswith(f"{item.index}/") for key in state.running):
            yield _rule(state, item)
    elif isinstance(event, TaskFailed):
        yield _rule(state, item.model_copy(update={"problem": event.problem.message}))
    elif name == "rule":
        yield from _follow_ruling(state, item, Ruling.model_validate(event.result))
    elif name == "cases":
        yield _rule(state, Item.model_validate(event.result))
    else:
        item = item.model_copy(update={"result": Result.model_validate(event.result)})
        if state.run.scrutiny and item.result and item.result.unjudged:
            # The caller keeps the grades now, in case the run is stopped while it falsifies.
            yield Announce(name="graded", data=event.result)
            yield _task(state, item, "cases")
        else:
            yield _rule(state, item)


def _follow_ruling(state: Grading, item: Item, ruling: Ruling) -> Iterator[Action]:
    jobs = {}
    for name, case in ruling.wanted.items():
        key = f"{item.index}/verify/{name}"
        jobs[name] = child_id(state.job, key)
        state.running.add(key)
        request = as_json(VerificationRequest(case=case))
        yield StartChild(key=key, kind="verification", request=request)
    if jobs:
        state.items[item.index] = item.model_copy(update={"verified": item.verified | jobs})
        return
    del state.items[item.index]
    state.done += 1
    yield Announce(name="finished", data=as_json(ruling.result))
    yield Summarize(fields={"done": state.done, "count": state.run.count})


def _task(state: Grading, item: Item, name: str) -> RunTask:
    state.items[item.index] = item
    conditions = state.run.conditions
    needs = [f"sandbox:{conditions.sandbox}"] if conditions.sandbox not in (None, "none") else []
    return RunTask(
        key=f"{item.index}/{name}",
        name=f"swebench.{name}",
        arguments=as_json(item),
        label={"run": state.run.title},
        needs=("language:python", *needs),
    )


def _rule(state: Grading, item: Item) -> RunEffect:
    state.items[item.index] = item
    return RunEffect(key=f"{item.index}/rule", name="swebench.rule", arguments=as_json(item))


WORKFLOW = Workflow(
    kind="swebench",
    request=Run,
    state=Grading,
    initial=lambda job, run: Grading(job=job, run=run),
    step=step,
)
