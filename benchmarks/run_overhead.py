"""What `swarm run` adds to the agent's own time and the verification's.

    python -m benchmarks.run_overhead [--files N] [--repeats N]

The check that the acceptance tests fail counts as ours. It exits 1 if the target is missed.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.agents import add_agent, writing
from tests.support.interpreter import make_interpreter
from tests.support.merging import feature, quick_repo
from tests.support.repos import CALC, Repo
from tests.support.stack import LocalStack

TARGET_SECONDS = 2


def overhead(stack: LocalStack, repo: Repo, python: str, name: str, *, named: bool) -> float:
    source, test = (dict([file]) for file in feature(name).items())
    repo.commit({f"{name}.py": f"def {name}(value):\n    return 0\n", **(test if named else {})})
    script = f"if [ $SWARM_ROLE = builder ]; then\n{writing(source)}else\n{writing(test)}fi"
    words = ["--agent", add_agent(stack.home, "instant", script), "--python", python, "--json"]
    words += ["--fail-to-pass", *test] if named else []
    began = time.perf_counter()
    result = stack.run("run", f"{name} must add one", *words, cwd=repo).json
    seconds = time.perf_counter() - began
    if result["outcome"] != "merged":
        sys.exit(json.dumps(result))
    for job in stack.client().jobs(parent=result["id"]):
        if job["kind"] == "verification":
            seconds -= job["ended"] - job["started"]
        elif job["kind"] == "agent":
            seconds -= job["result"]["seconds"]
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=500, help="files in the repository")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    data = {f"data/{n % 50}/{n}.txt": f"{n}\n" * 500 for n in range(options.files)}
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder, LocalStack(Path(folder, "home")) as stack:
        python = make_interpreter(Path(folder, "environment"))
        repo = quick_repo(Path(folder, "repo"), CALC | data)
        overhead(stack, repo, python, "warm", named=False)
        for label, named in (("--fail-to-pass", True), ("a written test", False)):
            names = (f"part{number}_{named:d}" for number in range(options.repeats))
            median = statistics.median(overhead(stack, repo, python, n, named=named) for n in names)
            print(f"with {label}: {median:.2f} s, {median / TARGET_SECONDS:.2f} of the target")
            worst = max(worst, median)
    return int(worst >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
