"""Grading several systems together, against a plain loop over their predictions.

    python -m benchmarks.swebench_speed SAMPLE --repos DIR [--every 1] [--workers 2]

SAMPLE has `instances.jsonl`, `predictions/*.jsonl` and the official `results/*.json`. A run of the
gold patches builds what SWARM_HOME lacks, and both sides are timed in those ready environments. For
each prediction the loop cleans a checkout that is already at the right commit, applies the patch
and runs the eval script, without its install step.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from swarm_service.home import swarm_home
from swarm_service.settings import Settings
from swarm_service.swebench.checkout import lease_checkout
from swarm_service.swebench.clones import Clones
from swarm_service.swebench.grading import END, NOT_APPLIED
from swarm_service.swebench.installers import Machine
from swarm_service.swebench.reading import read_instances, read_systems
from swarm_service.swebench.recipes import Recipes
from swarm_service.swebench.records import Conditions, Setting
from swarm_service.swebench.scripts import APPLY_SCRIPT
from swarm_service.swebench.testbed import EVAL_SCRIPT, Testbed
from tasks.worker.context import local_mirrors
from tests.support.stack import SWARM
from verifiers.sandbox import choose


def grade_together(arguments, workers, folder):
    """The seconds that the command takes, and its comparison."""
    command = [*SWARM, "swebench", *map(str, arguments), "-id", os.urandom(4).hex(), "--json"]
    environment = os.environ | {"SWARM_SLOTS": str(workers)}
    began = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
    return time.monotonic() - began, json.loads(done.stdout)


def plain_loop(instances, systems, repos, folder):
    settings, clones = Settings(), Clones(repos, folder, print)
    sandbox, recipes = choose(None, settings.cache), Recipes(clones, None)
    machine = Machine(sandbox=sandbox, cache=settings.cache, scratch=folder, log=print)
    seconds = 0
    for instance in instances:
        origin, recipe = clones.origin(instance)[1], recipes.recipe(instance)
        setting = Setting(instance=instance, recipe=recipe, origin=origin, conditions=Conditions())
        with lease_checkout(folder, origin.repository) as checkout:
            mirror = local_mirrors(settings).open(origin.repository)
            testbed = Testbed(machine, checkout, mirror, setting)
            testbed.apply(instance.patch.encode())
            testbed.furnish()
            build = testbed.build
            fresh = f"git read-tree -u --reset {build.tree} && git clean -fdxq && git reset -q"
            spec = testbed.testing(f"{fresh} && ({APPLY_SCRIPT}) && bash {EVAL_SCRIPT}")
            began = time.monotonic()
            for patch in filter(None, (each.patches.get(instance.instance_id) for each in systems)):
                output = sandbox.run(spec, patch.encode()).output
                assert END in output or NOT_APPLIED in output, output
            seconds += time.monotonic() - began
    return seconds


def print_agreement(comparison, sample):
    count = differing = 0
    for path in sorted(sample.glob("results/*.json")):
        resolved = json.loads(path.read_text())["resolved"]
        for result in comparison["instances"]:
            grade, count = result["grades"][path.stem], count + 1
            if (grade["status"] == "resolved") != (result["instance_id"] in resolved):
                differing += 1
                print(f"differs: {result['instance_id']} ({path.stem}): {grade['reason']}")
    failures, total = comparison["gold_failures"], comparison["total"]
    print(f"official verdicts: {count - differing} of {count}")
    print(f"gold resolves: {total - len(failures)} of {total}", *failures)


def print_disk():
    for folder in sorted([*swarm_home().glob("cache/swebench-*"), *swarm_home().glob("repos*")]):
        size = subprocess.run(["du", "-sm", folder], capture_output=True, text=True, check=True)
        print(f"disk: {size.stdout.split()[0]} MB in {folder.name}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=lambda text: Path(text).resolve())
    parser.add_argument("--repos", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--every", type=int, default=1, help="take every Nth instance")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    given = parser.parse_args()
    dataset = given.sample / "instances.jsonl"
    rows = read_instances(str(dataset), "test")
    paths = sorted(map(str, given.sample.glob("predictions/*.jsonl")))
    names = sorted(rows)[:: given.every]
    arguments = ["-d", dataset, "--repos", given.repos, "-i", *names]
    systems = [word for path in paths for word in ("-p", path)]
    with tempfile.TemporaryDirectory() as folder:
        first, _ = grade_together([*arguments, "-p", "gold"], given.workers, folder)
        ours, comparison = grade_together([*arguments, *systems], given.workers, folder)
        instances = [rows[name] for name in names]
        loop = plain_loop(instances, read_systems(paths, rows), given.repos, Path(folder))
    print_agreement(comparison, given.sample)
    print(f"{len(names)} instances, {len(paths)} systems, {given.workers} workers")
    print(f"getting ready {first:.0f} s, together {ours:.0f} s, plain loop {loop:.0f} s")
    print(f"{loop / ours:.2f}x one loop")
    print(f"{loop / ours / given.workers:.2f}x a loop shared perfectly among {given.workers} cores")
    print_disk()


if __name__ == "__main__":
    main()
