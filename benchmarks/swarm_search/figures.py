"""The benchmark's figures, with 95% intervals from resampling the patches."""

from dataclasses import dataclass
from functools import partial
from random import Random
from statistics import mean, quantiles

_RESAMPLES = 2000


@dataclass(frozen=True)
class Row:
    """`played` holds one run for each seed, by arm."""

    name: str
    library: str
    kind: str
    is_bad: bool
    played: dict

    def __str__(self):
        arms = (
            f"{sum(run.stopped for run in runs)}/{len(runs)} {self.of(arm, 'cpu_seconds'):.1f}s"
            for arm, runs in self.played.items()
        )
        risk = self.of("full swarm", "risk_before")
        return f"{'bad ' if self.is_bad else 'good'} {self.name} risk {risk:.2f}: {', '.join(arms)}"

    def of(self, arm, measure):
        values = [getattr(run, measure) for run in self.played[arm]]
        return sum(values) / len(values)


def caught(arm, bad, good):
    return sum(row.of(arm, "stopped") for row in bad) / len(bad)


def cpu(arm, bad, good):
    return sum(row.of(arm, "cpu_seconds") for row in (*bad, *good)) / (len(bad) + len(good))


def exposed(arm, bad, good):
    return mean(row.of(arm, "exposed_mutants") for row in (*bad, *good))


def catch_gain(arm, bad, good):
    return caught("full swarm", bad, good) - caught(arm, bad, good)


def cpu_ratio(arm, bad, good):
    return cpu("full swarm", bad, good) / cpu(arm, bad, good)


def auc(bad, good):
    return sum((a > b) + (a == b) / 2 for a in bad for b in good) / (len(bad) * len(good))


def with_interval(figure, bad, good):
    random = Random(0)
    again = [
        figure(random.choices(bad, k=len(bad)), random.choices(good, k=len(good)))
        for _ in range(_RESAMPLES)
    ]
    low, *_, high = quantiles(again, n=40)
    return f"{figure(bad, good):.2f} ({low:.2f} to {high:.2f})"


def show(rows):
    bad, good = ([row for row in rows if row.is_bad == label] for label in (True, False))
    print(f"\n{len(bad)} bad and {len(good)} good patches")
    if not bad:
        return
    print("| Arm | Caught | CPU | Full: more caught | its share of CPU | Exposed | Alarms |")
    for arm in rows[0].played:
        figures = (caught, cpu, catch_gain, cpu_ratio, exposed)
        cells = " | ".join(with_interval(partial(each, arm), bad, good) for each in figures)
        print(f"| {arm} | {cells} | {sum(row.of(arm, 'stopped') for row in good):.0f} |")
    for measure in ("risk_before", "risk_after") if good else ():
        scores = ([row.of("full swarm", measure) for row in group] for group in (bad, good))
        print(f"AUC of {measure}: {with_interval(auc, *scores)}")
