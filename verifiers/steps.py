"""The steps of a verification that run on a worker."""

from importlib import import_module

from verifiers.change import Change
from verifiers.falsifiers import catalog
from verifiers.findings import Outcome
from verifiers.survey import Glance, Survey
from verifiers.trial import Trial
from verifiers.workspace import Workspace


def prepare(workspace: Workspace) -> Change:
    raise NotImplementedError


def survey_base(workspace: Workspace, change: Change, language: str) -> Survey:
    raise NotImplementedError


def survey_patch(
    workspace: Workspace, change: Change, language: str, shard: int = 0, shards: int = 1
) -> tuple[Survey, Glance]:
    raise NotImplementedError


def falsify(trial: Trial) -> Outcome:
    outcome: Outcome = import_module(catalog()[trial.member.falsifier].module).run(trial)
    return outcome
