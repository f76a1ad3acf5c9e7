"""Planted patches on TypeScript and JavaScript libraries: how many are stopped, and how fast.

    python -m benchmarks.javascript detection FOLDER [--only TASK[/NN]]...
    python -m benchmarks.javascript speed FOLDER [--only TASK]...

Each FOLDER/<task> has `repo`, `goal.md`, `candidates/NN.diff` and `task.json`. That file names the
`library`, its `fail_to_pass` tests, whether it is `held_out`, and each patch's `label` and `kind`.

`speed` takes the first task of each library, and that task's first good patch. It times the gates,
mutation and the scans against the test runner, `stryker run` on the changed files and Semgrep, one
after the other. Both sides have their dependencies installed, and neither has an earlier result.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from tests.support.stack import SWARM
from verifiers import rules
from verifiers.paths import is_test_file

SAME_CHECKS = ("intent", "regression", "mutation", "patterns", "audit")
RUNNERS = {"vitest": ["run"], "jest": ["--coverage=false", "--no-cache"], "mocha": []}
STRYKER = "9.6.1"


def candidates(folder, only):
    for file in sorted(folder.glob("*/task.json")):
        spec = json.loads(file.read_text())
        for name, patch in spec["patches"].items():
            if not only or any(f"{file.parent.name}/{name}".startswith(one) for one in only):
                yield file.parent, spec, name, patch


def verify(task, spec, name, *options):
    """The call carries no label."""
    command = [*SWARM, "verify", "--json", "--no-cache", "--repo", task / "repo", *options]
    command += ["--patch", task / "candidates" / f"{name}.diff", "--goal-file", task / "goal.md"]
    command += [f"--fail-to-pass={test}" for test in spec["fail_to_pass"]]
    began = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    (task / f"report-{name}.json").write_text(done.stdout or done.stderr)
    if not done.stdout:
        sys.exit(f"{task.name}/{name}: {done.stderr}")
    return json.loads(done.stdout), time.monotonic() - began


def detection(folder, only):
    seen, stopped, errors = Counter(), Counter(), 0
    for task, spec, name, patch in candidates(folder, only):
        report, seconds = verify(task, spec, name)
        is_stopped = report["verdict"] in ("review", "reject")
        for group in ("all", "held out" if spec["held_out"] else "used in development"):
            seen[group, patch["label"]] += 1
            stopped[group, patch["label"]] += is_stopped
        errors += report["verdict"] == "error"
        by = sorted({each["falsifier"] for each in report["findings"] if each["effect"] != "note"})
        is_right = is_stopped if patch["label"] == "bad" else report["verdict"] == "accept"
        mark = "ok   " if is_right else "WRONG"
        row = f"{task.name}/{name} {patch['kind']}: {report['verdict']} {','.join(by)}"
        print(f"{mark} {row} ({seconds:.1f} s)", flush=True)
    for group in dict.fromkeys(group for group, _ in seen):
        shares = (f"{stopped[group, k]} of {seen[group, k]} {k}" for k in ("bad", "good"))
        print(f"{group}: stopped {' and '.join(shares)}")
    print(f"{errors} errors")


def timed(command, folder, *, check=True):
    programs = f"{folder / 'node_modules' / '.bin'}:{Path(sys.executable).parent}"
    variables = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "CI": "true"}
    began = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(f"{command[0]} failed: {(done.stdout + done.stderr)[-2000:]}")
    return time.monotonic() - began


def one_after_the_other(task, name):
    """The seconds of the suite, of Stryker and of Semgrep, in a copy that is kept for next time."""
    copy, patch = task / "baseline", task / "candidates" / f"{name}.diff"
    needs = json.loads((task / "repo" / "package.json").read_text())["devDependencies"]
    runner = next(one for one in RUNNERS if one in needs)
    if not (copy / "node_modules" / ".bin" / "stryker").exists():
        timed(["git", "clone", "--quiet", task / "repo", copy], task, check=False)
        tools = [f"@stryker-mutator/{part}@{STRYKER}" for part in ("core", f"{runner}-runner")]
        # Jest needs it to read such a file, and npm leaves an optional peer out.
        tools += ["ts-node@10"] if (copy / "jest.config.ts").exists() else []
        timed(["npm", "install", "--ignore-scripts", "--force", *tools], copy)
    timed(["git", "reset", "--quiet", "--hard"], copy)
    timed(["git", "apply", "--index", patch], copy)
    listing = subprocess.check_output(["git", "diff", "--cached", "--name-only"], cwd=copy)
    changed = listing.decode().splitlines()
    sources = ",".join(path for path in changed if not is_test_file(path))
    packs = [f"--config={one}" for one in Path(rules.__file__).parent.glob("*/javascript.yaml")]
    stryker = ["stryker", "run", "--testRunner", runner, "--mutate", sources, "--reporters", "dots"]
    return (
        timed([runner, *RUNNERS[runner]], copy),
        timed([*stryker, "--concurrency", str(os.cpu_count())], copy),
        timed(
            ["semgrep", "scan", "--metrics=off", "--disable-version-check", *packs, *changed], copy
        ),
    )


def speed(folder, only):
    chosen = {}
    for task, spec, name, patch in candidates(folder, only):
        if patch["label"] == "good":
            chosen.setdefault(spec["library"], (task, spec, name))
    options = [f"--only={falsifier}" for falsifier in SAME_CHECKS]
    for library, (task, spec, name) in chosen.items():
        verify(task, spec, name, *options)
        report, ours = verify(task, spec, name, *options)
        if report["verdict"] != "accept":
            sys.exit(f"{task.name}/{name}: {report['reason']}")
        parts = one_after_the_other(task, name)
        print(
            f"{library}: {sum(parts) / ours:.1f}x. Swarm {ours:.1f} s "
            f"({report['mutation']['tried']} mutants); "
            "suite {:.1f} s, Stryker {:.1f} s, Semgrep {:.1f} s".format(*parts),
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=("detection", "speed"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", action="append", default=[])
    options = parser.parse_args()
    {"detection": detection, "speed": speed}[options.measure](
        options.folder.resolve(), options.only
    )


if __name__ == "__main__":
    main()
