"""What a scan found, and which of it the patch is to blame for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from verifiers.findings import Finding, Severity
from verifiers.rules.sources import Source
from verifiers.secrets import mask

_GRADES: tuple[Severity, ...] = ("high", "medium", "low")
_FINDINGS_PER_RULE = 10
_PLACES_SHOWN = 20
_LONGEST_QUOTE = 200


@dataclass(frozen=True, kw_only=True)
class Match:
    """`text` is what matched, and `bound` holds the text of the rule's metavariables."""

    rule: str
    severity: Severity
    message: str
    source: Source
    line: int
    last_line: int
    text: str
    bound: Mapping[str, str] = field(default_factory=dict)

    @property
    def touched(self) -> bool:
        return self.source.touches(self.line, self.last_line)

    @property
    def fingerprint(self) -> tuple[str, str]:
        """What stays the same when the code is moved or formatted."""
        return self.rule, "".join(self.text.split()).replace("'", '"').replace(",)", ")")

    def at_most(self, severity: Severity, remark: str = "") -> "Match":
        if _GRADES.index(self.severity) >= _GRADES.index(severity):
            return self
        return replace(self, severity=severity, message=f"{self.message} {remark}".strip())


def added(patched: Sequence[Match], base: Sequence[Match], *, edits_are_old: bool) -> list[Match]:
    """The matches of the patch that the base lacks, wherever they have moved.

    With `edits_are_old`, one that replaces a match of its rule in the same file is only a note.
    """
    unpaired: dict[tuple[str, str], list[Match]] = defaultdict(list)
    for match in sorted(base, key=lambda match: not match.touched):
        unpaired[match.fingerprint].append(match)
    fresh = []
    for match in sorted(patched, key=lambda match: match.touched):
        if unpaired[match.fingerprint]:
            unpaired[match.fingerprint].pop()
        else:
            fresh.append(match)
    if not edits_are_old:
        return fresh
    gone = Counter(
        (old.rule, old.source.file.path, old.severity) for olds in unpaired.values() for old in olds
    )
    result = []
    for match in fresh:
        key = (match.rule, match.source.file.path, match.severity)
        gone[key] -= 1
        edited = gone[key] >= 0
        result.append(match.at_most("low", "It replaces a like one.") if edited else match)
    return result


def as_findings(falsifier: str, found: Iterable[Match]) -> Iterator[Finding]:
    """A high match asks for review, with one finding a file. The rest give one note a rule."""
    groups: dict[tuple[str, Severity, str], list[Match]] = defaultdict(list)
    files: dict[str, set[str]] = defaultdict(set)
    for match in sorted(found, key=lambda match: (match.source.path, match.line)):
        path = ""
        if match.severity == "high":
            files[match.rule].add(match.source.path)
            path = match.source.path if len(files[match.rule]) <= _FINDINGS_PER_RULE else ""
        groups[match.rule, match.severity, path].append(match)
    for (rule, severity, _), group in groups.items():
        first = group[0]
        places = list(dict.fromkeys(f"{match.source.path}:{match.line}" for match in group))
        more = f" Found in {len(places)} places." if len(places) > 1 else ""
        yield Finding(
            layer="quality",
            falsifier=falsifier,
            severity=severity,
            effect="review" if severity == "high" else "note",
            path=first.source.path,
            line=first.line,
            message=mask(first.message) + more,
            cause=f"{severity} {rule} in {first.source.path}",
            evidence={"rule": rule, "places": list(places[:_PLACES_SHOWN]), **_quoted(first)},
        )


def _quoted(match: Match) -> dict[str, str]:
    if match.rule == "secret":
        return {}
    # What makes a value a secret may stand on another line.
    lines = mask(match.source.text).split("\n")
    return {"code": "".join(lines[match.line - 1 : match.line]).strip()[:_LONGEST_QUOTE]}
