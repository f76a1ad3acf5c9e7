"""The board, and one worker, as callers see them."""

from typing import Literal

from swarm_service.plans.scopes import outside
from swarm_service.workflows.agent.request import Role, Usage
from swarm_service.workflows.auditing import AuditResult
from swarm_service.workflows.session.criteria import command_in
from swarm_service.workflows.session.flow import SessionState
from swarm_service.workflows.session.request import Claims
from verifiers.record import Record

_NOTES = {
    "starting": "It has not begun yet: it waits for a free agent slot, or for its environment.",
    "running": "You get a handoff message when it exits.",
    "paused": "It has reached a usage limit, and goes on by itself.",
    "checking": "It has exited, and its work is being checked.",
}


class Row(Record):
    id: str
    title: str
    kind: Literal["task", "claim", "worker", "slot"]
    state: str
    owner: str | None = None
    role: Role | None = None
    files: tuple[str, ...] = ()
    job: str | None = None
    audit: str | None = None


class BoardView(Record):
    format: Literal[1] = 1
    alerts: list[str]
    repository: str
    open_questions: int
    rows: list[Row]


class Guardrail(Record):
    """One acceptance criterion. Prose is `unchecked`."""

    criterion: str
    status: Literal["passed", "failed", "unchecked", "error"]
    exit_code: int | None = None
    output: str = ""


class Verification(Record):
    """`claims` are the worker's word. All else is what we observed."""

    claims: Claims | None
    files: tuple[str, ...]
    outside_scope: tuple[str, ...]
    guardrails: list[Guardrail]
    audit: AuditResult | None


class WorkerStatus(Record):
    """`worktree` is the branch of its private clone, which appears at the target when it exits."""

    format: Literal[1] = 1
    alerts: list[str]
    session_id: str
    worker_id: str
    name: str
    role: Role
    agent: str
    worktree: str
    log: str
    status: str
    note: str
    task: str | None
    exit: int | None = None
    usage: Usage | None = None
    verification: Verification | None = None


def worker_status(state: SessionState, *, cancelled: bool) -> WorkerStatus:
    request, result, audit = state.request, state.result, state.audit.result
    has_ended = cancelled or state.phase == "exited"
    status, note = str(state.phase), _NOTES.get(state.phase, "")
    if has_ended:
        status = "cancelled" if cancelled else result.status if result else "failed"
        note = result.message if result else state.problem.message if state.problem else ""
    alerts = [audit.alert(request.name) if audit else ""]
    alerts += [f"The step `{key}` of {request.name} failed: {e}" for key, e in state.errors.items()]
    return WorkerStatus(
        alerts=[alert for alert in alerts if alert],
        session_id=state.job,
        worker_id=state.agent_job,
        name=request.name,
        role=request.agent.role,
        agent=request.agent.agent,
        worktree=request.agent.branch,
        log=f"swarm logs {state.agent_job}",
        status=status,
        note=note,
        task=request.task,
        exit=result and result.exit_code,
        usage=result and result.usage,
        verification=_verification(state) if has_ended else None,
    )


def _verification(state: SessionState) -> Verification:
    files = state.work.files if state.work else ()
    return Verification(
        claims=state.claims,
        files=files,
        outside_scope=outside(files, state.request.files),
        guardrails=[_guardrail(state, criterion) for criterion in state.request.criteria],
        audit=state.audit.result,
    )


def _guardrail(state: SessionState, criterion: str) -> Guardrail:
    command = command_in(criterion)
    if command is None:
        return Guardrail(criterion=criterion, status="unchecked")
    run = next((result for result in state.commands if result.command == command), None)
    if run is None:
        cause = state.errors.get("criteria", "It was not run.")
        return Guardrail(criterion=criterion, status="error", output=cause)
    return Guardrail(
        criterion=criterion,
        status="failed" if run.exit_code else "passed",
        exit_code=run.exit_code,
        output=run.output if run.exit_code else "",
    )
