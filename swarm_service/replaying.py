"""Running again the falsifier that made a finding."""

from collections.abc import Iterable
from pathlib import Path

from swarm_service.store.reports import report_json
from verifiers.case import Case
from verifiers.errors import BadInput
from verifiers.falsifiers import catalog
from verifiers.findings import Finding
from verifiers.report import Report


def find_finding(home: Path, jobs: Iterable[str], prefix: str) -> tuple[Report, Finding] | None:
    """The first report of these jobs with a finding whose id starts with `prefix`."""
    for job in jobs:
        content = report_json(home, job)
        if content and f'"id":"{prefix}'.encode() in content:
            report = Report.model_validate_json(content)
            named = [finding for finding in report.findings if finding.id.startswith(prefix)]
            if len(named) > 1:
                ids = ", ".join(finding.id for finding in named[:10])
                raise BadInput(f"More than one finding starts with {prefix}: {ids}.")
            if named:
                return report, named[0]
    return None


def replay_case(case: Case, report: Report, finding: Finding) -> Case:
    """The same trees and seed, with nothing cached."""
    options = {"seed": report.seed, "no_cache": True, "all_findings": True, "for_merge": False}
    if finding.falsifier in catalog() and not finding.steered_by:
        only: tuple[str, ...] = (finding.falsifier,)
    else:
        # It came from a lead of another falsifier, or from the judge, so all of them run.
        only = case.options.only
    return case.model_copy(
        update={
            "title": f"Replay of {finding.id}",
            "options": case.options.model_copy(update={**options, "only": only}),
        }
    )
