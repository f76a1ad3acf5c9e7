"""Starting a plan, reading it, and passing an order through one of its gates."""

import re
from contextlib import suppress
from functools import partial

from pydantic import JsonValue

from swarm_service.api.members import Member
from swarm_service.api.services import Coordinator
from swarm_service.errors import Conflict, Forbidden, NotFound
from swarm_service.merging.commits import is_ancestor, tree_of
from swarm_service.merging.destination import Update, branch_ref, open_destination, read_tip
from swarm_service.plans.handover import continued
from swarm_service.plans.status import PlanStatus, State, describe
from swarm_service.plans.xbrief import load_plan
from swarm_service.store.boards import Boards
from swarm_service.store.connection import events_key
from swarm_service.store.jobs import Job
from swarm_service.workflows.agent.request import Work
from swarm_service.workflows.plan.request import (
    BUILT_IN,
    NO_FOREMAN,
    Gate,
    Item,
    Order,
    Plan,
    PlanRequest,
    PlanSettings,
)
from swarm_service.workflows.plan.state import PlanState, slug
from swarm_service.workflows.protocol import Json, as_json
from verifiers.errors import BadInput
from verifiers.git import GitError, Repository
from verifiers.record import Record, digest

_ENDINGS: dict[str, State] = {"done": "completed", "cancelled": "cancelled", "failed": "failed"}
# The other gates start agents, word their prompts, or override a check.
_FOR_SUBMITTERS = ("done", "merge", "freeze")
_LISTED_FILES = 200
_KEPT_SETTINGS = ("agent", "capacity", "agent_seconds", "quiet_seconds")


class StartPlan(PlanSettings):
    """Here `target` is the branch that the feature `branch` starts from.

    `document` is the xBRIEF. `record` is a continue.json, which the caller `named` or we found.
    """

    document: JsonValue
    record: JsonValue = None
    named: bool = False
    branch: str | None = None
    foreman: str | None = None
    auto_advance: bool | None = None
    checks: tuple[str, ...] = ()


class Started(Record):
    attached: bool
    notices: list[str]
    status: PlanStatus


def open_plans(services: Coordinator, repository: str) -> list[Job]:
    return services.jobs.list(kind="plan", repository=repository, status="running", limit=1000)


def plan_state(services: Coordinator, job: Job) -> PlanState:
    stored = services.jobs.state(job.id) if job.kind == "plan" else None
    if stored is None:
        raise NotFound(f"The job {job.id} is not a plan.")
    return PlanState.model_validate_json(stored)


def cursor(services: Coordinator, job: str) -> int:
    return int(services.redis.llen(events_key(job)))


def plan_status(services: Coordinator, job_id: str) -> PlanStatus:
    # Read first, so that no event after this status is before its cursor.
    job = services.jobs.get(job_id)
    position = cursor(services, job.id)
    job = services.jobs.get(job.id)
    status = describe(plan_state(services, job), _ENDINGS.get(job.status), position)
    return status.model_copy(update={"alerts": [job.problem.message]}) if job.problem else status


def start(services: Coordinator, submitter: str, order: StartPlan, nonce: str | None) -> Started:
    plan = load_plan(order.document)
    with Boards(services.redis).changing(order.repository) as board:
        earlier = services.jobs.list(kind="plan", repository=order.repository, limit=1000)
        for job in (job for job in earlier if job.summary.get("plan") == plan.id):
            is_same = plan_state(services, job).request.source == digest(plan)
            if job.ended is None or (is_same and _still_stands(services, job)):
                return _attach(services, job, order, is_same=is_same)
        request = _request(services, order, plan)
        for job in earlier:
            if job.ended is None and job.summary.get("branch") == request.target.branch:
                raise Conflict(f"The plan {job.summary['plan']} has {request.target.branch}.")
        request = request.model_copy(update={"claims": tuple(board.claims.values())})
        job = services.engine.submit(
            "plan", request, repository=order.repository, submitter=submitter, nonce=nonce
        )
    return Started(attached=False, notices=[], status=plan_status(services, job.id))


def _still_stands(services: Coordinator, job: Job) -> bool:
    """A finished plan whose branch was deleted may be run again."""
    request = plan_state(services, job).request
    with suppress(BadInput):
        mirror = services.mirrors.open(request.repository)
        return job.status == "done" and bool(read_tip(mirror, request.target))
    return False


def _attach(services: Coordinator, job: Job, order: StartPlan, *, is_same: bool) -> Started:
    notices = []
    if not is_same:
        notices.append(
            "The file differs from the plan that is running, which goes on as it was. To change "
            f"it: `swarm plan reset`, `swarm cancel {job.id}`, and start again."
        )
    if order.named:
        notices.append("The plan keeps its own record, so the continue.json was not read.")
    running = plan_state(services, job).request
    given = [name for name in _KEPT_SETTINGS if name in order.model_fields_set]
    kept = [name for name in given if getattr(order, name) != getattr(running, name)]
    kept += ["checks"] * (order.checks not in ((), running.plan.checks))
    kept += ["auto_advance"] * (order.auto_advance not in (None, running.plan.auto_advance))
    if kept:
        notices.append(f"The plan keeps the settings that it started with: {', '.join(kept)}.")
    if order.foreman and job.ended is None:
        _check_agents(services, [order.foreman])
        services.engine.signal(job.id, "appoint", {"foreman": order.foreman})
    return Started(attached=True, notices=notices, status=plan_status(services, job.id))


