"""The peak memory of a default verdict, beside that of the suite itself.

    python -m benchmarks.memory CORPUS OUT [--only TASK]

CORPUS is a labelled set and OUT the folder that it was built in. Each task's first good patch is
verified. Memory is the proportional set size of all of Swarm's processes, Redis included, so a
page that forks share counts once. A verdict's own is what it adds to the waiting stack. It exits
1 if that is 500 MB more than the suite takes.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.stack import LocalStack

ALLOWED_MB = 500


def megabytes(processes: list[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def peak(command: subprocess.Popen, others: Callable[[], list[psutil.Process]] = list) -> float:
    highest, own = 0.0, psutil.Process(command.pid)
    while command.poll() is None:
        with suppress(psutil.Error):
            highest = max(highest, megabytes([own, *own.children(recursive=True), *others()]))
        time.sleep(0.1)
    return highest


def measure(stack: LocalStack, task: dict, home: Path, patch: str) -> tuple[float, float]:
    python, arguments = home / "venv/bin/python", task.get("pytest_args", [])
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    suite = [python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    verdict = stack.start(
        *("verify", "--no-cache", "--repo", home / "repo", "--python", python),
        *("--patch", home / f"candidates/{patch}.diff", "--goal-file", home / "goal.md"),
        *(f"--fail-to-pass={test}" for test in task["fail_to_pass"]),
        f"--test-args={shlex.join(arguments)}",
        **quiet,
    )
    with_swarm = peak(verdict, stack.processes)
    assert verdict.returncode in (0, 1, 3), f"{home.name}: no verdict"
    return peak(subprocess.Popen(suite, cwd=home / "repo", **quiet)), with_swarm


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=lambda path: Path(path).absolute())
    parser.add_argument("--only", action="append", metavar="TASK")
    options, worst = parser.parse_args(), 0.0
    with tempfile.TemporaryDirectory() as home, LocalStack(home) as stack:
        stack.client()
        for file in sorted(options.corpus.glob("*/task.json")):
            name, task = file.parent.name, json.loads(file.read_text())
            good = [patch for patch, facts in task["patches"].items() if facts["label"] == "good"]
            if good and name in (options.only or [name]):
                idle = megabytes(stack.processes())
                suite, total = measure(stack, task, options.out / name, good[0])
                worst = max(worst, total - idle - suite)
                row = f"suite {suite:.0f}, verdict {total - idle:.0f}, with the stack {total:.0f}"
                print(f"{name}: {row} MB", flush=True)
    print(f"At most {worst:.0f} MB more than the suite: {worst / ALLOWED_MB:.2f} of the target.")
    return int(worst > ALLOWED_MB)


if __name__ == "__main__":
    sys.exit(main())
