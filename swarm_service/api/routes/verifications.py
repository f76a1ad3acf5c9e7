"""Submitting a patch."""

from typing import Annotated

from fastapi import APIRouter, Query

from swarm_service.api.access import Submitter
from swarm_service.api.intake import accept, work_key
from swarm_service.api.services import Nonce, Services
from swarm_service.client.shapes import Priority
from swarm_service.store.jobs import Submitted
from swarm_service.submission import Submission
from swarm_service.workflows.verification.request import VerificationRequest

router = APIRouter(tags=["verifications"])


@router.post("/v1/verifications")
def verify(
    submission: Submission,
    caller: Submitter,
    services: Services,
    nonce: Nonce,
    priority: Priority = "normal",
    series: Annotated[str | None, Query(max_length=500)] = None,
) -> Submitted:
    """Verify a patch. The same work gives the same job, and a `series` keeps only its newest."""
    case = accept(services, caller, submission)
    return services.engine.submit(
        "verification",
        VerificationRequest(case=case),
        repository=case.repository,
        submitter=caller.name,
        priority=priority,
        key=work_key(services, case),
        series=series,
        nonce=nonce,
    )
