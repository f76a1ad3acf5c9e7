"""A report as text: coloured in a terminal, and plain when piped."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import click

from swarm_service.cli.text import clipped, counted, one_line, printable

Json = Mapping[str, Any]

MARKS = {"pass": "✓", "warn": "!", "fail": "✗", "unmeasured": "-", "error": "?"}
COLOURS = {
    **dict.fromkeys(("pass", "accept"), "green"),
    **dict.fromkeys(("warn", "review"), "yellow"),
    **dict.fromkeys(("fail", "reject"), "red"),
    **dict.fromkeys(("unmeasured", "note"), "bright_black"),
    "error": "magenta",
}

_EVIDENCE = ("rule", "tests", "input", "before", "after", "diff", "test", "output")
_EFFECTS = ("reject", "review", "note")
_BRIEF_LINES = 25
_BRIEF_NOTES = 5
_BRIEF_NAMES = 5
_BRIEF_WIDTH = 300
_SUMMARY_WIDTH = 120


def print_report(report: Json, *, full: bool = False) -> None:
    echo(report_text(report, full=full))


def report_text(report: Json, *, full: bool = False) -> str:
    """Unless `full`, long evidence and long lists are cut short."""
    return "\n".join(_report_lines(report, full))


def print_finding(finding: Json) -> None:
    echo("\n".join(_finding_lines(finding, full=True)))


def echo(text: str) -> None:
    click.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def styled(word: str, text: str | None = None) -> str:
    """`text` in the colour of the verdict, status or effect `word`."""
    return click.style(text or word, fg=COLOURS.get(word), bold=word in ("accept", *_EFFECTS[:2]))


def _report_lines(report: Json, full: bool) -> Iterator[str]:
    verdict = report["verdict"]
    yield f"{styled(verdict, verdict.upper())}  {one_line(report['subject']['title'])}"
    yield printable(report["reason"])
    yield ""
    for name, layer in report["layers"].items():
        status = layer["status"]
        summary = one_line(layer["summary"])
        if not full or layer["summary"] == report["reason"]:
            summary = clipped(summary, _SUMMARY_WIDTH)
        yield f"  {name:<11} {styled(status, f'{status:<10}')}  {summary}"
        yield from _set_aside(layer, full)
    findings = sorted(report["findings"], key=lambda finding: _EFFECTS.index(finding["effect"]))
    stopping = sum(finding["effect"] != "note" for finding in findings)
    shown = findings if full else findings[: stopping + _BRIEF_NOTES]
    for finding in shown:
        yield ""
        yield from _finding_lines(finding, full)
        yield click.style(f"    swarm replay {finding['id']} --report {report['id']}", dim=True)
    if left := len(findings) - len(shown):
        yield f"\n{counted(left, 'more note')}: swarm show {report['id']}"
    if report["notices"]:
        yield ""
        yield from (f"Notice: {printable(notice)}" for notice in report["notices"])
    yield ""
    if full and report["risk"]["reasons"]:
        yield f"Risk: {one_line('; '.join(report['risk']['reasons']))}"
    yield click.style(_footer(report), dim=True)


def _set_aside(layer: Json, full: bool) -> Iterator[str]:
    for name, falsifier in layer["falsifiers"].items():
        lists = {label.replace("_", " "): names for label, names in falsifier["listed"].items()}
        if full:
            yield f"{'':14}{name}: {falsifier['status']}, {one_line(falsifier['summary'])}"
            gaps = [f"{gap['subject']} ({gap['reason']})" for gap in falsifier["unmeasured"]]
            lists["not measured"] = gaps
        for label, names in lists.items():
            if names:
                shown = names if full else names[:_BRIEF_NAMES]
                more = f" and {len(names) - len(shown):,} more" if shown != names else ""
                yield f"{'':16}{one_line(label)}: {one_line(', '.join(shown))}{more}"


def _finding_lines(finding: Json, full: bool) -> Iterator[str]:
    place = ":".join(str(part) for part in (finding["path"], finding["line"]) if part)
    heading = (styled(finding["effect"]), one_line(finding["falsifier"]), one_line(place))
    yield "  ".join(filter(None, heading))
    yield from (f"    {line}" for line in printable(finding["message"]).split("\n"))
    evidence = finding["evidence"]
    others = [key for key in evidence if key not in _EVIDENCE] if full else []
    for key in (*_EVIDENCE, *others):
        if evidence.get(key) not in (None, "", []):
            lines = _value_lines(evidence[key])
            lines = lines if full else _shortened(lines, keep_end=key == "output")
            label = click.style(f"    {one_line(key)}:", dim=True)
            if len(lines) == 1:
                yield f"{label} {lines[0]}"
            else:
                yield label
                yield from (f"      {line}".rstrip() for line in lines)


def _value_lines(value: object) -> list[str]:
    parts = value if isinstance(value, list) else [value]
    texts = (p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in parts)
    return printable("\n".join(texts)).strip("\n").split("\n")


def _shortened(lines: list[str], *, keep_end: bool) -> list[str]:
    if (left := len(lines) - _BRIEF_LINES) > 1:
        gap = f"... {counted(left, 'more line')}"
        lines = [gap, *lines[left:]] if keep_end else [*lines[:_BRIEF_LINES], gap]
    return [clipped(line, _BRIEF_WIDTH) for line in lines]


def _footer(report: Json) -> str:
    facts = [f"composite {report['composite']:.2f}", f"risk {report['risk']['score']:.2f}"]
    if (mutation := report.get("mutation")) and mutation["tried"]:
        facts.append(f"{mutation['killed']} of {counted(mutation['tried'], 'mutant')} killed")
    facts += [f"sandbox {report['sandbox']}", f"{report['seconds']:.1f} s"]
    return f"{', '.join(facts)}\nswarm show {report['id']}"
