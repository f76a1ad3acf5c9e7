"""The session's step function."""

from typing import Literal

from pydantic import BaseModel, ValidationError

from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import AgentResult, Progress, Work
from swarm_service.workflows.auditing import Audit
from swarm_service.workflows.badge import Badge
from swarm_service.workflows.inspecting import Checked, Inspect, RunChecks
from swarm_service.workflows.merge.branches import WriteBranch
from swarm_service.workflows.merge.request import CommandResult
from swarm_service.workflows.session.criteria import command_in
from swarm_service.workflows.session.request import CHAIR, Claims, Handoff, Message, SessionRequest
from verifiers.errors import BadInput
from verifiers.wording import counted, some

Actions = list[p.Action]
Phase = Literal["starting", "running", "paused", "checking", "exited"]


class SessionState(BaseModel):
    """`awaited` are the keys that must come back after the agent's exit."""

    format: Literal[1] = 1
    job: str
    request: SessionRequest
    phase: Phase = "starting"
    work: Work | None = None
    claims: Claims | None = None
    result: AgentResult | None = None
    problem: p.Problem | None = None
    audit: Audit = Audit()
    commands: tuple[CommandResult, ...] = ()
    errors: dict[str, str] = {}
    awaited: list[str] = []

    @property
    def agent_job(self) -> str:
        return p.child_id(self.job, "agent")

    @property
    def has_changes(self) -> bool:
        return bool(self.work and self.work.files)


def step(state: SessionState, event: p.Event) -> tuple[SessionState, Actions]:
    before, actions = state.phase, _handle(state, event)
    if state.phase == "checking" and not (state.awaited or state.audit.busy):
        state.phase = "exited"
    if state.phase != before:
        actions += [p.Announce(name=state.phase), p.Summarize(fields={"state": state.phase})]
    if state.phase == "exited":
        outcome = state.result.status if state.result else "failed"
        actions.append(p.Finish(result={"outcome": outcome}, problem=state.problem))
    return state, actions


def _handle(state: SessionState, event: p.Event) -> Actions:
    match event:
        case p.Started():
            return _start(state)
        case p.Signalled():
            return _signalled(state, event)
        case p.ChildEnded():
            return _exited(state, event)
        case p.TimerFired():
            return state.audit.scan("audit", state.work, _change(state))
        case p.TaskDone(key="audit") | p.TaskFailed(key="audit"):
            result = state.audit.ended(event)
            alert = result.alert(state.request.name)
            return [p.Summarize(fields={"audit": result.status, "alert": alert})]
        case p.TaskDone(key="criteria"):
            state.commands = Checked.model_validate(event.result).results
        case p.TaskFailed():
            state.errors[event.key] = event.problem.message
    state.awaited.remove(event.key)
    return []


def _start(state: SessionState) -> Actions:
    request = state.request
    badge = Badge(name=request.name, job=state.job)
    agent = request.agent.model_copy(update={"equipment": badge.equipment(), "watcher": state.job})
    summary = request.model_dump(mode="json", include={"name", "task", "key", "files"})
    summary |= {"title": agent.title, "role": agent.role, "state": state.phase}
    return [
        p.Summarize(fields=summary),
        p.StartChild(key="agent", kind="agent", request=p.as_json(agent)),
    ]


def _signalled(state: SessionState, event: p.Signalled) -> Actions:
    if event.name == "stop":
        return [p.SendSignal(job=state.agent_job, name="stop")]
    if event.name == "agent_progress":
        if state.phase != "checking":
            progress = Progress.model_validate(event.data)
            state.phase, state.work = progress.status, progress.work or state.work
        return []
    if event.name != "report":
        raise BadInput(f"A session takes the signals `report` and `stop`, not {event.name!r}.")
    try:
        state.claims = Claims.model_validate(event.data)
    except ValidationError as error:
        raise BadInput(f"The report is not valid: {error}") from None
    return [] if state.phase == "checking" else state.audit.reported("audit")


def _exited(state: SessionState, event: p.ChildEnded) -> Actions:
    request = state.request
    state.phase, state.problem = "checking", event.problem
    if event.ending == "done":
        state.result = AgentResult.model_validate(event.result)
        state.work = state.result.work
    message = Message(
        id=state.job,
        at=event.at,
        sender=request.name,
        to=CHAIR,
        kind="handoff",
        body=_farewell(state),
    )
    handoff = p.as_json(Handoff(repository=request.agent.repository, message=message))
    awaited: list[p.RunEffect | p.RunTask] = [
        p.RunEffect(key="handoff", name="session.handoff", arguments=handoff)
    ]
    if state.work and state.has_changes:
        target = request.target.model_copy(update={"branch": request.agent.branch})
        save = WriteBranch(
            repository=request.agent.repository, target=target, commit=state.work.commit
        )
        awaited.append(p.RunEffect(key="save", name="branch.write", arguments=p.as_json(save)))
    if state.work and (commands := tuple(filter(None, map(command_in, request.criteria)))):
        checks = p.as_json(RunChecks(change=_change(state), commands=commands, every=True))
        awaited.append(p.RunTask(key="criteria", name="checks", arguments=checks))
    state.awaited = [action.key for action in awaited]
    return [*awaited, *state.audit.scan("audit", state.work, _change(state))]


def _farewell(state: SessionState) -> str:
    name, result = state.request.name, state.result
    if result is None:
        return f"{name} has failed: {state.problem.message if state.problem else 'cancelled.'}"
    files = result.work.files
    changed = f"{counted(len(files), 'file')}: {some(files, 10)}" if files else "nothing"
    said = (state.claims and state.claims.summary) or result.message
    ending = f"exited {result.exit_code}" if result.exit_code is not None else "was stopped"
    return f"{name} {ending}, and changed {changed}." + (f" It says: {said}" if said else "")


def _change(state: SessionState) -> Inspect:
    agent = state.request.agent
    shared = agent.model_dump(include={"repository", "base", "options", "policy", "submodules"})
    return Inspect(**shared, head=state.work.commit if state.work else agent.base)
