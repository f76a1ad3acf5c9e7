"""An agent works until it ends. A usage limit pauses it, and it then carries on."""

from typing import Literal

from pydantic import BaseModel

from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import (
    AgentName,
    AgentOrder,
    AgentRequest,
    AgentResult,
    Checkpoint,
    JobName,
    Progress,
    Route,
)
from verifiers.errors import BadInput

FIRST_PAUSE_SECONDS = 60
LONGEST_BLIND_PAUSE_SECONDS = 1800
# Subscriptions have weekly limits.
PATIENCE_SECONDS = 8 * 24 * 3600

Actions = list[p.Action]


class AgentState(BaseModel):
    format: Literal[1] = 1
    job: str
    request: AgentRequest
    needs: tuple[str, ...] = ()
    pauses: int = 0
    paused_seconds: float = 0
    # The result so far, while a usage limit lasts.
    paused: AgentResult | None = None
    stopping: bool = False


def step(state: AgentState, event: p.Event) -> tuple[AgentState, Actions]:
    return state, _signalled(state, event) if event.type == "signalled" else _step(state, event)


def _step(state: AgentState, event: p.Event) -> Actions:
    request = state.request
    match event:
        case p.Started():
            summary: p.Json = {"title": request.title, "agent": request.agent, "role": request.role}
            name = p.as_json(AgentName(agent=request.agent))
            return [p.Summarize(fields=summary), _effect("route", name)]
        case p.TaskDone(key="route"):
            state.needs = Route.model_validate(event.result).needs
            return _work(state)
        case p.TimerFired(key="pause"):
            return _work(state)
        case p.TimerFired(key="watch"):
            return [_effect("checkpoint", p.as_json(JobName(job=state.job)))]
        case p.TaskDone(key="checkpoint") if not state.paused:
            progress = Checkpoint.model_validate(event.result).progress
            seconds = request.snapshot_seconds if progress else 1
            return [*_report(state, progress), p.SetTimer(key="watch", seconds=seconds)]
        case p.TaskDone() if event.key.startswith("work-"):
            return _worked(state, AgentResult.model_validate(event.result), event.at)
        case p.TaskFailed():
            return [p.Finish(problem=event.problem)]
    return []


def _signalled(state: AgentState, event: p.Signalled) -> Actions:
    if event.name == "stop":
        state.stopping = True
        return _worked(state, state.paused, event.at) if state.paused else [_effect("stop")]
    if event.name != "resume":
        raise BadInput(f"An agent takes the signals `stop` and `resume`, not {event.name!r}.")
    return [p.Cancel(key="pause"), *_work(state)] if state.paused else []


def _work(state: AgentState) -> Actions:
    request, state.paused = state.request, None
    task = p.RunTask(
        key=f"work-{state.pauses}",
        name="agent",
        arguments=p.as_json(AgentOrder(request=request)),
        label=request.label,
        queue="agents",
        needs=state.needs,
    )
    watch = [p.SetTimer(key="watch", seconds=0.5)] if request.watcher else []
    return [task, p.Announce(name="working", data={"log": task.key}), *watch]


def _worked(state: AgentState, result: AgentResult, now: float) -> Actions:
    if result.status == "usage_limit":
        if not state.stopping and state.paused_seconds < PATIENCE_SECONDS:
            return _pause(state, result, now)
        result = result.model_copy(update={"status": "timed_out" if state.stopping else "failed"})
    summary = {"outcome": result.status, "model": result.model, **p.as_json(result.usage)}
    return [p.Summarize(fields=summary), p.Finish(result=p.as_json(result))]


def pause_seconds(result: AgentResult, earlier_pauses: int, now: float) -> float:
    if result.resumes_at and result.resumes_at > now:
        return min(result.resumes_at - now + 1, PATIENCE_SECONDS)
    return min(FIRST_PAUSE_SECONDS << min(earlier_pauses, 10), LONGEST_BLIND_PAUSE_SECONDS)


def _pause(state: AgentState, result: AgentResult, now: float) -> Actions:
    seconds = pause_seconds(result, state.pauses, now)
    state.paused = result
    state.pauses += 1
    state.paused_seconds += seconds
    progress = Progress(job=state.job, status="paused", work=result.work, resumes_at=now + seconds)
    return [
        p.Cancel(key="watch"),
        p.SetTimer(key="pause", seconds=seconds),
        p.Announce(name="paused", data={"resumes_at": now + seconds, "reason": result.message}),
        *_report(state, progress),
    ]


def _report(state: AgentState, progress: Progress | None) -> Actions:
    if not (progress and state.request.watcher):
        return []
    return [
        p.SendSignal(job=state.request.watcher, name="agent_progress", data=p.as_json(progress))
    ]


def _effect(name: str, arguments: p.Json | None = None) -> p.RunEffect:
    return p.RunEffect(key=name, name=f"agent.{name}", arguments=arguments or {})


WORKFLOW = p.Workflow(
    kind="agent",
    request=AgentRequest,
    state=AgentState,
    initial=lambda job, request: AgentState(job=job, request=request),
    step=step,
)
