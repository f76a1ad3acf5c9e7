"""Jobs of every kind."""

import json
from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import Field, ValidationError
from starlette.concurrency import run_in_threadpool

from swarm_service.api.access import Reader, Submitter
from swarm_service.api.failures import described
from swarm_service.api.restrictions import check_request
from swarm_service.api.services import Nonce, Services
from swarm_service.api.waiting import Wait
from swarm_service.client.shapes import Priority, Status
from swarm_service.coordinator.watchers import end_of
from swarm_service.errors import NotFound
from swarm_service.store.jobs import Job, Submitted
from swarm_service.workflows.protocol import Json
from verifiers.errors import BadInput
from verifiers.record import Record

router = APIRouter(tags=["jobs"])


class Order(Record):
    """One `key` gives one job. A newer job of a `series` cancels the older."""

    kind: str
    request: Json
    repository: str = Field("", max_length=100)
    priority: Priority = "normal"
    key: str | None = None
    series: str | None = None


class SignalOrder(Record):
    name: str
    data: Json = {}


@router.post("/v1/jobs")
def submit_job(order: Order, caller: Submitter, services: Services, nonce: Nonce) -> Submitted:
    """Start a job of any kind. Most kinds need an admin's token here, and have their own route."""
    workflows = services.engine.workflows
    if order.kind not in workflows:
        raise BadInput(f"{order.kind[:80]!r} is not a kind of job: {', '.join(sorted(workflows))}")
    caller.require(workflows[order.kind].scope)
    try:
        request = workflows[order.kind].request.model_validate_json(json.dumps(order.request))
    except ValidationError as error:
        raise BadInput(f"the request is not valid: {described(error)}") from None
    check_request(caller, request)
    options = order.model_dump(exclude={"kind", "request"})
    return services.engine.submit(
        order.kind, request, submitter=caller.name, nonce=nonce, **options
    )


@router.get("/v1/jobs")
def list_jobs(
    _: Reader,
    services: Services,
    kind: str | None = None,
    repository: str | None = None,
    status: Status | None = None,
    parent: str | None = None,
    before: Annotated[float | None, Query(allow_inf_nan=False, ge=1, le=1e12)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> list[Job]:
    """Newest first. For the next page, give the last one's `created` as `before`."""
    return services.jobs.list(
        kind=kind, repository=repository, status=status, parent=parent, before=before, limit=limit
    )


@router.post("/v1/jobs/ended")
async def ended_jobs(
    jobs: Annotated[list[str], Body(max_length=1000)], _: Reader, services: Services, wait: Wait = 0
) -> list[Job]:
    """Those of the jobs that have ended, waiting for the first. It takes full ids."""

    def look() -> list[Job]:
        names = services.jobs.not_open(jobs)
        ended = services.jobs.many(names)
        if unknown := set(names) - {job.id for job in ended}:
            raise NotFound(f"there is no job {unknown.pop()[:80]!r}")
        return ended

    topics = [end_of(job) for job in jobs]
    return await services.engine.watchers.until(
        topics, lambda: run_in_threadpool(look), bool, wait if jobs else 0
    )


@router.get("/v1/jobs/{job}")
async def get_job(job: str, _: Reader, services: Services, wait: Wait = 0) -> Job:
    """One job, by its id or a unique start of it, waiting for it to end."""
    found = await run_in_threadpool(services.jobs.get, job)
    if found.ended is not None or not wait:
        return found
    return await services.engine.watchers.until(
        [end_of(found.id)],
        lambda: run_in_threadpool(services.jobs.get, found.id),
        lambda latest: latest.ended is not None,
        wait,
    )


@router.post("/v1/jobs/{job}/cancel")
def cancel_job(job: str, caller: Submitter, services: Services) -> Job:
    """Stop a job, with its tasks and children. One that has ended stays as it is."""
    found = services.jobs.get(job)
    if found.submitter != caller.name and (found.kind != "verification" or found.parent):
        caller.require("admin")
    return services.engine.cancel(found.id, f"cancelled by {caller.name}")


@router.post("/v1/jobs/{job}/signals")
def signal_job(
    job: str, signal: SignalOrder, caller: Submitter, services: Services, nonce: Nonce
) -> Json:
    """Send a command to a running job, and get its reply."""
    found = services.jobs.get(job)
    workflow = services.engine.workflows.get(found.kind)
    caller.require(workflow.scope if workflow else "admin")
    return services.engine.signal(
        found.id, signal.name, signal.data, sender=caller.name, nonce=nonce
    )
