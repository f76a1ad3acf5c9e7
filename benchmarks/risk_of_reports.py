"""How well the risk in finished reports ranks bad patches above good ones.

    python -m benchmarks.risk_of_reports CORPUS BUILT

It reads `BUILT/<set>/<task>/reports/NN.json`, each the output of `swarm verify --json`.
"""

import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.swarm_search.figures import auc, with_interval
from benchmarks.swarm_search.patches import tasks
from swarm_service.workflows.verification.risk import of_findings
from verifiers.guarded import GUARD
from verifiers.report import Report
from verifiers.weighing import WEAK_TESTS


def scores(report):
    """As reported, and with the signal of the falsifiers' findings divided out."""
    counted = [f for f in report.findings if f.falsifier != GUARD and f.cause != WEAK_TESTS]
    chance, _ = of_findings(counted)
    return report.risk.score, round(1 - (1 - report.risk.score) / (1 - chance), 3)


def main(corpus, built):
    sets = defaultdict(lambda: {"bad": [], "good": []})
    for home, spec in tasks(corpus, built):
        for name, facts in spec["patches"].items():
            if (file := home / "reports" / f"{name}.json").exists():
                both = scores(Report.model_validate_json(file.read_bytes()))
                for key in (home.parent.name, "all"):
                    sets[key][facts["label"]].append(both)
    for key, groups in sets.items():
        bad, good = (list(zip(*group, strict=True)) for group in groups.values())
        whole, plain = (with_interval(auc, *pair) for pair in zip(bad, good, strict=True))
        print(f"{key}, {len(bad[0])} bad and {len(good[0])} good: {whole}; no findings: {plain}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
