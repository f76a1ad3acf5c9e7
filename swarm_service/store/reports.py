"""Finished reports, on the coordinator's disk beside the other files of their jobs."""

import os
import tempfile
from pathlib import Path

from verifiers.report import Report


def save_report(home: Path, report: Report) -> None:
    """The report is whole and on disk before its job is said to be done."""
    path = _path(home, report.id)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(report.model_dump_json().encode())
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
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
