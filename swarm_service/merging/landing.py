"""The last gate of a merge: it checks the report, signs, and moves the branch with its note."""

from pathlib import Path

from swarm_service.attestation import notes
from swarm_service.merging.commits import is_ancestor, tree_of
from swarm_service.merging.destination import Destination, Update, branch_ref, open_destination
from swarm_service.store.reports import load_report
from swarm_service.workflows.merge.messages import Land, Landing
from verifiers.errors import SwarmError
from verifiers.git import Repository
from verifiers.report import Report


def land(mirror: Repository, home: Path, order: Land) -> Landing:
    """Safe to repeat after a crash at any point, since git itself says how far it got."""
    report = load_report(home, order.report)
    if report is None or not is_report_of(mirror, report, order.parent, order.commit):
        raise SwarmError(f"No stored report {order.report} covers the merged result.")
    if not report.complete:
        return Landing(status="incomplete")
    if report.verdict != "accept":
        approved = order.approval and load_report(home, order.approval.report)
        if not approved or not _covers(approved, report):
            return Landing(status="unapproved")
    destination = open_destination(mirror, order.request.target)
    branch = Update(branch_ref(mirror, order.request.target.branch), order.parent, order.commit)
    with destination.lock:
        for _ in range(notes.PUSH_TRIES):
            tip = destination.read(branch.ref)
            landed = tip not in (None, order.parent) and is_ancestor(
                mirror, order.commit, tip or ""
            )
            if not landed and tip != order.parent:
                return Landing(status="moved")
            updates = [] if landed else [branch]
            noted = destination.read(notes.ATTESTATIONS)
            if not landed or order.commit not in notes.noted(mirror, noted):
                line = _attestation(mirror, home, order, report)
                added = notes.with_line(mirror, noted, order.commit, line)
                updates.append(Update(notes.ATTESTATIONS, noted, added))
            if not updates or destination.move(updates):
                at_tip = not landed or tip == order.commit
                return Landing(status="merged", notice=destination.settle(branch) if at_tip else "")
    raise SwarmError(f"{notes.ATTESTATIONS} kept moving in the target.")


def add_note(destination: Destination, ref: str, commit: str, line: str) -> None:
    with destination.lock:
        for _ in range(notes.PUSH_TRIES):
            old = destination.read(ref)
            new = notes.with_line(destination.mirror, old, commit, line)
            if new == old or destination.move([Update(ref, old, new)]):
                return
    raise SwarmError(f"{ref} kept moving in the target.")


def is_report_of(mirror: Repository, report: Report, base: str, commit: str) -> bool:
    verified = (report.subject.base, report.subject.tree)
    return verified == (tree_of(mirror, base), tree_of(mirror, commit))


def _covers(approved: Report, report: Report) -> bool:
    """An approval outlives a move of the branch, unless there is something new to look at."""
    seen = {finding.id for finding in approved.findings}
    new = [each for each in report.findings if each.effect != "note" and each.id not in seen]
    return report.verdict == "review" and not new and report.composite >= approved.composite


def _attestation(mirror: Repository, home: Path, order: Land, report: Report) -> str:
    from swarm_service.attestation.signing import sign
    from swarm_service.attestation.statement import build_statement

    statement = build_statement(
        mirror,
        order.commit,
        order.parent,
        report,
        author=order.request.author,
        approval=order.approval if report.verdict == "review" else None,
        commands=order.request.commands,
    )
    return sign(home, statement)
