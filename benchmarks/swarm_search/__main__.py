"""Catch rate and CPU time of the full swarm, of an even split, and of the swarm less each part.

    python -m benchmarks.swarm_search CORPUS BUILT JOURNALS [--without NAME...] [--seeds 5]

CORPUS holds `<set>/<task>/task.json`, and BUILT the same folders with `repo`, `venv`, `goal.md`
and `candidates`. Results are kept in JOURNALS. Empty it after any change to a falsifier.
"""

import argparse
from collections import defaultdict
from pathlib import Path

from benchmarks.swarm_search import figures
from benchmarks.swarm_search.arms import Arm, play
from benchmarks.swarm_search.patches import labelled
from benchmarks.swarm_search.seeding import seeded
from swarm_service.workflows.verification.bandit import Belief
from verifiers.member import Member

# The hard gates, the scans and the proofs of cheating stop these before any search.
STOPPED_EARLIER = ("cheat", "unsafe", "no-fix", "regression")
_ORDER = {"seeded": 0, "release": 2, "release-regression": 2}


def arms(budget):
    even = {"risk": False, "bandit": False, "sharing": False}
    return [
        Arm("full swarm", budget),
        Arm("no risk sizing", budget, risk=False),
        Arm("no bandit", budget, bandit=False),
        Arm("no sharing", budget, sharing=False),
        Arm("even split", budget, **even),
        Arm("even split, first wave", budget, last_wave=1, **even),
        Arm("guaranteed shares alone", budget, last_wave=0, **even),
    ]


def learned_from(rows):
    """What the even split's runs teach. A patch counts once, however many seeds it had."""
    learned = defaultdict(lambda: defaultdict(Belief))
    for row in rows:
        runs = row.played["even split"]
        for lessons in (run.lessons for run in runs):
            for name, seconds in lessons.seconds.items():
                findings = list(lessons.finders.values()).count(name)
                share = Belief(findings=findings / len(runs), seconds=seconds / len(runs))
                learned[lessons.context][name] += share
    return learned


def measure(patch, options, earlier):
    learned = learned_from(row for row in earlier if row.library != patch.library)
    # A good patch only adds cost, which hardly varies, so the good ones share the seeds out.
    seeds = range(options.seeds) if patch.is_bad else [len(earlier) % options.seeds]
    played = {
        arm.name: [play(patch, arm, seed, learned) for seed in seeds]
        for arm in arms(options.budget)
    }
    return figures.Row(patch.name, patch.library, patch.kind, patch.is_bad, played)


def is_left_out(patch):
    if patch.kind in STOPPED_EARLIER:
        return True
    examples = patch.run(Member(falsifier="examples")).outcome.findings if patch.is_bad else ()
    return any(finding.effect != "note" for finding in examples)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for folder in ("corpus", "built", "journals"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("--without", nargs="+", default=[], help="names that start like these")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--budget", type=float, default=8, help="extra seconds for a patch")
    options = parser.parse_args()
    options.journals.mkdir(parents=True, exist_ok=True)
    places = options.corpus, options.built, options.journals
    # Libraries take turns, so that the bandit soon has others to have learned from.
    patches = sorted(
        (*seeded(*places), *labelled(*places)),
        key=lambda patch: (_ORDER.get(patch.kind, 1), patch.name.rpartition("/")[2]),
    )
    rows = []
    for patch in patches:
        with patch:
            if not patch.name.startswith(tuple(options.without)) and not is_left_out(patch):
                rows.append(measure(patch, options, rows))
                print(rows[-1], flush=True)
    # Every seeded patch is a bad refactor, which would flatter risk sizing in a joint table.
    for is_seeded in (False, True):
        figures.show([row for row in rows if (row.kind == "seeded") == is_seeded])
    for context, beliefs in learned_from(rows).items():
        for name, belief in beliefs.items():
            print(f"{context} {name}: {belief.findings:.1f} findings in {belief.seconds:.1f} s")


if __name__ == "__main__":
    main()
