"""Where the items of a plan lie in its graph: each to the right of all that block it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from statistics import fmean

WIDTH, HEIGHT = 210, 54
_COLUMN, _ROW, _MARGIN = WIDTH + 60, HEIGHT + 22, 22


@dataclass(frozen=True)
class Graph:
    """`places` holds each item's top left corner, and `edges` each blocker with a path."""

    width: int
    height: int
    places: dict[str, tuple[int, int]]
    edges: list[tuple[str, str]]
    item_width: int = WIDTH
    item_height: int = HEIGHT


def lay_out(blockers: Mapping[str, Sequence[str]]) -> Graph:
    depth: dict[str, int] = {}
    for item in TopologicalSorter(blockers).static_order():
        depth[item] = max((depth[blocker] + 1 for blocker in blockers[item]), default=0)
    columns = defaultdict(list)
    for item in blockers:
        columns[depth[item]].append(item)
    rows: dict[str, int] = {}
    for column in sorted(columns):
        # Level with its blockers where there is room, so that few edges cross.
        wish = {item: fmean([rows[b] for b in blockers[item]] or [0]) for item in columns[column]}
        free = 0
        for item in sorted(wish, key=wish.__getitem__):
            rows[item] = max(free, int(wish[item]))
            free = rows[item] + 1
    places = {i: (_MARGIN + depth[i] * _COLUMN, _MARGIN + rows[i] * _ROW) for i in blockers}
    return Graph(
        width=max((x for x, _ in places.values()), default=0) + WIDTH + _MARGIN,
        height=max((y for _, y in places.values()), default=0) + HEIGHT + _MARGIN,
        places=places,
        edges=[(b, _edge(places[b], places[item])) for item in blockers for b in blockers[item]],
    )


def _edge(source: tuple[int, int], target: tuple[int, int]) -> str:
    """One that skips a column runs in the gap under its source's row, clear of every item."""
    x1, y1 = source[0] + WIDTH, source[1] + HEIGHT // 2
    x2, y2 = target[0], target[1] + HEIGHT // 2
    gap = _COLUMN - WIDTH
    if x2 - x1 == gap:
        return f"M{x1},{y1} {_bend(x1, y1, x2, y2)}"
    lane = y1 + _ROW // 2
    return f"M{x1},{y1} {_bend(x1, y1, x1 + gap, lane)} H{x2 - gap} {_bend(x2 - gap, lane, x2, y2)}"


def _bend(x1: int, y1: int, x2: int, y2: int) -> str:
    middle = (x1 + x2) // 2
    return f"C{middle},{y1} {middle},{y2} {x2},{y2}"
