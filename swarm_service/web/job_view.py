"""The view of one job: what every kind has, and what its own kind adds."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, cast

from swarm_service import client
from swarm_service.api.plans import plan_status
from swarm_service.api.routes.formats import patch_of
from swarm_service.api.services import Coordinator
from swarm_service.cli.progress import Progress
from swarm_service.errors import NotFound
from swarm_service.fingerprint import patch_fingerprint
from swarm_service.formats.html import report_view
from swarm_service.store.jobs import Job
from swarm_service.store.learning import Learning
from swarm_service.store.reports import load_report
from swarm_service.web.graph import lay_out
from swarm_service.web.rows import row_of
from swarm_service.web.swebench import swebench_view
from swarm_service.web.visit import View, Visit
from verifiers.findings import Finding
from verifiers.git import GitError
from verifiers.guarded import GUARD

_LOG_TAIL = 2**17
_MOST_EVENTS = 5000


def job_view(visit: Visit) -> View:
    services = visit.services
    job = services.jobs.get(visit.address.job)
    logs = services.logs.sizes(job.id)
    log = visit.address.log or (next(iter(logs), "") if job.kind == "agent" else "")
    start = max(logs.get(log, 0) - _LOG_TAIL, 0)
    shared = {
        "job": job,
        "row": row_of(job),
        "parent": next((row for row in visit.rows if row.id == job.parent), None),
        "listing": visit.listing([row for row in visit.rows if row.parent == job.id]),
        "logs": logs,
        "log": log,
        "log_is_cut": start > 0,
        "log_text": services.logs.read(job.id, log, start).decode(errors="replace"),
    }
    own = _KINDS[job.kind](visit, job) if job.kind in _KINDS else View("job.html", {})
    return View(own.template, shared | own.values)


def _verification(visit: Visit, job: Job) -> View:
    services = visit.services
    with suppress(NotFound):
        values, patch = _finished(services, job.id)
        dismissals = Learning(services.redis).dismissals(patch)
        return View("verification.html", values | {"dismissals": dismissals, "guard": GUARD})
    progress, findings = Progress(), {}
    for event in services.jobs.events(job.id, 0, _MOST_EVENTS):
        progress.update(cast(client.JobEvent, event.model_dump()))
        if event.name == "finding":
            finding = Finding.model_validate(event.data)
            findings[finding.id] = finding
    return View("progress.html", {"progress": progress, "findings": [*findings.values()]})


@lru_cache(maxsize=8)
def _finished(services: Coordinator, job: str) -> tuple[dict[str, Any], str]:
    """What is shown of a report, and the fingerprint of its patch. Neither changes."""
    if (report := load_report(services.home, job)) is None:
        raise NotFound(job)
    subject, patch = report.subject, ""
    with suppress(GitError, NotFound):
        mirror = services.mirrors.open(subject.repository)
        patch = patch_fingerprint(mirror, subject.repository, subject.base, subject.tree)
    return report_view(report, patch_of(services, subject)), patch


def _plan(visit: Visit, job: Job) -> View:
    plan = plan_status(visit.services, job.id)
    graph = lay_out({item.id: item.blockers for item in plan.items})
    merged = {item.id for item in plan.items if item.state == "merged"}
    return View("plan.html", {"plan": plan, "graph": graph, "merged": merged})


_KINDS: dict[str, Callable[[Visit, Job], View]] = {
    "verification": _verification,
    "plan": _plan,
    "swebench": swebench_view,
}
