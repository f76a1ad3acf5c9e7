"""The patch, line by line, with each finding on its line."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from swarm_service.formats.wording import shortened
from verifiers.findings import Finding
from verifiers.secrets import mask

_SECTION = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NAME = re.compile(r"^(?:\+\+\+ (?!/dev/null)|rename to )(.*?)\t?$", re.MULTILINE)
_STATUS = re.compile(r"^(new|deleted|rename|Binary)", re.MULTILINE)
_KINDS = {"+": "added", "-": "removed", " ": "context"}
_LINES_OF_A_FILE = 2000
_LINES_IN_ALL = 8000
_MOST_FILES = 300


class Line(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: str
    findings: Sequence[Finding] = ()


@dataclass
class File:
    """`elsewhere` are its findings whose lines are not shown."""

    path: str
    status: str
    added: int
    removed: int
    lines: list[Line] = field(default_factory=list)
    elsewhere: list[Finding] = field(default_factory=list)
    is_cut: bool = False


class Diff(NamedTuple):
    files: list[File]
    left_out: int


def annotate(diff: str, findings: Sequence[Finding]) -> Diff:
    """Files with findings come first, so that a huge patch is cut elsewhere."""
    by_path: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_path[finding.path].append(finding)
    sections = [section.partition("\n@@") for section in _SECTION.split(diff)[1:]]
    named = [(_path(header), header, mark + body) for header, mark, body in sections]
    named.sort(key=lambda entry: entry[0] not in by_path)
    files, room = [], _LINES_IN_ALL
    for path, header, body in named[:_MOST_FILES]:
        status = " ".join(dict.fromkeys(_STATUS.findall(header))).lower()
        file = File(path, status, body.count("\n+"), body.count("\n-"))
        most = min(room, _LINES_OF_A_FILE)
        _fill(file, _lines(mask(body) if most else body), most, by_path.get(path, []))
        room -= len(file.lines)
        files.append(file)
    return Diff(files, len(named) - len(files))


def _fill(file: File, lines: Iterator[Line], most: int, findings: list[Finding]) -> None:
    by_line: dict[int | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_line[finding.line or 0].append(finding)
    file.lines = [line._replace(findings=by_line.pop(line.new, ())) for line in islice(lines, most)]
    file.is_cut = next(lines, None) is not None
    file.elsewhere = [finding for rest in by_line.values() for finding in rest]


def _path(header: str) -> str:
    first = header.partition("\n")[0]
    named = _NAME.search(header)
    # Without a new name, the first line holds the same name twice.
    name = named[1] if named else first[len(first) // 2 + 1 :]
    if name.startswith('"'):
        name = codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace")
    return name if named and named[0].startswith("rename") else name[2:]


def _lines(body: str) -> Iterator[Line]:
    old = new = 0
    for text in body.split("\n"):
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            yield Line("hunk", None, None, shortened(text, 200))
        elif kind := _KINDS.get(text[:1]):
            in_old, in_new = kind != "added", kind != "removed"
            code = shortened(text[1:].removesuffix("\r"), 1000)
            yield Line(kind, old if in_old else None, new if in_new else None, code)
            old, new = old + in_old, new + in_new
