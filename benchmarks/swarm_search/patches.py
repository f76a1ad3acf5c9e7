"""One labelled patch, whose members run for real in this process, on probes that stay warm.

Every result goes into a journal, so a member that several arms ask for runs once, and a run that
was stopped carries on where it was.
"""

import json
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from swarm_service.intake import build_case
from swarm_service.submission import Submission
from swarm_service.workflows.verification.messages import brief
from tests.support.labs import workspace_of
from tests.support.repos import Repo
from tests.support.trials import Notices, stop_probes
from verifiers import steps
from verifiers.case import Case
from verifiers.change import Change
from verifiers.findings import Outcome
from verifiers.leads import Lead
from verifiers.member import Member
from verifiers.record import digest
from verifiers.search import exploring
from verifiers.search.bench import Bench
from verifiers.survey import Glance
from verifiers.trial import Trial


@dataclass(frozen=True)
class Ran:
    outcome: Outcome
    published: list[Lead]


def tasks(corpus, built):
    for file in sorted(corpus.glob("*/*/task.json")):
        yield built / file.parent.relative_to(corpus), json.loads(file.read_text())


def labelled(corpus, built, journals):
    for home, spec in tasks(corpus, built):
        for number, facts in spec["patches"].items():
            diff = home / "candidates" / f"{number}.diff"
            options = {"goal": (home / "goal.md").read_text(), "fail_to_pass": spec["fail_to_pass"]}
            yield Patch(f"{home.name}/{number}", facts, Task(home, spec), diff, options, journals)


@dataclass(frozen=True)
class Task:
    home: Path
    spec: dict

    def clone(self, stack):
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        subprocess.run(["git", "clone", "-q", self.home / "repo", f"{folder}/repo"], check=True)
        return Repo(f"{folder}/repo")

    def case(self, repo, base, head, options):
        options = options | {
            "python": str(self.home / "venv/bin/python"),
            "checkout": str(self.home / "repo"),
            "test_args": self.spec.get("pytest_args", []),
            "no_cache": True,
        }
        submission = Submission(
            repository=self.spec["package"], base=base, head=head, options=options
        )
        return build_case(repo.repository, submission)


def workspace_in(stack, repo, case, journals):
    workspace = workspace_of(repo, case, journals / "cache")
    stack.callback(stop_probes, workspace.scratch)
    return workspace


class Patch(ExitStack):
    def __init__(self, name, facts, task, diff, options, journals):
        super().__init__()
        self.name, self.library = name, task.spec["package"]
        self.is_bad, self.kind = facts["label"] == "bad", facts["kind"]
        self._task, self._diff, self._options, self._journals = task, diff, options, journals
        self._file = journals / f"{name.replace('/', '-')}.jsonl"
        lines = self._file.read_text().splitlines() if self._file.exists() else []
        self._journal = dict(map(json.loads, lines))

    @cached_property
    def facts(self):
        """The case, its change, and a glance at its suite."""
        if "facts" not in self._journal:
            parts = self._workspace.case, self._change, self._surveyed[1]
            self._note("facts", [part.model_dump(mode="json") for part in parts])
        kinds = zip((Case, Change, Glance), self._journal["facts"], strict=True)
        return tuple(kind.model_validate(part) for kind, part in kinds)

    def run(self, member, leads=()):
        key = self._key(member, leads)
        if key not in self._journal:
            outcome, exchange = self._falsify(member, leads)
            published = [lead.model_dump(mode="json") for lead in exchange[len(leads) :]]
            entry = [brief(outcome).model_dump(mode="json"), published]
            self._note(key, entry)
            # A member that took no notice of the leads did just what it would without them.
            noticed = exchange.followed or any(lead.kind != "input" for lead in leads)
            if not noticed and self._key(member, ()) not in self._journal:
                self._note(self._key(member, ()), entry)
        outcome, published = self._journal[key]
        return Ran(Outcome.model_validate(outcome), list(map(Lead.model_validate, published)))

    def _key(self, member, leads):
        seconds = None if member.guaranteed else member.seconds
        what = member.falsifier, member.targets, member.shard, member.seed, seconds
        return digest(what, [lead.id for lead in leads])

    def _note(self, key, entry):
        self._journal[key] = entry
        with self._file.open("a") as file:
            file.write(json.dumps([key, entry]) + "\n")

    def _falsify(self, member, leads):
        baselines = self._warm_baselines
        warm, exchange = dict(baselines), Notices()
        exchange += leads
        exchange.begin()
        trial, began = self._trial(member, exchange), time.process_time()

        def cpu_seconds():
            probes = (session for lab in trial.labs for session in lab._sessions.values())
            return time.process_time() + sum(session.cpu_seconds for session in probes)

        # Slices are counted in CPU time, so that the machine's load changes nothing.
        with mock.patch.object(exploring, "time", SimpleNamespace(monotonic=cpu_seconds)):
            outcome = steps.falsify(trial)
        spent = outcome.cpu_seconds + time.process_time() - began
        # No arm may profit from what an earlier one worked out.
        baselines.clear()
        baselines.update(warm)
        return outcome.model_copy(update={"cpu_seconds": spent}), exchange

    def _trial(self, member, exchange):
        return Trial(
            workspace=self._workspace,
            member=member,
            exchange=exchange,
            analysis=self._change,
            surveys=self._surveyed[0],
        )

    @cached_property
    def _warm_baselines(self):
        """Recording the tests' calls and replaying them once is the same work in every arm."""
        trial = self._trial(Member(falsifier="differential"), Notices())
        (lab,) = trial.labs
        bench = Bench(lab, lab.functions)
        bench.baseline  # noqa: B018
        lab.language.draw(self._workspace, [["class", "builtins", "str"]], 0, 1)
        trial.close()
        return bench._shared.baselines

    @cached_property
    def _change(self):
        return steps.prepare(self._workspace)

    @cached_property
    def _surveyed(self):
        patched, glance = steps.survey_patch(self._workspace, self._change, "python")
        return (patched, steps.survey_base(self._workspace, self._change, "python")), glance

    @cached_property
    def _workspace(self):
        repo = self._task.clone(self)
        repo.git("apply", "--index", self._diff)
        case = self._task.case(repo, "HEAD", repo.git("write-tree"), self._options)
        return workspace_in(self, repo, case, self._journals)
