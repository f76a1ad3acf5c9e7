"""File scopes, and whether some path could lie in two of them.

`*` and `?` stay in one segment, `**` crosses them, and a folder covers all that is below it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from verifiers.errors import BadInput
from verifiers.paths import matches

EVERYTHING = "**"
LONGEST_PATTERN = 300
MOST_PATTERNS = 200

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_BRACKETS = re.compile(r"\[[^/\]]*\]")
_WILD = re.compile(r"[*?]")
_FILE_NAME = re.compile(r".\.(?!d$)[A-Za-z]\w*$")


def clean_scope(patterns: Iterable[str]) -> tuple[str, ...]:
    """The patterns in one spelling, with `{a,b}` written out. Raises BadInput."""
    waiting = [pattern.strip().replace("\\", "/") for pattern in patterns if pattern.strip()]
    cleaned: list[str] = []
    while waiting:
        if len(waiting) + len(cleaned) > MOST_PATTERNS:
            raise BadInput(f"a scope may have up to {MOST_PATTERNS} patterns: name a folder")
        pattern = waiting.pop(0)
        if len(pattern) > LONGEST_PATTERN:
            raise BadInput(f"a scope's pattern may have up to {LONGEST_PATTERN} characters")
        if choice := _CHOICE.search(pattern):
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            waiting[:0] = [before + word.strip() + after for word in choice[1].split(",")]
            continue
        segments = [segment for segment in pattern.split("/") if segment not in ("", ".")]
        if re.match(r"[/!]|~/|[A-Za-z]:/", pattern) or ".." in segments:
            raise BadInput(f"the scope {pattern!r} must name files from the repository's top down")
        cleaned.append("/".join(segments) + "/" * pattern.endswith("/") if segments else EVERYTHING)
    return tuple(dict.fromkeys(cleaned))


def as_globs(scope: Sequence[str]) -> tuple[str, ...]:
    """Brackets are a class of characters, or part of a name as in `app/[id]`: both count."""
    return (*scope, *(pattern.replace("[", "[[]") for pattern in scope if "[" in pattern))


def outside(paths: Iterable[str], scope: Sequence[str]) -> tuple[str, ...]:
    globs = as_globs(scope)
    return tuple(path for path in paths if scope and not matches(path, globs))


class _Pattern(NamedTuple):
    segments: tuple[str, ...]
    # The text before the first wildcard, and the whole segments in it.
    start: str
    folder: tuple[str, ...]


@lru_cache(maxsize=65536)
def _parsed(pattern: str) -> _Pattern:
    text = _BRACKETS.sub("*", pattern.rstrip("/"))
    segments = tuple(text.split("/"))
    start = _WILD.split(text, 1)[0]
    folder = segments if start == text else segments[: start.count("/")]
    if pattern.endswith("/") or not _FILE_NAME.search(segments[-1]):
        segments += (EVERYTHING,)
    return _Pattern(segments, start.rstrip("/"), folder)


def overlap(first: str, second: str) -> bool:
    """A name with an extension is a file, unless the other pattern uses it as a folder."""
    one, other = _parsed(first), _parsed(second)
    if not (one.start.startswith(other.start) or other.start.startswith(one.start)):
        return False
    if first.startswith(f"{second}/") or second.startswith(f"{first}/"):
        return True
    return _meet(one.segments, other.segments, EVERYTHING, _names_meet)


@lru_cache(maxsize=65536)
def _names_meet(first: str, second: str) -> bool:
    return _meet(first, second, "*", lambda one, other: one == other or "?" in (one, other))


def _meet(
    first: Sequence[str], second: Sequence[str], star: str, agree: Callable[[str, str], bool]
) -> bool:
    """Whether one sequence fits both. Each pair of positions is visited once."""
    seen, waiting = set(), [(0, 0)]
    while waiting:
        i, j = place = waiting.pop()
        if place == (len(first), len(second)):
            return True
        if place in seen or i > len(first) or j > len(second):
            continue
        seen.add(place)
        one = first[i] if i < len(first) else None
        other = second[j] if j < len(second) else None
        if star in (one, other):
            waiting += [(i + 1, j), (i, j + 1)]
        elif one is not None and other is not None and agree(one, other):
            waiting.append((i + 1, j + 1))
    return False


class Clash(NamedTuple):
    holder: str
    held: str
    wanted: str

    def __str__(self) -> str:
        if self.held == self.wanted:
            return f"{self.held} is held by {self.holder}"
        return f"{self.wanted} overlaps {self.held}, which is held by {self.holder}"


class HeldScopes:
    """Who holds which patterns. Only those along a pattern's own folder are compared with it."""

    def __init__(self) -> None:
        self._at: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)
        self._within: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)

    def add(self, holder: str, scope: Iterable[str]) -> None:
        for pattern in scope:
            folder = _parsed(pattern).folder
            self._at[folder].append((holder, pattern))
            for depth in range(len(folder) + 1):
                self._within[folder[:depth]].append((holder, pattern))

    def clash(self, scope: Iterable[str]) -> Clash | None:
        for wanted in scope:
            folder = _parsed(wanted).folder
            above = (self._at.get(folder[:depth], ()) for depth in range(len(folder)))
            for entries in (*above, self._within.get(folder, ())):
                for holder, held in entries:
                    if overlap(wanted, held):
                        return Clash(holder, held, wanted)
        return None
