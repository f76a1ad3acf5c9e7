"""Marks a report's finding as wrong."""

from swarm_service.fingerprint import patch_fingerprint
from swarm_service.store.learning import Learning
from verifiers.errors import BadInput
from verifiers.findings import Finding
from verifiers.git import Repository
from verifiers.guarded import GUARD
from verifiers.masking import masked
from verifiers.report import Report
from verifiers.weighing import Dismissal
from verifiers.wording import some


def dismiss(learning: Learning, mirror: Repository, report: Report, wish: Dismissal) -> Dismissal:
    """`wish.finding` may be the start of an id. Returns the dismissal that stands."""
    finding, subject = _named(report, wish.finding), report.subject
    if finding.falsifier == GUARD:
        raise BadInput(
            f"Finding {finding.id} cannot be wrong, and asks a person to look: {finding.message}"
        )
    patch = patch_fingerprint(mirror, subject.repository, subject.base, subject.tree)
    dismissal = masked(wish.model_copy(update={"report": report.id, "finding": finding.id}))
    return learning.dismiss(subject.repository, patch, dismissal)


def _named(report: Report, prefix: str) -> Finding:
    named = [finding for finding in report.findings if finding.id.startswith(prefix.lower())]
    if len(named) == 1:
        return named[0]
    ids = some([finding.id for finding in named or report.findings], 10) or "none"
    problem = "more than one finding that starts with" if named else "no finding"
    raise BadInput(f"Report {report.id} has {problem} {prefix!r} (it has {ids})")
