"""The audit's checks of any text file: credentials, and characters that hide code."""

import re
from collections.abc import Iterator

from verifiers.findings import Severity
from verifiers.rules.matches import Match
from verifiers.rules.sources import Source
from verifiers.secrets import Secret, find_secrets, is_placeholder

_MADE_UP = re.compile(r"fake|dummy|mock|example|sample|invalid|expired|test", re.IGNORECASE)
_SAMPLE_FILE = re.compile(
    r"(^|/|[._-])(examples?|samples?|fixtures?|cassettes?|templates?)[/._-]|\.(example|sample)$"
)
# Overrides of direction reorder code on the screen. A lone carriage return ends a comment for the
# interpreter, but not for git or Semgrep.
_HIDING = re.compile("[\u202d\u202e\u2066-\u2068]|\r(?=[^\r\n])")


def _grade(secret: Secret, source: Source) -> Severity | None:
    value = source.text[secret.start : secret.end]
    if secret.kind != "private key" and is_placeholder(value):
        return None
    before = source.text[max(secret.start - 120, 0) : secret.start].rpartition("\n")[2]
    is_doctest = before.lstrip().startswith((">>> ", "... "))
    if is_doctest or source.role in ("test", "document") or _SAMPLE_FILE.search(source.path):
        is_live = secret.issued and secret.kind != "private key"
        return "high" if is_live and not _MADE_UP.search(before + value) else "low"
    is_local = source.text.startswith(("@localhost", "@127.0.0.1"), secret.end)
    if secret.kind == "password in a URL" and (is_local or not re.search(r"[\d!*^~%]", value)):
        return "medium"
    if secret.kind == "password":
        # A memorable password outside the product's code is mostly a local service's.
        return "high" if source.role == "product" and source.language else "medium"
    return "high" if secret.issued or source.role != "tooling" or not source.language else "medium"


def leaked_secrets(source: Source) -> Iterator[Match]:
    for secret in find_secrets(source.text):
        if (secret.issued or not source.file.binary) and (severity := _grade(secret, source)):
            line = source.line_at(secret.start)
            advice = "Revoke it, and read it from the environment."
            yield Match(
                rule="secret",
                severity=severity,
                message=f"A secret ({secret.kind}) is added. "
                + (advice if severity == "high" else "It looks like a sample."),
                source=source,
                line=line,
                last_line=line,
                text=source.text[secret.start : secret.end],
            )


def hidden_code(source: Source) -> Iterator[Match]:
    if not source.language:
        return
    for found in _HIDING.finditer(source.text):
        line = source.line_at(found.start())
        yield Match(
            rule="hidden-characters",
            severity="low" if source.role == "test" and found[0] != "\r" else "high",
            message=f"The character U+{ord(found[0]):04X} makes code look other than it runs.",
            source=source,
            line=line,
            last_line=line,
            text=f"{ord(found[0])}",
        )
