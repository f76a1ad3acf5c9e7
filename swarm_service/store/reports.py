"""Finished reports, on the coordinator's disk beside the other files of their jobs."""

from pathlib import Path

from swarm_service.disk import write_whole
from verifiers.report import Report


def save_report(home: Path, report: Report) -> None:
    """The report is whole and on disk before its job is said to be done."""
    write_whole(_path(home, report.id), report.model_dump_json().encode(), durably=True)
    entry = _index(home, report.subject.tree) / report.id
    entry.parent.mkdir(parents=True, exist_ok=True)
    entry.touch()


def report_json(home: Path, job: str) -> bytes | None:
    try:
        return _path(home, job).read_bytes() if job.isalnum() else None
    except FileNotFoundError:
        return None


def load_report(home: Path, job: str) -> Report | None:
    content = report_json(home, job)
    return None if content is None else Report.model_validate_json(content)


def reports_of_tree(home: Path, tree: str) -> list[Report]:
    """The reports on a patched tree that are still kept, newest first."""
    entries = _index(home, tree).glob("*") if tree.isalnum() else ()
    reports = filter(None, (load_report(home, entry.name) for entry in entries))
    return sorted(reports, key=lambda report: report.created, reverse=True)


def _index(home: Path, tree: str) -> Path:
    return home / "reports-by-tree" / tree


def _path(home: Path, job: str) -> Path:
    return home / "jobs" / job / "report.json"
