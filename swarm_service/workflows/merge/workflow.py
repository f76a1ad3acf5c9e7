"""A merge joins the queue, has its candidate verified, and lands when it is first in line.

A verdict counts only at the front: until then, a patch ahead may be what made it fail.
"""

from typing import Literal

from pydantic import BaseModel, ValidationError

from swarm_service.workflows import protocol as p
from swarm_service.workflows.merge import messages as m
from swarm_service.workflows.merge.request import (
    Approval,
    CommandResult,
    MergeOutcome,
    MergeRequest,
    MergeResult,
)
from swarm_service.workflows.verification.request import VerificationRequest, VerificationResult
from verifiers.case import Case
from verifiers.errors import BadInput

# A cancelled job tells nobody, so those behind it look for themselves.
POLL_SECONDS = 5

Actions = list[p.Action]


class Check(BaseModel):
    """The verification of one candidate's `trees`, and the commands run on it."""

    trees: str
    key: str
    report: str
    verification: VerificationResult | None = None
    commands: tuple[CommandResult, ...] | None = None
    error: str = ""

    @property
    def failed_command(self) -> CommandResult | None:
        return next((result for result in self.commands or () if result.exit_code), None)

    @property
    def verdict(self) -> str | None:
        if self.error:
            return "error"
        if self.failed_command:
            return "reject"
        verdict = self.verification.verdict if self.verification else None
        return None if verdict in ("accept", "review") and self.commands is None else verdict


class MergeState(BaseModel):
    format: Literal[1] = 1
    job: str
    request: MergeRequest
    at: float = 0
    # The one effect that is under way, or the wait for a person.
    doing: Literal["", "place", "land", "leave", "review"] = ""
    stale: bool = True
    refresh: bool = True
    position: int | None = None
    candidate: m.Candidate | None = None
    check: Check | None = None
    checks: int = 0
    failed: str = ""
    approval: Approval | None = None
    result: MergeResult | None = None


def step(state: MergeState, event: p.Event) -> tuple[MergeState, Actions]:
    actions: Actions = []
    match event:
        case p.Started():
            state.at = event.at
            actions = [p.Summarize(fields={"title": state.request.title})]
        case p.Signalled(name="approve"):
            actions = _approve(state, event)
        case p.Signalled(name="queue_moved") | p.TimerFired():
            state.stale = True
        case p.Signalled():
            raise BadInput(f"A merge takes no signal {event.name!r}.")
        case p.TaskDone(key="place" | "land" | "leave"):
            state.doing = ""
            actions = _AFTER[event.key](state, event.result)
        case p.TaskFailed(key="place" | "leave"):
            return state, [p.Finish(problem=event.problem)]
        case p.TaskFailed(key="land"):
            actions = _leave(state, "error", event.problem.message)
        case _ if state.check:
            _record(state.check, event)
    return state, actions + ([] if state.doing or state.result else _advance(state))


def _record(check: Check, event: p.Event) -> None:
    match event:
        case p.ChildEnded(ending="done"):
            check.verification = VerificationResult.model_validate(event.result)
        case p.ChildEnded():
            check.error = event.problem.message if event.problem else "Verification was cancelled."
        case p.TaskDone():
            check.commands = m.CommandsRun.model_validate(event.result).results
        case p.TaskFailed():
            check.error = event.problem.message


def _advance(state: MergeState) -> Actions:
    check = state.check
    verdict = check.verdict if check else None
    hopeful = verdict == "accept" or (verdict == "review" and state.approval is not None)
    if check and verdict and not hopeful and state.position and state.failed != check.trees:
        state.failed, state.stale = check.trees, True
    if state.stale:
        order = m.Place(
            request=state.request,
            at=state.at,
            refresh=state.refresh,
            known=check.trees if check else "",
            failed=state.failed,
        )
        state.stale = state.refresh = False
        return _effect(state, "place", order)
    candidate = state.candidate
    if state.position != 0 or candidate is None:
        return [p.SetTimer(key="poll", seconds=POLL_SECONDS)]
    if candidate.commit is None:
        return _unmergeable(state, candidate)
    if check is None or verdict is None:
        return []
    if not hopeful:
        return _refuse(state, check)
    landing = m.Land(
        request=state.request,
        parent=candidate.parent,
        commit=candidate.commit,
        report=check.report,
        approval=state.approval,
    )
    return _effect(state, "land", landing)


def _placed(state: MergeState, result: p.Json) -> Actions:
    placement = m.Placement.model_validate(result)
    actions = _tell(placement.affected)
    if placement.position != state.position:
        actions.append(p.Announce(name="queued", data={"ahead": placement.position}))
    state.position, state.candidate = placement.position, placement.candidate
    trees = placement.candidate.trees if placement.candidate else ""
    if state.check and state.check.trees != trees:
        actions += [p.Cancel(key=state.check.key), p.Cancel(key=f"{state.check.key}-commands")]
        state.check = None
    if trees and state.check is None:
        state.checks += 1
        key = f"verify-{state.checks}"
        state.check = Check(trees=trees, key=key, report=p.child_id(state.job, key))
        state.check.error = placement.bad_input
        if placement.case:
            actions += _start_check(state.request, state.check, placement.case, placement.reused)
    return actions


