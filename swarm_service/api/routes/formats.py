"""A stored report, in the formats that other tools read."""

from contextlib import suppress

from fastapi import APIRouter, Response

from swarm_service import formats
from swarm_service.api.access import Reader
from swarm_service.api.routes.reports import stored_report
from swarm_service.api.services import Coordinator, Services
from swarm_service.errors import NotFound
from verifiers.git import GitError
from verifiers.report import Report, Subject

router = APIRouter(tags=["reports"])

_CONTENT: dict[str, dict[str, str]] = {
    media_type: {} for media_type in formats.MEDIA_TYPES.values()
}


def patch_of(services: Coordinator, subject: Subject) -> str:
    """Empty once the mirror has let the trees go."""
    with suppress(GitError, NotFound):
        mirror = services.mirrors.open(subject.repository)
        diff = mirror.run("diff-tree", "-r", "-p", "-M", subject.base, subject.tree)
        return diff.decode(errors="replace")
    return ""


@router.get(
    "/v1/reports/{job}/{form}", response_class=Response, responses={200: {"content": _CONTENT}}
)
def get_formatted_report(job: str, form: formats.Format, _: Reader, services: Services) -> Response:
    """The report of a finished verification, for a pull request, a browser or a CI system."""
    report = Report.model_validate_json(stored_report(services, job))
    diff = patch_of(services, report.subject) if form == "html" else ""
    return Response(
        formats.render(report, form, diff),
        media_type=formats.MEDIA_TYPES[form],
        headers={"X-Content-Type-Options": "nosniff"},
    )
