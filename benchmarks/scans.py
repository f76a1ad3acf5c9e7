"""The CPU time of `patterns` and `audit` on a labelled set, against one `semgrep scan`.

    python -m benchmarks.scans LABELS BUILT

LABELS holds each task's task.json, and BUILT its repository and candidates.
"""

import argparse
import base64
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from swarm_service.intake import build_case
from swarm_service.submission import Submission
from tests.verifiers.rules.scanning import Published
from verifiers import rules
from verifiers.falsifiers import audit, patterns
from verifiers.git import Repository
from verifiers.member import Member
from verifiers.sandbox import choose
from verifiers.trial import Trial
from verifiers.workspace import Workspace


def cpu_seconds():
    return sum(os.times()[:4])


def trials(labels, built, scratch):
    # The time of a process in another PID namespace never reaches our count.
    sandbox = choose("none", scratch)
    for task in sorted(labels.glob("*/task.json")):
        spec, home, mirror = json.loads(task.read_text()), built / task.parent.name, scratch / "git"
        mirror /= home.name
        subprocess.run(["git", "clone", "--quiet", "--bare", home / "repo", mirror], check=True)
        options = {"goal": (home / "goal.md").read_text(), "fail_to_pass": spec["fail_to_pass"]}
        for name in spec["patches"]:
            patch = base64.b64encode((home / f"candidates/{name}.diff").read_bytes()).decode()
            submission = Submission(repository="task", base="HEAD", patch=patch, options=options)
            workspace = Workspace(
                case=build_case(Repository(mirror), submission),
                repository=Repository(mirror),
                sandbox=sandbox,
                cache=scratch,
                scratch=scratch,
                shelf=None,
            )
            yield Trial(workspace=workspace, member=Member(falsifier="scan"), exchange=Published())


def with_the_front_end(trial):
    """The same packs on the same files, through Semgrep's own command."""
    packs = [f"--config={Path(rules.__file__).with_name(pack)}" for pack in ("patterns", "audit")]
    offline = ("--metrics=off", "--disable-version-check", "--quiet", "--json")
    paths = [file.path for file in trial.case.files if file.status != "deleted"]
    with trial.workspace.checkout(trial.case.patched) as tree:
        began = cpu_seconds()
        command = [Path(sys.executable).with_name("semgrep"), "scan", *packs, *offline, *paths]
        subprocess.run(command, cwd=tree, check=True, stdout=subprocess.DEVNULL)
        return cpu_seconds() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path)
    parser.add_argument("built", type=Path)
    options, seconds = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for trial in trials(options.labels, options.built, Path(scratch)):
            began = cpu_seconds()
            patterns.run(trial)
            audit.run(trial)
            seconds.append(cpu_seconds() - began)
        baseline = with_the_front_end(trial)
    mean = statistics.fmean(seconds)
    print(f"{len(seconds)} patches: {mean:.3f} CPU s on average, {max(seconds):.2f} at most")
    print(f"`semgrep scan` on the last: {baseline:.2f} CPU s, {baseline / mean:.0f}x the average")


if __name__ == "__main__":
    main()
