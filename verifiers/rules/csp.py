"""Faults of a content security policy, written as a header, in a page or as settings."""

import re
from collections.abc import Iterator

from verifiers.findings import Severity
from verifiers.rules.matches import Match
from verifiers.rules.sources import Source

_DIRECTIVE = re.compile(
    r"(default|script|object|style|img|font|connect|media|frame|child|worker|manifest)[-_]?src"
    r"(?:[-_]?(?:elem|attr))?\b|(frame[-_]?ancestors|base[-_]?uri|form[-_]?action)\b",
    re.IGNORECASE,
)
_OPENS_LIST = re.compile(r"""["']?\]?\s*[:=]\s*[\[(]""")
_EXPRESSION = re.compile(
    r"(?<![\w-])unsafe[-_](?:inline|eval)\b"
    r"""|(?<![^\s"'`\[(,])(?:\*|https?:|data:)(?![^\s"'`\]),;\\])""",
    re.IGNORECASE,
)
_PINNED = re.compile(r"nonce|sha(256|384|512)-|strict[-_]dynamic", re.IGNORECASE)
_SWITCHED_OFF = re.compile(
    r"content_?security_?policy[\"']?\s*[:=]\s*(false|none)\b", re.IGNORECASE
)
_LONGEST_VALUE = 1000


def _grade(directive: str, expression: str, value: str) -> Severity | None:
    if directive in ("script", "default"):
        # Browsers ignore these beside a nonce or a hash, where they serve old ones.
        if expression == "unsafe-inline" and _PINNED.search(value):
            return None
        if expression != "unsafe-eval" and "strict-dynamic" in value:
            return None
        return "medium" if directive == "default" and expression.endswith(":") else "high"
    if directive in ("object", "frameancestors", "baseuri", "formaction"):
        return "medium"
    return "low" if expression in ("*", "unsafe-inline", "http:") else None


def csp_faults(source: Source) -> Iterator[Match]:
    text = source.text
    if source.role in ("test", "document") or source.file.binary:
        return
    lowered = text.lower()
    if not any(word in lowered for word in ("-src", "csp", "security", "scriptsrc", "defaultsrc")):
        return

    def fault(offset: int, severity: Severity, name: str, message: str) -> Match:
        line = source.line_at(offset)
        match = Match(
            rule="weak-csp",
            severity=severity,
            message=message,
            source=source,
            line=line,
            last_line=line,
            text=name,
        )
        return match.at_most("low") if source.role == "tooling" else match

    for off in _SWITCHED_OFF.finditer(text):
        severity: Severity = "high" if off[1] == "false" else "medium"
        yield fault(off.start(), severity, "off", "The content security policy is switched off.")
    for found in _DIRECTIVE.finditer(text):
        value = _value(text[found.end() : found.end() + _LONGEST_VALUE])
        directive = re.sub("[-_]", "", (found[1] or found[2]).lower())
        for expression in _EXPRESSION.finditer(value):
            word = expression[0].lower().replace("_", "-")
            if grade := _grade(directive, word, value):
                message = f"The content security policy allows {word} in {found[0]}."
                yield fault(found.end() + expression.start(), grade, f"{directive} {word}", message)


def _value(following: str) -> str:
    """A list ends at its bracket, and a header's directive at a semicolon or with its line."""
    end = re.search(r"[\])]" if _OPENS_LIST.match(following) else r"[;\n]", following)
    value = following[: end.start()] if end else following
    next_directive = _DIRECTIVE.search(value)
    return value[: next_directive.start()] if next_directive else value
