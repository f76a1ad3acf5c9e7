"""A slot's agent, from its dispatch to the completion marker."""

from swarm_service.plans.scopes import as_globs, outside
from swarm_service.workflows import protocol as p
from swarm_service.workflows.agent.request import AgentRequest, AgentResult, Progress, Role
from swarm_service.workflows.auditing import Audit
from swarm_service.workflows.badge import Badge
from swarm_service.workflows.inspecting import Inspect
from swarm_service.workflows.merge.branches import ReadBranch, Tip
from swarm_service.workflows.merge.request import Author
from swarm_service.workflows.plan import prompts
from swarm_service.workflows.plan.admission import Admission
from swarm_service.workflows.plan.request import Order
from swarm_service.workflows.plan.state import WAITING, WITH_AGENT, Then
from swarm_service.workflows.plan.turn import Turn
from verifiers.case import Options
from verifiers.errors import BadInput

_SNAPSHOT_SECONDS = 10


def dispatch(turn: Turn, order: Order) -> p.Json:
    if order.acknowledge and order.from_foreman:
        raise BadInput("Only a person can acknowledge a wave.")
    sent, waits = Admission(turn.state).wave(acknowledged=order.acknowledge)
    for name in sent:
        agent = turn.items[name].agent or turn.request.agent
        turn.begin_attempt(name, agent)
        turn.slot(name).attempt.agent = agent
    if sent:
        turn.state.wave += 1
        turn.announce("dispatched", wave=turn.state.wave, slots=list(sent))
        start(turn, sent)
    waiting: p.Json = {name: p.as_json(wait) for name, wait in waits.items()}
    return {"wave": turn.state.wave, "dispatched": list(sent), "waiting": waiting}


def start(turn: Turn, names: list[str]) -> None:
    """The branch is read anew, since people may commit to it too."""
    key = turn.new_key("tip")
    for name in names:
        slot = turn.slot(name)
        slot.phase, slot.attempt.run = "starting", key
    order = ReadBranch(repository=turn.request.repository, target=turn.request.target)
    turn.actions.append(p.RunEffect(key=key, name="branch.read", arguments=p.as_json(order)))


def tip_read(turn: Turn, _: str, event: p.TaskDone | p.TaskFailed) -> None:
    tip = Tip.model_validate(event.result).commit if isinstance(event, p.TaskDone) else None
    gone = f"The branch {turn.request.target.branch} is gone."
    for name, slot in turn.state.slots.items():
        if slot.phase != "starting" or slot.attempt.run != event.key:
            continue
        if tip is None:
            _cannot_start(
                turn, name, event.problem.message if event.type == "task_failed" else gone
            )
        else:
            slot.attempt.base = slot.attempt.base or tip
            launch(turn, name)


def launch(turn: Turn, name: str, word: str = "") -> None:
    """It carries on from the attempt's work, if there is any."""
    request, item, slot = turn.request, turn.items[name], turn.slot(name)
    attempt = slot.attempt
    role: Role = "coordinator" if attempt.by_foreman else "builder"
    badge = Badge(name=f"{request.plan.id}/{name}", job=turn.state.job, in_plan=True, item=name)
    agent = AgentRequest(
        repository=request.repository,
        base=attempt.base,
        start=attempt.work and attempt.work.commit,
        agent=attempt.agent,
        prompt=prompts.builder(request.plan, item, slot, word),
        title=item.title,
        role=role,
        branch=attempt.branch,
        seconds=request.agent_seconds,
        snapshot_seconds=min(_SNAPSHOT_SECONDS, request.quiet_seconds / 4),
        equipment=badge.equipment(),
        options=options_for(turn, name),
        policy=request.policy,
        submodules=request.submodules,
        watcher=turn.state.job,
    )
    attempt.run = turn.new_key("agent", name)
    attempt.job = p.child_id(turn.state.job, attempt.run)
    attempt.active_at, attempt.activity, attempt.completion = None, None, ""
    slot.phase, slot.then, slot.failure, slot.detail = "running", "", "", ""
    turn.actions.append(p.StartChild(key=attempt.run, kind="agent", request=p.as_json(agent)))


