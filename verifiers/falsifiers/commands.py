"""Tries to show that one of the project's own gates, such as its type checker, fails anew."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from verifiers.errors import CannotVerify
from verifiers.findings import Finding, Outcome, combined, unmeasured
from verifiers.gates import Gate, GateRun
from verifiers.trial import Trial
from verifiers.wording import counted

_PATH = re.compile(r"([\w@+./-]+)(?:[:(](\d+))?")
_SHOWN_LINES = 20
_NOT_FOUND = (126, 127)


class Complaint(NamedTuple):
    """`gist` stays the same when code moves to another line."""

    path: str
    line: int | None
    gist: str
    text: str


def run(trial: Trial) -> Outcome:
    commands = trial.case.policy.commands
    gates = (Gate(trial.workspace, name, command) for name, command in commands.items())
    return combined([_judge(trial, gate) for gate in gates])


def _judge(trial: Trial, gate: Gate) -> Outcome:
    case, measured = trial.case, {"commands": 1}
    for tree in dict.fromkeys((case.patched, gate.with_trusted_settings())):
        if (first := gate.run(tree)).passed:
            continue
        base = gate.run_base()
        if base.exceeded or base.exit_code in _NOT_FOUND:
            raise CannotVerify(
                f"verification.commands.{gate.name} cannot run on the base: {base.summary()}"
            )
        known = _complaints(trial, case.base, base)
        new = _beyond(_complaints(trial, tree, first), known)
        if not base.passed and not known and not new:
            return unmeasured(gate.name, f"it fails on the base too: {base.summary()}")
        if not base.passed and not new and not first.exceeded:
            continue
        second = gate.run(tree)
        again = {complaint.gist for complaint in _beyond(_complaints(trial, tree, second), known)}
        new = [complaint for complaint in new if complaint.gist in again]
        if second.passed or not (base.passed or new or second.exceeded):
            return Outcome(measured=measured, listed={"flaky": (gate.name,)})
        return Outcome(measured=measured, findings=(_finding(trial, gate, tree, second, new),))
    return Outcome(measured=measured, listed={"failing on the base": gate.known_failure})


def _finding(trial: Trial, gate: Gate, tree: str, done: GateRun, new: list[Complaint]) -> Finding:
    how = f"reports {counted(len(new), 'new problem')}" if new else "fails, and did not on the base"
    if tree != trial.case.patched:
        how += ", unless it gets the settings that the patch changes"
    shown = "\n".join(complaint.text for complaint in new[:_SHOWN_LINES])
    return Finding(
        layer="quality",
        falsifier="commands",
        severity="medium",
        effect="review",
        path=new[0].path if new else None,
        line=new[0].line if new else None,
        message=f"The project's gate {gate.name} (`{gate.command.run}`) {how}",
        cause=f"gate {gate.name} fails",
        evidence={"rule": gate.name, "output": shown or done.summary()},
    )


def _complaints(trial: Trial, tree: str, done: GateRun) -> list[Complaint]:
    """The lines that name a file of the tree, and those indented under a file's bare name."""
    paths = set(trial.workspace.repository.paths(tree))
    directory = trial.case.policy.environment.directory
    old_names = {file.path: file.old_path for file in trial.case.files}
    found, heading, previous = [], None, ""
    for text in done.output.splitlines():
        written, path, line = _place(text, paths, directory)
        if path and text.strip().removesuffix(":") == written:
            heading = path
        elif not text.startswith((" ", "\t")):
            heading = None
        # Some tools point at the place on a line of its own, under their message.
        whole = f"{previous}\n{text}" if text.lstrip().startswith("-->") else text
        if path := path or heading:
            rest = re.sub(r"\d+|\s+", "", whole.replace(written, ""))
            found.append(Complaint(path, line, f"{old_names.get(path, path)} {rest}", whole))
        previous = text
    return found


def _place(text: str, paths: Collection[str], directory: str) -> tuple[str, str | None, int | None]:
    for match in _PATH.finditer(text[:1000]):
        name = match[1].removeprefix("./")
        for path in (f"{directory}/{name}", name):
            if path in paths:
                return match[1], path, int(match[2][:9]) if match[2] else None
    return "", None, None


def _beyond(complaints: list[Complaint], known: list[Complaint]) -> list[Complaint]:
    excused = Counter(complaint.gist for complaint in known)
    new = []
    for complaint in complaints:
        excused[complaint.gist] -= 1
        if excused[complaint.gist] < 0:
            new.append(complaint)
    return new
