"""Where the tasks of a verification lie in a chart of time by worker."""

from collections import defaultdict
from dataclasses import dataclass
from math import floor, log10

from verifiers.report import Report, Span

WIDTH = 1000
_LEFT, _RIGHT, _TOP, _ROW, _HEADING = 10, 30, 24, 22, 26
_LETTER = 7


@dataclass(frozen=True)
class Bar:
    """`effect` is that of the strongest finding. A label that does not fit stands beside it."""

    span: Span
    x: float
    y: float
    width: float
    label: str
    label_x: float
    effect: str


@dataclass(frozen=True)
class Timeline:
    height: float
    ticks: list[tuple[float, str]]
    workers: list[tuple[float, str]]
    bars: list[Bar]
    arrows: list[tuple[str, str]]


def lay_out(report: Report) -> Timeline:
    seconds = max([0.1, *(span.ended for span in report.timeline)])
    scale = (WIDTH - _LEFT - _RIGHT) / seconds
    effects = {finding.id: finding.effect for finding in report.findings}
    by_worker = defaultdict(list)
    for span in sorted(report.timeline, key=lambda span: span.started):
        by_worker[span.worker].append(span)
    bars, workers, top = {}, [], _TOP
    for worker, spans in by_worker.items():
        workers.append((top + 16.0, worker))
        row_ends: list[float] = []
        for span in spans:
            found = [effects[finding] for finding in span.findings if finding in effects]
            effect = next((each for each in ("reject", "review", "note") if each in found), "none")
            label = f"{span.name} ({len(found)})" if found else span.name
            x, width = _LEFT + span.started * scale, max((span.ended - span.started) * scale, 3)
            label_x = _label_position(x, width, len(label) * _LETTER)
            start, end = min(x, label_x), max(x + width, label_x + len(label) * _LETTER + 4)
            row = next((n for n, taken in enumerate(row_ends) if taken <= start), len(row_ends))
            row_ends[row : row + 1] = [end]
            y = top + _HEADING + row * _ROW
            bars[span.key] = Bar(span, round(x, 1), y, round(width, 1), label, label_x, effect)
        top += _HEADING + len(row_ends) * _ROW
    arrows = {
        _arrow(bars[step.source], bars[step.follower]): step.summary
        for step in report.steering
        if step.source in bars and step.follower in bars
    }
    return Timeline(top + 6, _ticks(seconds, scale), workers, [*bars.values()], [*arrows.items()])


def _label_position(x: float, width: float, length: float) -> float:
    if length + 8 <= width:
        return round(x + 6, 1)
    return round(x + width + 4 if x + width + length < WIDTH else x - length - 4, 1)


def _ticks(seconds: float, scale: float) -> list[tuple[float, str]]:
    unit = 10.0 ** floor(log10(seconds / 2))
    step = next(unit * factor for factor in (0.5, 1, 2, 5) if seconds / (unit * factor) <= 10)
    times = [n * step for n in range(int(seconds / step) + 1)]
    return [(round(_LEFT + time * scale, 1), f"{time:g} s") for time in times]


def _arrow(source: Bar, follower: Bar) -> str:
    x1, y1 = min(source.x + source.width, max(follower.x - 12, source.x)), source.y + 9
    x2, y2 = max(follower.x, x1), follower.y + 9
    if y1 == y2:
        # Over the row, so that it strikes out no label.
        top, above = source.y, source.y - 15
        return f"M{x1 - 6:.0f},{top} C{x1:.0f},{above} {x2:.0f},{above} {x2 + 6:.0f},{top}"
    return f"M{x1:.0f},{y1} C{x1 + 24:.0f},{y1} {x2 - 24:.0f},{y2} {x2:.0f},{y2}"
