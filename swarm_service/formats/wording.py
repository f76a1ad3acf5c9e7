"""How every format words the parts of a report."""

import json
import re
from collections.abc import Iterator

from pydantic import JsonValue

from swarm_service.cli.text import printable
from verifiers.findings import Finding
from verifiers.report import Report

MARKS = {
    **dict.fromkeys(("pass", "accept"), "✓"),
    **dict.fromkeys(("warn", "review"), "!"),
    **dict.fromkeys(("fail", "reject"), "✗"),
    "unmeasured": "-",
    "error": "?",
    "note": "i",
}

_LABELS = {
    "code": "Code",
    "tests": "Tests",
    "input": "Input",
    "before": "Before",
    "after": "After",
    "diff": "Change",
    "test": "Test to paste",
    "output": "Output",
}


def place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.path, finding.line) if part)


def rule_of(finding: Finding) -> str:
    rule = finding.evidence.get("rule")
    return f"{finding.falsifier}/{rule}" if rule else finding.falsifier


def evidence(finding: Finding) -> Iterator[tuple[str, str]]:
    """Each piece of evidence with its label, the most telling first."""
    for key in dict.fromkeys((*_LABELS, *finding.evidence)):
        value = finding.evidence.get(key)
        # A lead is the same input again, in a form for other falsifiers.
        if key != "lead" and value not in (None, "", [], [place(finding)]):
            yield _LABELS.get(key, key.replace("_", " ").capitalize()), _as_text(value)


def _as_text(value: JsonValue) -> str:
    parts = value if isinstance(value, list) else [value]
    texts = (p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in parts)
    return printable("\n".join(texts)).strip("\n")


def explained(finding: Finding) -> str:
    """The message and the evidence, as plain text."""
    pieces = (
        f"{label}:\n{text}" if "\n" in text else f"{label}: {text}"
        for label, text in evidence(finding)
    )
    return "\n".join((printable(finding.message), *pieces))


def facts(report: Report) -> dict[str, str]:
    mutation = report.mutation
    killed = f"{mutation.killed} of {mutation.tried}" if mutation and mutation.tried else ""
    known = {
        "Composite": f"{report.composite:.2f}",
        "Risk": f"{report.risk.score:.2f}",
        "Mutants killed": killed,
        "Sandbox": report.sandbox,
        "Time": duration(report.seconds),
    }
    return {name: text for name, text in known.items() if text}


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def repository_name(mirror: str) -> str:
    """A mirror's name ends in a hash, which tells apart repositories of one name."""
    return re.sub(r"-[0-9a-f]{8}$", "", mirror)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
