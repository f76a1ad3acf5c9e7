"""Dispatched workers, and what an agent may ask about its own work."""

from typing import Literal

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool

from swarm_service.api import boards, sessions
from swarm_service.api.intake import accept, work_key
from swarm_service.api.members import AnyMember
from swarm_service.api.restrictions import check_request
from swarm_service.api.routes.boards import Key
from swarm_service.api.routes.merges import check_target
from swarm_service.api.routes.objects import Name
from swarm_service.api.services import Nonce, Services
from swarm_service.api.waiting import Wait
from swarm_service.board.view import WorkerStatus
from swarm_service.coordinator.watchers import end_of, events_of
from swarm_service.errors import Forbidden
from swarm_service.intake import check_options
from swarm_service.store.jobs import Job
from swarm_service.store.reports import load_report
from swarm_service.store.tokens import Caller
from swarm_service.submission import Submission
from swarm_service.workflows.protocol import as_json
from swarm_service.workflows.session.request import Claims, Lines
from swarm_service.workflows.verification.request import VerificationRequest
from verifiers.record import Record
from verifiers.report import Report

router = APIRouter(tags=["workers"])


class OwnPatch(Record):
    """A base64 diff on the agent's own base."""

    patch: str
    fail_to_pass: Lines = ()


class OwnVerification(Record):
    job: Job
    report: Report | None


@router.post("/v1/boards/{name}/workers")
def dispatch(
    name: Name, order: sessions.Dispatch, member: AnyMember, services: Services, key: Key
) -> WorkerStatus:
    """Start a worker on a prompt, or on a task of the board."""
    caller = member.as_person("admin", "start workers")
    check_request(caller, order)
    check_target(services, caller, order.target)
    check_options(order.options)
    with boards.changing(services, name) as scene:
        return sessions.status_of(services, sessions.dispatch(scene, caller.name, order, key))


@router.get("/v1/boards/{name}/workers/{worker}")
async def worker_status(
    name: Name,
    worker: str,
    member: AnyMember,
    services: Services,
    until: Literal["running", "exited"] = "exited",
    wait: Wait = 0,
) -> WorkerStatus:
    member.enter(name)
    job = (await run_in_threadpool(sessions.find_session, services, name, worker)).id
    return await services.engine.watchers.until(
        [events_of(job)],
        lambda: run_in_threadpool(sessions.status_of, services, job),
        lambda s: s.verification or (until == "running" and s.status in ("running", "paused")),
        wait,
    )


@router.get("/v1/boards/{name}/workers/{worker}/diff")
def worker_diff(name: Name, worker: str, member: AnyMember, services: Services) -> sessions.Diff:
    """All that the worker has changed so far, committed or not."""
    member.enter(name)
    return sessions.read_diff(services, sessions.find_session(services, name, worker))


@router.post("/v1/boards/{name}/workers/{worker}/report")
def report(
    name: Name, worker: str, claims: Claims, member: AnyMember, services: Services, nonce: Nonce
) -> Claims:
    """Store the worker's claims, in place of its earlier ones."""
    member.enter(name, "admin")
    job = sessions.find_session(services, name, worker).id
    if member.badge and member.badge.job != job:
        raise Forbidden(f"{member.name()} can report only on its own work.")
    services.engine.signal(job, "report", as_json(claims), nonce=nonce)
    return claims


@router.post("/v1/boards/{name}/workers/{worker}/stop")
def stop(name: Name, worker: str, member: AnyMember, services: Services) -> WorkerStatus:
    """End the worker's agent, and keep its work."""
    member.as_person("submit", "stop workers")
    job = sessions.find_session(services, name, worker)
    if job.ended is None:
        services.engine.signal(job.id, "stop")
    return sessions.status_of(services, job.id)


@router.post("/v1/boards/{name}/workers/{worker}/promotion")
def promote(name: Name, worker: str, member: AnyMember, services: Services, nonce: Nonce) -> Job:
    """Put the worker's work in the merge queue. The answer is the merge's job."""
    caller = member.as_person("submit", "promote work")
    with boards.changing(services, name) as scene:
        session = sessions.find_session(services, name, worker)
        return sessions.promote(scene, caller.name, session, nonce)


@router.post("/v1/own/verifications")
def verify_own(own: OwnPatch, member: AnyMember, services: Services, nonce: Nonce) -> Job:
    """An agent's own patch, judged as its merge will be. Only the newest goes on."""
    if (agent := member.agent) is None:
        raise Forbidden("This is for an agent's token. Use POST /v1/verifications.")
    options = agent.options.model_copy(update={"fail_to_pass": own.fail_to_pass, "reviewer": None})
    shared = agent.model_dump(include={"repository", "base", "title", "policy", "submodules"})
    # Its options are those that were allowed to whoever started it.
    starter = Caller(member.caller.name, frozenset(), local=True)
    case = accept(services, starter, Submission(**shared, patch=own.patch, options=options))
    return services.engine.submit(
        "verification",
        VerificationRequest(case=case),
        repository=case.repository,
        submitter=starter.name,
        key=work_key(services, case),
        series=starter.name,
        nonce=nonce,
    )


@router.get("/v1/own/verifications/{job}")
async def own_verification(
    job: str, member: AnyMember, services: Services, wait: Wait = 0
) -> OwnVerification:
    def look() -> OwnVerification:
        found = services.jobs.get(job)
        if found.submitter != member.caller.name:
            raise Forbidden(f"{member.name()} did not ask for that verification.")
        return OwnVerification(job=found, report=load_report(services.home, found.id))

    return await services.engine.watchers.until(
        [end_of(job)], lambda: run_in_threadpool(look), lambda own: own.job.ended, wait
    )
