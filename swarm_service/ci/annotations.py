"""GitHub tests a pull request's trial merge, and shows annotations on the lines of its head."""

from swarm_service.submitting.checkout import Checkout
from verifiers.diff import ChangedFile, changed_files
from verifiers.findings import Finding
from verifiers.report import Report


def on_lines_of(report: Report, checkout: Checkout, head: str) -> Report:
    """The report, with each finding where `head` has its line."""
    if not (report.findings and (commit := checkout.find(head))):
        return report
    differing = changed_files(checkout.git, report.subject.tree, commit)
    files: dict[str | None, ChangedFile] = {file.old_path: file for file in differing}
    findings = tuple(_moved(finding, files.get(finding.path)) for finding in report.findings)
    return report.model_copy(update={"findings": findings})


def _moved(finding: Finding, file: ChangedFile | None) -> Finding:
    if file is None:
        return finding
    line = finding.line and _line_after(file, finding.line)
    return finding.model_copy(update={"path": file.path, "line": line})


def _line_after(file: ChangedFile, line: int) -> int:
    shift = 0
    for hunk in file.hunks:
        if line >= hunk.old_start + max(hunk.old_count, 1):
            shift += hunk.count - hunk.old_count
        elif hunk.old_count and line >= hunk.old_start:
            return max(hunk.start, 1)
    return line + shift
