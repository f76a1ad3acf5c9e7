"""Times each feature through the CLI, HTTP, MCP and the page, as its input grows tenfold.

    python -m benchmarks.interfaces [--only REGEX] [--sizes NAME...] [--seconds S]

It exits 1 if a time grows a quarter more than its input, or passes its limit.
"""

import argparse
import re
import statistics
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.interfaces.features import ROWS
from benchmarks.interfaces.inputs import Size
from benchmarks.interfaces.scene import Scene
from tests.support.browser import chromium
from tests.support.interpreter import make_interpreter

GROWTH = 10
USUAL = asdict(Size())
_MOST_SAMPLES = 5
# Work that is wholly linear, such as a batch, lands on either side of tenfold.
_NOISE = 1.25


def measure(scene, row, seconds):
    """The median of samples that add up to `seconds`, and of five at most."""
    samples = []
    while not samples or (len(samples) < _MOST_SAMPLES and sum(samples) < seconds):
        row.act(scene)
        samples.append(scene.seconds)
        scene.reset()
    return statistics.median(samples)


def measure_all(rows, sizes, seconds):
    """Each row's time, by the size that was larger. The usual input is under None."""
    times = {row: {} for row in rows}
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        python = make_interpreter(Path(folder, "environment"))
        for larger in (None, *sizes):
            if not (chosen := [row for row in rows if larger in (None, *row.sizes)]):
                continue
            size = replace(Size(), **{larger: USUAL[larger] * GROWTH}) if larger else Size()
            with Scene(size, Path(folder, str(larger)), python, browser) as scene:
                # The first sample would pay for the worker's imports and the base's run.
                measure(scene, chosen[0], 0)
                for row in chosen:
                    times[row][larger] = taken = measure(scene, row, seconds)
                    place = f"{larger or 'usual'}: {row.feature} ({row.interface})"
                    print(f"{place} {taken:.3f} s", file=sys.stderr)
    return times


def show(times, sizes):
    """Prints the table, and says whether every row held."""
    print(f"{'':29}{'usual':>9}" + "".join(f"{name:>11}" for name in sizes) + f"{'slowest':>10}")
    print(f"{'':38}" + "".join(f"{USUAL[name] * GROWTH:>11,}" for name in sizes))
    held = True
    for row, each in times.items():
        usual, slowest = each[None], max(each.values())
        ratios = (f"{each[name] / usual:.1f}x" if name in each else "" for name in sizes)
        cells = "".join(f"{ratio:>11}" for ratio in ratios)
        missed = slowest > min(_NOISE * GROWTH * usual, row.limit)
        held &= not missed
        line = f"{row.feature:24}{row.interface:5}{usual:7.3f} s{cells}{slowest:8.3f} s"
        print(line + "  MISSED" * missed)
    return held


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="rows whose `feature interface` matches")
    parser.add_argument("--sizes", nargs="*", choices=USUAL, default=[*USUAL], help="to enlarge")
    parser.add_argument("--seconds", type=float, default=1, help="to repeat each cell for")
    options = parser.parse_args()
    rows = [row for row in ROWS if re.search(options.only, f"{row.feature} {row.interface}")]
    if not rows:
        parser.error(f"no row matches {options.only!r}")
    return int(not show(measure_all(rows, options.sizes, options.seconds), options.sizes))


if __name__ == "__main__":
    sys.exit(main())
