"""A report as a comment on a pull request."""

import re
from collections.abc import Iterator

from swarm_service.cli.text import one_line
from swarm_service.formats.wording import MARKS, evidence, facts, place, shortened
from verifiers.findings import Finding
from verifiers.report import Report
from verifiers.wording import counted

# GitHub refuses a comment of more than 65,536 characters.
_ROOM_FOR_FINDINGS = 45_000
_MOST_NOTICES = 10
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#!]")
# A word joiner keeps a forge from making a mention, a reference, an emoji or a link of these.
_LINKING = re.compile(r"(@|[#!:](?=[\w/])|www(?=\.))")


def _text(words: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", shortened(one_line(words), 500))
    return _LINKING.sub("\\1\u2060", escaped)


def _fence(code: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", code)), default=0))


def _code(words: str) -> str:
    code = shortened(one_line(words), 300)
    return f"{_fence(code, 1)} {code} {_fence(code, 1)}" if "`" in code else f"`{code}`"


def _finding(finding: Finding) -> Iterator[str]:
    where = f" at {_code(place(finding))}" if finding.path else ""
    found_by = f"{_text(finding.falsifier)}, {finding.severity}"
    yield f"**{finding.effect}** ({found_by}){where}: {_text(finding.message)}"
    for label, text in evidence(finding):
        if "\n" in text or len(text) > 100:
            code, language = shortened(text, 3000), "diff" if label == "Change" else ""
            yield f"{_text(label)}:\n\n{_fence(code, 3)}{language}\n{code}\n{_fence(code, 3)}"
        else:
            yield f"- {_text(label)}: {_code(text)}"


def render(report: Report) -> str:
    rows = [
        f"| {name} | {MARKS[layer.status]} {layer.status} | {_text(layer.summary)} |"
        for name, layer in report.layers.items()
    ]
    parts = [
        f"## {MARKS[report.verdict]} Swarm: {report.verdict}",
        f"**Why:** {_text(report.reason)}",
        "\n".join(["| Layer | Status | Summary |", "|---|---|---|", *rows]),
    ]
    stopping: list[str] = []
    notes: list[str] = []
    room = _ROOM_FOR_FINDINGS
    for finding in sorted(report.findings, key=lambda finding: finding.effect == "note"):
        block = "\n\n".join(_finding(finding))
        if (room := room - len(block) - 2) < 0:
            break
        (notes if finding.effect == "note" else stopping).append(block)
    parts += stopping
    if notes:
        summary = counted(len(notes), "note")
        parts += [f"<details><summary>{summary}</summary>", *notes, "</details>"]
    if left := len(report.findings) - len(stopping) - len(notes):
        parts.append(f"{counted(left, 'more finding')} did not fit.")
    parts += [f"> Notice: {_text(notice)}" for notice in report.notices[:_MOST_NOTICES]]
    footer = " · ".join(f"{name} {_text(text)}" for name, text in facts(report).items())
    parts.append(f"{footer} · {_code(f'swarm show {report.id}')}")
    return "\n\n".join(parts) + "\n"
