"""From a finished slot to the feature branch, and the checks of that branch afterwards."""

from swarm_service.workflows import protocol as p
from swarm_service.workflows.inspecting import Checked, RunChecks
from swarm_service.workflows.merge.branches import ReadBranch, Tip
from swarm_service.workflows.merge.request import MergeRequest, MergeResult
from swarm_service.workflows.plan import prompts, slots
from swarm_service.workflows.plan.request import Order
from swarm_service.workflows.plan.state import Failure, Merge
from swarm_service.workflows.plan.turn import Turn
from verifiers.errors import BadInput

_FAILURES: dict[str, Failure] = {"rejected": "rejected", "conflict": "conflict"}
_OUTPUT_CHARACTERS = 1000


def merge(turn: Turn, order: Order) -> p.Json:
    name, slot, request = order.slot, turn.slot(order.slot), turn.request
    item, attempt = turn.items[name], slot.attempt
    if slot.phase in ("merging", "review", "merged") and slot.merge:
        return {"slot": name, "state": slot.phase, "job": slot.merge.job}
    if slot.phase != "finished" or attempt.work is None:
        raise BadInput(f"The slot {name} is {slot.phase}, and only a finished one can be merged.")
    if (hold := turn.state.hold) and not order.operator:
        raise BadInput(f"The plan is on hold: {hold.reason}. Resume it, or use --operator.")
    merging = MergeRequest(
        repository=request.repository,
        target=request.target,
        head=attempt.work.commit,
        title=f"{name}: {item.title}",
        message=f"{' '.join(item.title.split())}\n\nPlan: {request.plan.id}\nItem: {name}",
        # An agent's work is one snapshot. A person's commits are kept as they are.
        squash=attempt.author is not None,
        options=slots.options_for(turn, name),
        commands=item.commands,
        policy=request.policy,
        submodules=request.submodules,
        author=attempt.author,
        watcher=turn.state.job,
    )
    slot.phase, attempt.run = "merging", turn.new_key("merge", name)
    slot.merge = Merge(job=p.child_id(turn.state.job, attempt.run))
    turn.actions.append(p.StartChild(key=attempt.run, kind="merge", request=p.as_json(merging)))
    turn.announce("merging", slot=name, job=slot.merge.job)
    return {"slot": name, "state": slot.phase, "job": slot.merge.job}


def awaits_review(turn: Turn, waiting: p.Json) -> str | None:
    """The name of the slot whose merge now waits for `swarm approve`."""
    for name, slot in turn.state.slots.items():
        if (
            slot.merge
            and slot.merge.job == waiting.get("job")
            and slot.phase in ("merging", "review")
        ):
            result = MergeResult.model_validate({k: v for k, v in waiting.items() if k != "job"})
            _record(turn, name, result)
            slot.phase, slot.failure, slot.detail = "review", "review", result.reason
            return name
    return None


def ended(turn: Turn, name: str, event: p.ChildEnded) -> None:
    slot = turn.slot(name)
    slot.attempt.run = ""
    if event.ending == "done":
        result = MergeResult.model_validate(event.result)
    else:
        reason = event.problem.message if event.problem else "The merge was cancelled."
        result = MergeResult(outcome="error", reason=reason)
    _record(turn, name, result)
    if result.outcome == "already_merged":
        turn.fail(name, "empty", result.reason)
    elif result.outcome != "merged":
        turn.fail(name, _FAILURES.get(result.outcome, "error"), result.reason)
    else:
        slot.phase, slot.then, slot.failure, slot.detail = "merged", "", "", ""
        slot.done_at, slot.feedback = turn.now, ""
        turn.state.tip = result.commit or turn.state.tip
        turn.state.integration.due = True
        turn.chore(name, kind="clear")


def _record(turn: Turn, name: str, result: MergeResult) -> None:
    slot = turn.slot(name)
    assert slot.merge is not None
    slot.merge = Merge(
        job=slot.merge.job, **result.model_dump(include={"outcome", "reason", "report"})
    )
    slot.feedback = prompts.refusal(result)
    turn.announce("merge", slot=name, **p.as_json(slot.merge), outside_scope=list(slot.outside))


def integrate(turn: Turn) -> None:
    """One run at a time, which covers every merge before it."""
    integration = turn.state.integration
    if integration.due and integration.status != "running":
        integration.due, integration.status, integration.detail = False, "running", ""
        order = p.as_json(
            ReadBranch(repository=turn.request.repository, target=turn.request.target)
        )
        turn.actions.append(p.RunEffect(key="integrate::", name="branch.read", arguments=order))


def check_branch(turn: Turn, _: str, event: p.TaskDone | p.TaskFailed) -> None:
    if isinstance(event, p.TaskFailed):
        _integrated(turn, event.problem.message)
        return
    tip = Tip.model_validate(event.result).commit
    if tip is None:
        _integrated(turn, f"The branch {turn.request.target.branch} is gone.")
        return
    turn.state.tip = tip
    merged = (name for name, slot in turn.state.slots.items() if slot.phase == "merged")
    own = (command for name in merged for command in turn.items[name].commands)
    commands = turn.request.plan.checks or tuple(dict.fromkeys(own))
    order = RunChecks(change=slots.inspection(turn, tip, tip), commands=commands)
    turn.actions.append(p.RunTask(key="checks::", name="checks", arguments=p.as_json(order)))


def checked(turn: Turn, _: str, event: p.TaskDone | p.TaskFailed) -> None:
    if isinstance(event, p.TaskFailed):
        _integrated(turn, event.problem.message)
        return
    failed = next((r for r in Checked.model_validate(event.result).results if r.exit_code), None)
    output = failed.output[-_OUTPUT_CHARACTERS:] if failed else ""
    _integrated(turn, f"`{failed.command}` exits {failed.exit_code}.\n{output}" if failed else "")


def _integrated(turn: Turn, problem: str) -> None:
    integration = turn.state.integration
    integration.status, integration.detail = "failed" if problem else "passed", problem.strip()
    turn.announce("integration", status=integration.status, detail=integration.detail)
    if problem and not turn.state.hold:
        turn.hold(f"An integration check failed: {problem.splitlines()[0]}", "swarm")