def _request(services: Coordinator, order: StartPlan, plan: Plan) -> PlanRequest:
    mirror = services.mirrors.open(order.repository)
    target = order.target.model_copy(update={"branch": order.branch or _feature_branch(plan.id)})
    changes = {
        "checks": order.checks or plan.checks,
        "auto_advance": plan.auto_advance if order.auto_advance is None else order.auto_advance,
    }
    if order.foreman != NO_FOREMAN:
        builders = (item.agent or order.agent for item in plan.items)
        _check_agents(services, [order.foreman or BUILT_IN, *builders])
    base = read_tip(mirror, order.target)
    destination, ref = open_destination(mirror, target), branch_ref(mirror, target.branch)
    existing = destination.read(ref)
    tip = existing or base
    request = PlanRequest(
        **order.model_dump(include=set(PlanSettings.model_fields) - {"target"}),
        target=target,
        plan=plan.model_copy(update={**changes, "items": _as_in_git(mirror, tip, plan)}),
        source=digest(plan),
        tip=tip,
        foreman=order.foreman or BUILT_IN,
    )
    if order.record is not None:
        request = continued(request, order.record, partial(_has, mirror, tip), named=order.named)
    if existing is None:
        destination.move([Update(ref, None, base)])
    return request.model_copy(update={"tip": read_tip(mirror, target)})


def _has(mirror: Repository, tip: str, commit: str) -> bool:
    """A commit that the mirror has never seen is on none of its branches."""
    with suppress(GitError):
        return bool(re.fullmatch("[0-9a-f]{7,64}", commit)) and is_ancestor(mirror, commit, tip)
    return False


def _check_agents(services: Coordinator, agents: list[str]) -> None:
    """On a farm only the workers know, and an agent that cannot start holds the plan."""
    if services.settings.socket:
        from swarm_service.agents.launch import find_agent

        for agent in sorted(set(agents) - {BUILT_IN, NO_FOREMAN}):
            find_agent(services.settings.home, agent)


def _feature_branch(plan: str) -> str:
    return f"feature/{slug(plan.lower())}"


def _as_in_git(mirror: Repository, tip: str, plan: Plan) -> tuple[Item, ...]:
    """Items that the branch already has are completed, and a scope's folders are marked as such."""
    log = mirror.text("log", "--first-parent", "-F", f"--grep=Plan: {plan.id}", "--format=%B", tip)
    merged = set(re.findall(rf"^Plan: {re.escape(plan.id)}\nItem: (.+)$", log, re.MULTILINE))
    folders = set(mirror.text("ls-tree", "-r", "-d", "-z", "--name-only", tip).split("\0"))
    return tuple(
        item.model_copy(
            update={
                "status": "completed" if item.id in merged else item.status,
                "scope": tuple(path + "/" * (path in folders) for path in item.scope),
            }
        )
        for item in plan.items
    )


def pass_gate(
    services: Coordinator, member: Member, job: Job, name: str, gate: Gate, nonce: str | None
) -> Json:
    badge = member.badge
    if badge is None:
        member.caller.require(
            "submit" if name in _FOR_SUBMITTERS and not gate.operator else "admin"
        )
    elif badge.job != job.id or gate.commit:
        raise Forbidden(f"The token of {badge.name} does not allow that.")
    elif badge.item is not None:
        if name != "done" or gate.slot not in ("", badge.item):
            raise Forbidden(f"The token of {badge.name} only lets it mark its own slot done.")
        gate = Gate(slot=badge.item)
    if job.kind != "plan" or job.ended is not None:
        raise Conflict(f"The job {job.id} is not a plan that is still open.")
    fields = gate.model_dump() | {"by": member.name(gate.by)}
    order = Order(**fields, from_foreman=badge is not None and badge.item is None)
    if name == "done" and badge is None:
        order = _with_work(services, plan_state(services, job), order)
    position = cursor(services, job.id)
    reply = services.engine.signal(job.id, name, as_json(order), sender=order.by, nonce=nonce)
    return {"format": 1, **reply, "cursor": position}


def _with_work(services: Coordinator, state: PlanState, order: Order) -> Order:
    """The named commit, or else what a person has added to the slot's branch."""
    request, slot, commit = state.request, state.slots.get(order.slot), order.commit
    mirror = services.mirrors.open(request.repository)
    if commit is None and slot and slot.attempt.saved and not (slot.attempt.run or slot.chores):
        ref = branch_ref(mirror, slot.attempt.branch)
        commit = open_destination(mirror, request.target).read(ref)
    if commit is None:
        return order
    try:
        base = mirror.text("merge-base", read_tip(mirror, request.target), commit)
    except GitError:
        raise BadInput(f"{commit[:12]} shares no history with {request.target.branch}.") from None
    services.mirrors.keep(request.repository, [commit])
    names = mirror.run("diff-tree", "-r", "-z", "--name-only", base, commit)
    files = names.decode(errors="replace").split("\0")[:-1][:_LISTED_FILES]
    work = Work(commit=commit, tree=tree_of(mirror, commit), files=tuple(files))
    return order.model_copy(update={"work": work, "base": base})
