"""A batch of patches on one base: beside a hand-wired pipeline, or on one core and on two.

    python -m benchmarks.farm_batch --repo DIR --python PATH --patch FILE... [--fail-to-pass TEST]
        (--handwired SCRIPT [--sample N] | --scaling) [--count 50]

The patches are used in turn, each time with another comment at the end of every file that they
change, so that no two trees are the same.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.support.farm import Farm
from tests.support.repos import Repo

CORES = sorted(os.sched_getaffinity(0))
HANDWIRED_LAYERS = ("intent", "regression", "mutation", "patterns")
SUITE_RUNS = 3


def variants(options, folder):
    Repo(folder).git("clone", "--quiet", options.repo, "work")
    work = Repo(folder / "work")
    for number in range(options.count):
        work.git("apply", "--index", options.patch[number % len(options.patch)])
        for name in work.git("diff", "--cached", "--name-only", "--diff-filter=d").splitlines():
            if name.endswith(".py"):
                with (work.path / name).open("a") as source:
                    source.write(f"# Attempt {number}\n")
        patch = folder / f"{number}.diff"
        patch.write_bytes(work.diff({}))
        yield patch


@contextmanager
def pinned_farm(folder, cores):
    """All of it keeps to `cores`, or beside one slot the coordinator would have a core for free.

    On a private socket a caller may name an interpreter.
    """
    os.sched_setaffinity(0, cores)
    url = f"unix://{folder}/api.sock"
    try:
        with Farm(folder, url=url, plugins="", slots=len(cores), agent_slots=0) as farm:
            yield farm.start()
    finally:
        os.sched_setaffinity(0, CORES)


def shared_arguments(options):
    named = [f"--fail-to-pass={test}" for test in options.fail_to_pass]
    return [f"--repo={options.repo}", f"--python={options.python}", *named]


def batch_seconds(options, patches, folder, cores, *more):
    """On a new farm that has started, and has nothing of this base in its caches."""
    with pinned_farm(folder, cores) as farm:
        arguments = (*shared_arguments(options), *more)
        farm.swarm("verify", "--patch", patches[0], "--no-cache", *arguments)
        lines = folder / "batch.jsonl"
        lines.write_text("".join(json.dumps({"patch": str(each)}) + "\n" for each in patches))
        began = time.monotonic()
        done = farm.swarm("batch", lines, "--out", folder / "out", *arguments, deadline=None)
        seconds = time.monotonic() - began
    reports = [json.loads(path.read_text()) for path in folder.glob("out/reports/*.json")]
    verdicts = Counter(report["verdict"] for report in reports)
    assert len(reports) == len(patches), done.err
    assert "error" not in verdicts, done.err
    mutants = sum((report.get("mutation") or {}).get("tried", 0) for report in reports)
    print(f"swarm, {len(cores)} slot(s): {seconds:.1f} s, {mutants} mutants, {dict(verdicts)}")
    return seconds


def handwired_seconds(options, patches):
    """One patch on each core at a time. Only the stages that the script itself times count."""

    def run(patch):
        command = [sys.executable, options.handwired, f"--patch={patch}"]
        report = json.loads(subprocess.check_output([*command, *shared_arguments(options)]))
        assert not report["stages"]["mutmut"].get("error"), report
        return report

    run(patches[0])
    with ThreadPoolExecutor(len(CORES)) as cores:
        reports = list(cores.map(run, patches[: options.sample]))
    scale = len(patches) / len(reports)
    seconds = scale * sum(report["wall"] for report in reports) / len(CORES)
    mutants = round(scale * sum(report["stages"]["mutmut"]["tried"] for report in reports))
    print(f"hand-wired, {len(CORES)} at a time: {seconds:.1f} s, {mutants} mutants")
    return seconds


def suite_seconds(options, folder, cores):
    """Plain pytest on each core at once shows how far this machine lets such work scale."""

    def run(core):
        pytest = [options.python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        for _ in range(SUITE_RUNS):
            pinned = ["taskset", "--cpu-list", str(core), *pytest]
            subprocess.run(pinned, cwd=folder / "work", stdout=subprocess.DEVNULL)

    began = time.monotonic()
    with ThreadPoolExecutor(len(cores)) as threads:
        list(threads.map(run, cores))
    return time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repo", required=True, type=os.path.abspath)
    parser.add_argument("--python", required=True, type=os.path.abspath)
    parser.add_argument("--patch", required=True, nargs="+", type=os.path.abspath)
    parser.add_argument("--fail-to-pass", action="append", default=[])
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument(
        "--sample", type=int, help="the pipeline, which shares nothing, runs so few"
    )
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--handwired", metavar="SCRIPT")
    mode.add_argument("--scaling", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        patches = list(variants(options, folder))
        if options.handwired:
            layers = [f"--only={layer}" for layer in HANDWIRED_LAYERS]
            ours = batch_seconds(options, patches, folder / "farm", CORES, *layers)
            print(f"{handwired_seconds(options, patches) / ours:.1f}x as fast as hand-wired")
            return
        # Without a budget for extra search, both runs do the same work.
        one, two = (
            batch_seconds(options, patches, folder / str(count), CORES[:count], "--budget=0.01")
            for count in (1, 2)
        )
        alone, paired = (suite_seconds(options, folder, CORES[:count]) for count in (1, 2))
        print(f"two cores give {one / two:.2f}x one. Plain pytest gets {2 * alone / paired:.2f}x")


if __name__ == "__main__":
    main()