def options_for(turn: Turn, name: str) -> Options:
    item, options = turn.items[name], turn.request.options
    kind = "refactor" if item.refactor else options.kind
    own = {"goal": prompts.goal(item), "scope": as_globs(item.scope), "kind": kind}
    return options.model_copy(update=own)


def progressed(turn: Turn, progress: Progress) -> None:
    for name, slot in turn.state.slots.items():
        attempt = slot.attempt
        if attempt.job != progress.job or slot.phase not in WITH_AGENT:
            continue
        attempt.work, attempt.seen_at = progress.work or attempt.work, turn.now
        if progress.committed and progress.work:
            attempt.committed_tree = progress.work.tree
        activity = (progress.output_at, progress.changed_at)
        if progress.status == "paused":
            attempt.active_at, attempt.activity = None, None
        elif activity != attempt.activity:
            attempt.active_at, attempt.activity = turn.now, activity
        if slot.phase == "stalled" and attempt.active_at in (None, turn.now):
            slot.phase, slot.failure, slot.detail = "running", "", ""
            turn.announce("revived", slot=name)


def done(turn: Turn, order: Order) -> p.Json:
    name, slot = order.slot, turn.slot(order.slot)
    attempt = slot.attempt
    if order.from_foreman and slot.phase == "handoff":
        raise BadInput(f"The slot {name} waits for a person.")
    if slot.phase in WITH_AGENT and not order.commit and slot.then in ("", "finish", "nudge"):
        if attempt.completion != "marker":
            attempt.completion = "marker"
            turn.announce("done", slot=name)
            # The agent gets to end by itself, since its last words hold its cost.
            grace = turn.request.grace_seconds
            turn.actions.append(p.SetTimer(key=f"grace::{name}", seconds=grace))
        turn.actions += attempt.audit.reported(f"audit::{name}")
    elif slot.phase in (*WAITING, "parked", "finished", "failed", "handoff", "reclaimed"):
        _take_work(turn, order)
    elif order.commit or slot.phase not in ("merging", "review", "merged"):
        raise BadInput(f"The slot {name} is {slot.phase}, so it cannot be marked done.")
    return {"slot": name, "state": slot.phase, "completion": attempt.completion}


def _take_work(turn: Turn, order: Order) -> None:
    """A marker for work that no running agent holds."""
    name, slot = order.slot, turn.slot(order.slot)
    attempt = slot.attempt
    work = order.work or attempt.work
    if work is None or not work.files:
        raise BadInput(f"The slot {name} has no changes. Name a commit that has them with --rev.")
    if slot.phase in WAITING:
        take_up(turn, name, order.by)
    if order.work and order.base and (not attempt.work or work.commit != attempt.work.commit):
        turn.save(name)
        attempt.work, attempt.base, attempt.author, attempt.saved = work, order.base, None, None
    elif slot.phase == "finished":
        return
    elif slot.failure in ("rejected", "conflict") and order.from_foreman:
        raise BadInput(f"This very work of {name} was refused: {slot.detail} Recover the slot.")
    attempt.completion = "marker"
    turn.actions += attempt.audit.reported(f"audit::{name}")
    _finish(turn, name)


def take_up(turn: Turn, name: str, owner: str) -> None:
    """Give a waiting item to someone outside of a wave."""
    if wait := Admission(turn.state).obstacle(turn.items[name]):
        raise BadInput(f"The item {name} cannot start: {wait.detail}.")
    turn.begin_attempt(name, owner)


def end_agent(turn: Turn, name: str, then: Then) -> None:
    """Nothing follows until the agent has ended, and its last snapshot is in."""
    slot = turn.slot(name)
    if slot.phase != "stopping":
        turn.actions.append(p.SendSignal(job=slot.attempt.job or "", name="stop"))
    slot.phase, slot.then = "stopping", then


