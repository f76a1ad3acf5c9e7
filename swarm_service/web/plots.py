"""What the bandit believes of each falsifier, as curves on one logarithmic axis."""

from collections import defaultdict
from dataclasses import dataclass
from math import exp, log, log10

from swarm_service.statistics import Arm, Statistics
from swarm_service.workflows.verification import bandit

_LEFT, _WIDTH, _TOP, _ROW, _PEAK = 110, 620, 26, 46, 36
# Findings per CPU minute, as powers of ten.
_LOWEST, _HIGHEST = -2, 3
_STEPS = 120

TICKS = [
    (_LEFT + _WIDTH * (power - _LOWEST) / (_HIGHEST - _LOWEST), f"{10**power:g}")
    for power in range(_LOWEST, _HIGHEST + 1)
]


@dataclass(frozen=True)
class Curve:
    arm: Arm
    y: int
    path: str


def belief_plots(statistics: Statistics) -> dict[str, list[Curve]]:
    plots: dict[str, list[Curve]] = defaultdict(list)
    for arm in statistics.arms:
        y = _TOP + _ROW * (len(plots[arm.context]) + 1)
        plots[arm.context].append(Curve(arm, y, _path(arm, y)))
    return plots


def _path(arm: Arm, y: int) -> str:
    """The gamma density over the logarithm of the rate, scaled to a peak of one."""
    belief = bandit.prior(arm.falsifier) + bandit.Belief(
        findings=arm.findings, seconds=arm.cpu_seconds
    )
    peak = log10(60 * belief.findings / belief.seconds)
    evenly = (_LOWEST + (_HIGHEST - _LOWEST) * step / _STEPS for step in range(_STEPS + 1))
    points = []
    # A narrow belief could fall between two steps.
    for power in sorted([*evenly, min(max(peak, _LOWEST), _HIGHEST)]):
        ratio = 10 ** (power - peak)
        height = exp(belief.findings * (log(ratio) - ratio + 1))
        x = _LEFT + _WIDTH * (power - _LOWEST) / (_HIGHEST - _LOWEST)
        points.append(f"{x:.0f},{y - _PEAK * height:.1f}")
    return f"M{_LEFT},{y} L{' '.join(points)} L{_LEFT + _WIDTH},{y}z"
