"""Running one verification to its report."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from swarm_service.client import Client, Job, JobEvent
from swarm_service.submitting.prepare import prepare
from swarm_service.submitting.request import VerifyRequest
from verifiers.errors import BadInput, CannotVerify

Report = dict[str, Any]


def verify(
    client: Client, request: VerifyRequest, on_event: Callable[[JobEvent], None] | None = None
) -> Report:
    job = client.verify(prepare(client, request))["id"]
    if on_event:
        for event in client.events(job):
            on_event(event)
    check_ending(client.wait(job))
    return fetch_report(client, job)


def check_ending(job: Job) -> Job:
    """The job, unless it failed or was cancelled: that is raised."""
    if problem := job["problem"]:
        raise (BadInput if problem["kind"] == "bad_input" else CannotVerify)(problem["message"])
    if job["status"] == "cancelled":
        raise CannotVerify(f"The {job['kind']} {job['id']} was cancelled. {job['note']}".strip())
    return job


def fetch_report(client: Client, job: str) -> Report:
    report: Report = client.get(f"/v1/reports/{quote(job, safe='')}")
    return report