def grace_over(turn: Turn, name: str, _: p.Event) -> None:
    if turn.slot(name).phase in ("running", "stalled"):
        end_agent(turn, name, "finish")


def record_end(turn: Turn, name: str, event: p.ChildEnded) -> AgentResult | None:
    attempt = turn.slot(name).attempt
    attempt.run = ""
    turn.actions.append(p.Cancel(key=f"grace::{name}"))
    if event.ending != "done":
        return None
    result = AgentResult.model_validate(event.result)
    usage = attempt.author.usage + result.usage if attempt.author else result.usage
    facts = result.model_dump(include={"agent", "model", "transcript"})
    attempt.work, attempt.author = result.work, Author(**facts, usage=usage)
    turn.state.usage += result.usage
    return result


def conclude(
    turn: Turn, name: str, then: Then, event: p.ChildEnded, result: AgentResult | None
) -> None:
    """An agent has ended, and no recovery was waiting for that."""
    slot = turn.slot(name)
    attempt = slot.attempt
    if result and result.status == "finished":
        attempt.completion = attempt.completion or "inferred"
    elif attempt.completion == "inferred" and result and result.work.tree != attempt.committed_tree:
        # It woke just as it was stopped, so the evidence was not stable after all.
        attempt.completion, then = "", "park" if turn.state.hold else "nudge"
    if result and attempt.completion and result.work.files:
        audit(turn, name)
        _finish(turn, name)
        return
    if then == "nudge" and result and not attempt.completion:
        launch(turn, name, prompts.NUDGE)
        return
    turn.save(name)
    turn.actions.append(p.Cancel(key=f"fold-audit::{name}"))
    attempt.audit.waiting = False
    if then == "park":
        slot.phase = "parked"
        turn.announce("parked", slot=name)
    elif event.problem and event.problem.kind != "fault" and attempt.work is None:
        _cannot_start(turn, name, event.problem.message)
    elif result is None:
        turn.fail(name, "crashed", event.problem.message if event.problem else "It was cancelled.")
    elif attempt.completion:
        turn.fail(name, "empty", f"The agent changed nothing. {result.message[-400:]}".strip())
    elif result.status == "timed_out":
        turn.fail(name, "timeout", f"The agent's {turn.request.agent_seconds:g} s are over.")
    else:
        turn.fail(name, "crashed", result.message)


def audit(turn: Turn, name: str, _: p.Event | None = None) -> None:
    attempt = turn.slot(name).attempt
    order = inspection(turn, attempt.base, attempt.work.commit if attempt.work else attempt.base)
    turn.actions += attempt.audit.scan(f"audit::{name}", attempt.work, order)


def audited(turn: Turn, name: str, event: p.TaskDone | p.TaskFailed) -> None:
    result = turn.slot(name).attempt.audit.ended(event)
    turn.announce("audited", slot=name, status=result.status, high=result.high)


def forget_audit(turn: Turn, name: str) -> None:
    turn.actions += [p.Cancel(key=f"audit::{name}"), p.Cancel(key=f"fold-audit::{name}")]
    turn.slot(name).attempt.audit = Audit()


def inspection(turn: Turn, base: str, head: str) -> Inspect:
    shared = turn.request.model_dump(include={"repository", "options", "policy", "submodules"})
    return Inspect(**shared, base=base, head=head)


def _finish(turn: Turn, name: str) -> None:
    slot = turn.slot(name)
    slot.phase, slot.failure, slot.detail = "finished", "", ""
    slot.outside = outside(
        slot.attempt.work.files if slot.attempt.work else (), turn.items[name].scope
    )
    turn.save(name)
    completion = slot.attempt.completion
    turn.announce("finished", slot=name, completion=completion, outside_scope=list(slot.outside))


def _cannot_start(turn: Turn, name: str, cause: str) -> None:
    """Every other item would fail in the same way."""
    turn.slot(name).attempt.run = ""
    turn.fail(name, "setup", cause)
    if not turn.state.hold:
        turn.hold(f"{name} could not start. {cause}", "swarm")
