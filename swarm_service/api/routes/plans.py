"""Plans, and their gates."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool

from swarm_service.api import plans
from swarm_service.api.access import Reader
from swarm_service.api.members import AnyMember, Member
from swarm_service.api.restrictions import check_request
from swarm_service.api.routes.merges import check_target
from swarm_service.api.services import Coordinator, Nonce, Services
from swarm_service.api.waiting import Wait
from swarm_service.coordinator.watchers import events_of
from swarm_service.errors import Forbidden
from swarm_service.intake import check_options
from swarm_service.plans.handover import handover
from swarm_service.plans.status import PlanStatus
from swarm_service.store.boards import Cursor
from swarm_service.store.jobs import Job, JobEvent
from swarm_service.workflows.plan.request import Gate
from swarm_service.workflows.protocol import Json
from verifiers.errors import BadInput
from verifiers.record import Record, digest

router = APIRouter(tags=["plans"])

GateName = Literal[
    "dispatch", "done", "merge", "recover", "freeze", "stop", "resume", "reset", "note"
]


class Changes(Record):
    """With `ended`, no event follows these."""

    format: Literal[1] = 1
    events: list[JobEvent]
    cursor: int
    ended: bool


def _readable(services: Coordinator, member: Member, plan: str) -> Job:
    job = services.jobs.get(plan)
    if job.kind != "plan" or (member.badge and member.badge.job != job.id):
        raise Forbidden(f"{plan} is not a plan of {member.name()}.")
    return job


@router.post("/v1/plans")
def start_plan(
    order: plans.StartPlan, member: AnyMember, services: Services, nonce: Nonce
) -> plans.Started:
    """Start a plan, or attach to the one of this id that is open."""
    caller = member.as_person("admin", "start a plan")
    check_request(caller, order)
    check_options(order.options)
    if order.options.only:
        raise BadInput("A report made with --only never allows a merge.")
    for target in filter(None, (order.target, order.backup)):
        check_target(services, caller, target)
    return plans.start(services, caller.name, order, nonce)


@router.get("/v1/plans")
def list_plans(_: Reader, services: Services, repository: str | None = None) -> list[Job]:
    """Newest first."""
    return services.jobs.list(kind="plan", repository=repository, limit=200)


@router.get("/v1/plans/{plan}", response_model=PlanStatus)
def plan_status(plan: str, member: AnyMember, services: Services) -> Response:
    """Every item, and why it waits. This only reads."""
    status = plans.plan_status(services, _readable(services, member, plan).id)
    return Response(status.model_dump_json(), media_type="application/json")


@router.get("/v1/plans/{plan}/continue")
def continue_record(plan: str, member: AnyMember, services: Services) -> dict[str, Any]:
    """The plan's continue.json."""
    return handover(plans.plan_state(services, _readable(services, member, plan)))


@router.get("/v1/plans/{plan}/changes")
async def plan_changes(
    plan: str,
    member: AnyMember,
    services: Services,
    since: Annotated[int | None, Query(ge=0, le=2**40)] = None,
    reader: Annotated[str, Query(max_length=200)] = "",
    wait: Wait = 0,
) -> Changes:
    """The events from `since` on, or those that this `reader` has not had, waiting for one."""
    job = (await run_in_threadpool(_readable, services, member, plan)).id
    place = Cursor(services.redis, digest(job, member.name(reader)))

    def look() -> Changes:
        ended = bool(services.jobs.not_open([job]))
        start = place.get() if since is None else since
        events = services.jobs.events(job, start)
        if since is None and events:
            place.set(start + len(events))
        ended = ended and start + len(events) >= plans.cursor(services, job)
        return Changes(events=events, cursor=start + len(events), ended=ended)

    return await services.engine.watchers.until(
        [events_of(job)], lambda: run_in_threadpool(look), lambda c: c.events or c.ended, wait
    )


@router.post("/v1/plans/{plan}/gates/{name}")
def pass_gate(
    plan: str, name: GateName, gate: Gate, member: AnyMember, services: Services, nonce: Nonce
) -> Json:
    """What follows from it comes as the plan's events, from the reply's `cursor` on."""
    return plans.pass_gate(services, member, _readable(services, member, plan), name, gate, nonce)
