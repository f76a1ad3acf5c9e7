"""Attesting a commit that a forge has merged."""

import time
from collections.abc import Callable
from pathlib import Path

from swarm_service.attestation.signing import sign
from swarm_service.attestation.statement import build_statement
from swarm_service.errors import Conflict
from swarm_service.store.reports import reports_of_tree
from swarm_service.workflows.merge.request import Approval
from verifiers.git import Repository
from verifiers.report import Report

# A forge that rebases puts each commit of a pull request between the base and the result.
_ANCESTORS = 1000


def attest_merged(
    mirror: Repository,
    home: Path,
    commit: str,
    approver: tuple[str, str, str] | None,
    trusted: Callable[[Report], Report | None] = lambda report: report,
) -> str:
    """`approver` is a person, the name of their token, and their reason.

    `trusted` gives as much of a report as may be signed, if any.
    """
    listing = mirror.text(
        "log", "--first-parent", f"--max-count={_ANCESTORS}", "--format=%T %H", commit, "--"
    )
    (tree, _), *ancestors = (line.split() for line in listing.splitlines())
    bases = dict(reversed(ancestors))
    deciding = (
        trusted(report)
        for report in reports_of_tree(home, tree)
        if report.subject.base in bases and report.verdict != "error"
        if report.complete or report.verdict == "reject"
    )
    if (report := next(filter(None, deciding), None)) is None:
        raise Conflict(
            f"The tree of {commit[:12]} has had no complete verification against an ancestor, "
            "under that ancestor's own rules or an admin's. "
            f"Run `swarm verify --no-cache {commit[:12]}`."
        )
    approval = None
    if report.verdict == "review" and approver:
        by, token, reason = approver
        approval = Approval(by=by, token=token, reason=reason, report=report.id, at=time.time())
    elif report.verdict != "accept":
        advice = " To sign it in your name, add --approve." * (report.verdict == "review")
        raise Conflict(
            f"The verdict on the tree of {commit[:12]} is {report.verdict} "
            f"(swarm show {report.id}).{advice}"
        )
    base = bases[report.subject.base]
    return sign(home, build_statement(mirror, commit, base, report, approval=approval))
