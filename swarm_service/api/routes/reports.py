"""Stored reports."""

from fastapi import APIRouter, Response

from swarm_service.api.access import Reader
from swarm_service.api.services import Services
from swarm_service.errors import NotFound
from swarm_service.store.reports import report_json
from verifiers.report import Report

router = APIRouter(tags=["reports"])


def stored_report(services: Services, job: str) -> bytes:
    """`job` is an id, or a prefix that only one id has."""
    found = services.jobs.get(job)
    if content := report_json(services.home, found.id):
        return content
    raise NotFound(f"Job {found.id} ({found.kind}, {found.status}) has no report")


@router.get("/v1/reports/{job}", response_model=Report)
def get_report(job: str, caller: Reader, services: Services) -> Response:
    """The report of a finished verification."""
    return Response(stored_report(services, job), media_type="application/json")
