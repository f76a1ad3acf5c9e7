"""Running a finding's falsifier again."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from swarm_service.api.access import Submitter
from swarm_service.api.restrictions import check_request
from swarm_service.api.services import Nonce, Services
from swarm_service.errors import NotFound
from swarm_service.replaying import find_finding, replay_case
from swarm_service.workflows.verification.request import VerificationRequest
from verifiers.record import Record

router = APIRouter(tags=["verifications"])

_NEWEST_SEARCHED = 1000


class ReplayOrder(Record):
    """The start of an id will do. Without `report`, it is the newest one with this finding."""

    finding: Annotated[str, Field(min_length=1, max_length=64)]
    report: Annotated[str | None, Field(max_length=64)] = None


class Replay(Record):
    """The verification `job` tries to find the `finding` of `report` again."""

    job: str
    finding: str
    report: str


@router.post("/v1/replays")
def replay(order: ReplayOrder, caller: Submitter, services: Services, nonce: Nonce) -> Replay:
    """Start a verification of the same patch, with the same seed and no cache."""
    if order.report:
        jobs = [services.jobs.get(order.report)]
        missing = f"Report {jobs[0].id} has no finding {order.finding!r}."
    else:
        jobs = services.jobs.list(kind="verification", limit=_NEWEST_SEARCHED)
        missing = f"No recent report has a finding {order.finding!r}. Name an older with --report."
    found = find_finding(services.home, (job.id for job in jobs), order.finding)
    if found is None:
        raise NotFound(missing)
    report, finding = found
    original = VerificationRequest.model_validate_json(services.jobs.request(report.id))
    request = VerificationRequest(case=replay_case(original.case, report, finding))
    check_request(caller, request)
    job = services.engine.submit(
        "verification",
        request,
        repository=request.case.repository,
        submitter=caller.name,
        nonce=nonce,
    )
    return Replay(job=job.id, finding=finding.id, report=report.id)
