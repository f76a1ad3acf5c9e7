"""Which files and lines differ between two trees."""

import re
from typing import Literal

from verifiers.git import Repository
from verifiers.record import Record

Status = Literal["added", "modified", "deleted", "renamed"]

_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted", "R": "renamed"}
_SECTION = re.compile(rb"^diff --git ", re.MULTILINE)
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_BINARY = re.compile(rb"^Binary files ", re.MULTILINE)


class Hunk(Record):
    """Lines of the base replaced by lines of the patch. An empty side starts at the line before."""

    old_start: int
    old_count: int
    start: int
    count: int


class ChangedFile(Record):
    path: str
    old_path: str
    status: Status
    binary: bool = False
    hunks: tuple[Hunk, ...] = ()

    @property
    def added_lines(self) -> set[int]:
        return {n for hunk in self.hunks for n in range(hunk.start, hunk.start + hunk.count)}

    @property
    def size(self) -> int:
        """Lines added and removed."""
        return sum(hunk.count + hunk.old_count for hunk in self.hunks)


def changed_files(repository: Repository, base: str, patched: str) -> tuple[ChangedFile, ...]:
    output = repository.run("diff-tree", "-r", "-z", "-M", "--raw", "-p", "-U0", base, patched)
    listing, _, patch = output.partition(b"\0\0")
    fields = iter(listing.decode(errors="replace").split("\0") if listing else ())
    sections = iter(_SECTION.split(patch)[1:])
    files = []
    for header in fields:
        letter = header.split()[-1][0]
        old_path = next(fields)
        path = next(fields) if letter == "R" else old_path
        # Git prints a change of file type as a deletion and an addition.
        section = next(sections) + (next(sections) if letter == "T" else b"")
        hunks = tuple(
            Hunk(old_start=int(a), old_count=int(b or 1), start=int(c), count=int(d or 1))
            for a, b, c, d in _HUNK.findall(section)
        )
        files.append(
            ChangedFile(
                path=path,
                old_path=old_path,
                status=_STATUSES.get(letter, "modified"),
                binary=bool(_BINARY.search(section)),
                hunks=hunks,
            )
        )
    return tuple(files)
