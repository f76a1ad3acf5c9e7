"""How well the risk in finished reports ranks bad patches above good ones.

    python -m benchmarks.risk_of_reports CORPUS BUILT

It reads `BUILT/<set>/<task>/reports/NN.json`, each the output of `swarm verify --json`.
"""

import json
import sys
from pathlib import Path

from benchmarks.swarm_search.figures import auc, with_interval
from benchmarks.swarm_search.patches import tasks


def main(corpus, built):
    scores = {"bad": [], "good": []}
    for home, spec in tasks(corpus, built):
        for name, facts in spec["patches"].items():
            if (file := home / "reports" / f"{name}.json").exists():
                scores[facts["label"]].append(json.loads(file.read_text())["risk"]["score"])
    bad, good = scores.values()
    print(f"AUC on {len(bad)} bad and {len(good)} good: {with_interval(auc, bad, good)}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