def _start_check(
    request: MergeRequest, check: Check, case: Case, reused: VerificationResult | None
) -> Actions:
    actions: Actions = []
    if reused and request.verified:
        check.verification, check.report = reused, request.verified
    else:
        verify = p.as_json(VerificationRequest(case=case))
        actions.append(p.StartChild(key=check.key, kind="verification", request=verify))
        actions.append(p.Announce(name="verifying", data={"job": check.report}))
    if request.commands:
        order = p.as_json(m.RunCommands(case=case, commands=request.commands))
        actions.append(p.RunTask(key=f"{check.key}-commands", name="commands", arguments=order))
    else:
        check.commands = ()
    return actions


def _unmergeable(state: MergeState, candidate: m.Candidate) -> Actions:
    branch = state.request.target.branch
    if candidate.conflicts:
        files = ", ".join(candidate.conflicts[:5])
        return _leave(state, "conflict", f"The patch conflicts with {branch} in {files}.")
    if candidate.refusal:
        return _leave(state, "error", candidate.refusal)
    return _leave(state, "already_merged", f"{branch} already has all that the patch changes.")


def _refuse(state: MergeState, check: Check) -> Actions:
    if command := check.failed_command:
        reason = f"`{command.command}` exits {command.exit_code} on the merged result."
    else:
        reason = check.error or (check.verification.reason if check.verification else "")
    if check.verdict == "reject":
        return _leave(state, "rejected", reason)
    return _leave(state, "review" if check.verdict == "review" else "error", reason)


def _landed(state: MergeState, result: p.Json) -> Actions:
    landing = m.Landing.model_validate(result)
    if landing.status == "merged":
        reason = f"Merged into {state.request.target.branch}. {landing.notice}"
        return _leave(state, "merged", reason.strip())
    if landing.status == "incomplete":
        return _leave(state, "error", "The verification left checks out, so it allows no merge.")
    if landing.status == "unapproved":
        state.approval = None
    else:
        state.stale = state.refresh = True
    return []


def _leave(state: MergeState, outcome: MergeOutcome, reason: str) -> Actions:
    check, candidate = state.check, state.candidate
    state.result = MergeResult(
        outcome=outcome,
        reason=reason,
        commit=candidate.commit if candidate and outcome == "merged" else None,
        report=check.report if check and check.verification else None,
        verification=check.verification if check else None,
        commands=(check and check.commands) or (),
        conflicts=candidate.conflicts if candidate else (),
        approval=state.approval,
    )
    leave = m.Leave(request=state.request, landed=state.result.commit)
    return [p.Cancel(key="poll"), *_effect(state, "leave", leave)]


def _left(state: MergeState, left: p.Json) -> Actions:
    assert state.result is not None
    result, request = p.as_json(state.result), state.request
    summary = {name: result[name] for name in ("outcome", "reason", "commit", "report")}
    actions = [*_tell(m.Left.model_validate(left).affected), p.Summarize(fields=summary)]
    if state.result.outcome != "review" or not request.await_approval:
        return [*actions, p.Finish(result=result)]
    state.doing, state.position = "review", None
    waiting = {**result, "job": state.job}
    if request.watcher:
        actions.append(p.SendSignal(job=request.watcher, name="merge_review", data=waiting))
    return [*actions, p.Announce(name="review", data=waiting)]


def _approve(state: MergeState, event: p.Signalled) -> Actions:
    if state.doing != "review" or state.check is None:
        raise BadInput(f"The merge {state.job} is not waiting for approval.")
    given = {"by": event.sender, **event.data}
    known = {"token": event.sender, "report": state.check.report, "at": event.at}
    try:
        state.approval = Approval.model_validate(given | known)
    except ValidationError:
        raise BadInput("An approval takes only the texts `by` and `reason`.") from None
    state.doing, state.result, state.failed = "", None, ""
    state.stale = state.refresh = True
    approval = p.as_json(state.approval)
    summary = p.Summarize(fields={"outcome": "approved"})
    return [p.Announce(name="approved", data=approval), summary, p.Reply(data=approval)]


def _effect(
    state: MergeState, name: Literal["place", "land", "leave"], order: BaseModel
) -> Actions:
    state.doing = name
    return [p.RunEffect(key=name, name=f"merge.{name}", arguments=p.as_json(order))]


def _tell(jobs: tuple[str, ...]) -> Actions:
    return [p.SendSignal(job=job, name="queue_moved") for job in jobs]


_AFTER = {"place": _placed, "land": _landed, "leave": _left}

WORKFLOW = p.Workflow(
    kind="merge",
    request=MergeRequest,
    state=MergeState,
    initial=lambda job, request: MergeState(job=job, request=request),
    step=step,
)
