"""Dismissing a finding, and what the swarm has learned."""

import time
from typing import Annotated

from fastapi import APIRouter
from pydantic import StringConstraints

from swarm_service.api.access import Admin, Reader
from swarm_service.api.routes.reports import stored_report
from swarm_service.api.services import Services
from swarm_service.dismissing import dismiss
from swarm_service.statistics import Statistics, statistics
from swarm_service.store.learning import Learning
from verifiers.record import Record
from verifiers.report import Report
from verifiers.weighing import Dismissal

router = APIRouter(tags=["learning"])

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class DismissalRequest(Record):
    """`by` counts only from the coordinator's own machine. Elsewhere the token says who asks."""

    finding: _Text
    reason: _Text
    by: _Text | None = None


@router.post("/v1/reports/{job}/dismissals")
def dismiss_finding(
    job: str, request: DismissalRequest, caller: Admin, services: Services
) -> Dismissal:
    """Mark a finding as wrong, so that it no longer stops this patch."""
    report = Report.model_validate_json(stored_report(services, job))
    by = request.by if caller.local and request.by else caller.name
    mirror = services.mirrors.open(report.subject.repository)
    wish = Dismissal(finding=request.finding, by=by, reason=request.reason, at=time.time())
    return dismiss(Learning(services.redis), mirror, report, wish)


@router.get("/v1/stats")
def get_statistics(caller: Reader, services: Services) -> Statistics:
    """What the bandit believes, and each agent's record."""
    return statistics(Learning(services.redis), time.time())
