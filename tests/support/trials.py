"""Runs falsifiers on a throwaway repository, in the real sandbox and with no queue."""

import os
import signal
from contextlib import suppress
from functools import cached_property
from textwrap import dedent

from tests.support.labs import workspace_of
from tests.support.repos import make_case, make_repo
from verifiers import steps
from verifiers.member import Member
from verifiers.policy import Policy
from verifiers.trial import Trial


class Notices(list):
    """An exchange on which a member hears, once, what was there when it began."""

    publish = list.append

    def __init__(self):
        self.followed, self._unheard = [], []

    def begin(self):
        self._unheard = list(self)

    def heard(self):
        news, self._unheard = self._unheard, []
        return news

    def follow(self, lead):
        self.followed.append(lead)


def _dedented(files):
    return {path: text and dedent(text).lstrip("\n") for path, text in files.items()}


class Rig:
    def __init__(self, folder, base, patch, *, policy=None, reference=None, rivals=(), **options):
        self.repo = make_repo(folder / "repo", _dedented(base))
        others = {
            "policy": Policy.model_validate(policy or {}),
            "reference": reference and self.repo.tree(_dedented(reference)),
            "rivals": tuple(self.repo.tree(_dedented(rival)) for rival in rivals),
        }
        case = make_case(self.repo, _dedented(patch), **options).model_copy(update=others)
        self.workspace = workspace_of(self.repo, case, folder / "cache")
        self.exchange = Notices()

    @cached_property
    def change(self):
        return steps.prepare(self.workspace)

    @cached_property
    def surveys(self):
        found = []
        for language in self.change.environments:
            found.append(steps.survey_patch(self.workspace, self.change, language)[0])
            found.append(steps.survey_base(self.workspace, self.change, language))
        return tuple(found)

    def run(self, falsifier, **member):
        self.exchange.begin()
        trial = Trial(
            workspace=self.workspace,
            member=Member(falsifier=falsifier, **member),
            exchange=self.exchange,
            analysis=self.change,
            surveys=self.surveys,
        )
        return steps.falsify(trial)

    def stops(self, *falsifiers):
        """The findings that would stop the patch."""
        return [f for name in falsifiers for f in self.run(name).findings if f.effect != "note"]

    def close(self):
        stop_probes(self.workspace.scratch)


def stop_probes(scratch):
    for file in scratch.glob("*.pid"):
        with suppress(OSError, ValueError):
            os.kill(int(file.read_text()), signal.SIGTERM)
