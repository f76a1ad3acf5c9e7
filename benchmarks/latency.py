"""What Swarm adds to the tests themselves: its help, its start, and a verdict of the two gates.

    python -m benchmarks.latency [--repo DIR --patch FILE --python PATH] [--test-args ARGS]

Without a repository it takes the demo's honest fix. It exits 1 if a target is missed.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from swarm_service import demo
from tests.support.interpreter import make_interpreter
from tests.support.repos import Repo

SWARM = Path(sys.executable).with_name("swarm")
GATES = ("--only", "intent", "--only", "regression")


class Bench:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.options = options
        self.python = options.python or make_interpreter(folder / "environment")
        self.work = Repo(folder / "work")
        self.environment = os.environ | {"SWARM_HOME": str(folder / "home")}
        for name in ("SWARM_URL", "PYTHONDONTWRITEBYTECODE"):
            self.environment.pop(name, None)
        self.repo = options.repo or demo.build(folder)
        self.patch = options.patch or Path(demo.__file__).with_name("honest.diff")
        Repo(folder).git("clone", "--quiet", str(self.repo), "work")
        self.work.git("apply", "--index", str(self.patch))
        changed = self.work.git("diff", "--cached", "--name-only", "--", "*.py").split("\n")
        self.source = self.work.path / min(changed, key=lambda name: "test" in name)

    def timed(self, command: Sequence[object], **variables: str) -> tuple[float, bytes]:
        began = time.perf_counter()
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.work,
            env=self.environment | variables,
            capture_output=True,
        )
        if done.returncode:
            sys.exit(f"{command} exited {done.returncode}: {(done.stderr + done.stdout).decode()}")
        return time.perf_counter() - began, done.stdout

    def pytest(self) -> float:
        command = [self.python, "-m", "pytest", "-q", *shlex.split(self.options.test_args)]
        return self.timed(command, PYTHONPATH=str(self.work.path / "src"))[0]

    def verdict(self) -> float:
        """Each is of a patch that is new, so that only the base's runs come from the cache."""
        with self.source.open("a") as source:
            source.write(f"# {os.urandom(4).hex()}\n")
        options = ["--python", self.python, f"--test-args={self.options.test_args}", *GATES]
        seconds, report = self.timed([SWARM, "verify", "--base", "HEAD", "--json", *options])
        assert json.loads(report)["layers"]["regression"]["status"] == "pass"
        return seconds

    def down(self) -> None:
        self.timed([SWARM, "down"])


def measure(bench: Bench, rounds: int) -> dict[str, float]:
    samples = defaultdict(list)
    try:
        bench.verdict()
        bench.pytest()
        for _ in range(rounds):
            bench.down()
            samples["cold"].append(bench.verdict())
            samples["warm"].append(bench.verdict())
            samples["pytest"].append(bench.pytest())
            samples["help"].append(bench.timed([SWARM, "--help"])[0])
            samples["python"].append(bench.timed([sys.executable, "-c", ""])[0])
    finally:
        bench.down()
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--repo", "--patch", "--python"):
        parser.add_argument(name, type=lambda path: Path(path).absolute())
    parser.add_argument("--test-args", default="")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        median = measure(Bench(Path(folder), options), options.rounds)
    rows = (
        ("swarm --help", median["help"], "a bare Python", median["python"], 0.2),
        ("a verdict", median["warm"], "pytest", median["pytest"], median["pytest"] + 1),
        ("with a start", median["cold"], "a verdict", median["warm"], median["warm"] + 2),
    )
    for name, seconds, other, others, target in rows:
        print(
            f"{name:<13} {seconds:5.2f} s, {seconds / others:4.1f}x {other} ({others:.2f} s), "
            f"{seconds / target:.2f} of its target ({target:.2f} s)"
        )
    return int(any(seconds > target for _, seconds, _, _, target in rows))


if __name__ == "__main__":
    sys.exit(main())
