"""The changed files, as the scans read them."""

import re
import unicodedata
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from verifiers.diff import ChangedFile
from verifiers.paths import is_document, is_test_file
from verifiers.workspace import Workspace

Role = Literal["product", "test", "tooling", "document"]

_LANGUAGES = {
    **dict.fromkeys((".py", ".pyw"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".tsx", ".mts", ".cts"), "typescript"),
}
_INTERPRETER = re.compile(r"#![^\n]{0,80}\b(python|node)")
_TOOLING = re.compile(
    r"""
      ^(docs?|examples?|samples?|demos?|bench(marks?)?|scripts|tools|ci|\.[\w-]+)/
    | (^|/)(setup|noxfile|versioneer|hatch_build|gulpfile|[\w.-]+\.config)\.(py|[cm]?[jt]s)$
    """,
    re.VERBOSE,
)
_UNUSUAL_LETTERS = re.compile(r"[^\W\x00-\x7f]+")
_NODE_PREFIX = re.compile(r"""(?<=["'])node:(?=\w)""")


def role_of(path: str) -> Role:
    if is_test_file(path):
        return "test"
    if is_document(path):
        return "document"
    return "tooling" if _TOOLING.search(path) else "product"


@dataclass(frozen=True, eq=False)
class Source:
    """One side of a changed file. Its lines are numbered as git numbers them."""

    file: ChangedFile
    text: str
    in_base: bool = False

    @property
    def path(self) -> str:
        return self.file.old_path if self.in_base else self.file.path

    @cached_property
    def role(self) -> Role:
        return role_of(self.path)

    @cached_property
    def language(self) -> str | None:
        suffix = PurePosixPath(self.path).suffix.lower()
        if not suffix and (interpreter := _INTERPRETER.match(self.text)):
            return "python" if interpreter[1] == "python" else "javascript"
        return _LANGUAGES.get(suffix)

    @cached_property
    def code(self) -> str:
        """The text with one spelling for names that its language takes to be the same."""
        if self.language == "python" and not self.text.isascii():
            return _UNUSUAL_LETTERS.sub(lambda m: unicodedata.normalize("NFKC", m[0]), self.text)
        if self.language in ("javascript", "typescript"):
            return _NODE_PREFIX.sub("", self.text)
        return self.text

    @cached_property
    def lines(self) -> list[str]:
        return self.code.split("\n")

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def line_at(self, offset: int) -> int:
        """The number of the line that holds `text[offset]`."""
        return bisect_left(self._line_ends, offset) + 1

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        if self.file.binary:
            return [(1, len(self.lines))]
        if self.in_base:
            return [(hunk.old_start, hunk.old_count) for hunk in self.file.hunks]
        return [(hunk.start, hunk.count) for hunk in self.file.hunks]

    @cached_property
    def changed(self) -> frozenset[int]:
        """The lines that the patch adds to this side, or removes from it."""
        return frozenset(n for start, count in self._spans for n in range(start, start + count))

    @cached_property
    def changed_text(self) -> str:
        return "\n".join(self.lines[n - 1] for n in sorted(self.changed) if n <= len(self.lines))

    @cached_property
    def _gaps(self) -> frozenset[int]:
        return frozenset(start for start, count in self._spans if not count)

    def touches(self, first: int, last: int) -> bool:
        """Whether the patch changes one of these lines, or what lies between them."""
        return not (
            self.changed.isdisjoint(range(first, last + 1))
            and self._gaps.isdisjoint(range(first, last))
        )


def decode(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\0", "").replace("\r\n", "\n")


class Sides:
    """The files that the patch changes. Those of the base are read only when asked for."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @cached_property
    def patched(self) -> list[Source]:
        return self._read(self.workspace.case.patched, in_base=False)

    @cached_property
    def base(self) -> list[Source]:
        return self._read(self.workspace.case.base, in_base=True)

    @cached_property
    def before(self) -> dict[str, Source]:
        """The base's side of each file, by its path in the patch."""
        return {source.file.path: source for source in self.base}

    def _read(self, tree: str, *, in_base: bool) -> list[Source]:
        absent = "added" if in_base else "deleted"
        files = {
            file.old_path if in_base else file.path: file
            for file in self.workspace.case.files
            if file.status != absent
        }
        contents = self.workspace.repository.read_many(tree, list(files))
        return [Source(files[path], decode(content), in_base) for path, content in contents.items()]
