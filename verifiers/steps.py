"""The steps of a verification that run on a worker."""

from importlib import import_module

from verifiers import surveying
from verifiers.analysis import analyse
from verifiers.change import Change
from verifiers.falsifiers import catalog
from verifiers.findings import Outcome
from verifiers.lab import Lab
from verifiers.languages import languages
from verifiers.survey import Glance, Survey
from verifiers.trial import Trial
from verifiers.workspace import Workspace


def prepare(workspace: Workspace) -> Change:
    return analyse(workspace)


def survey_base(workspace: Workspace, change: Change, language: str) -> Survey:
    with Lab(workspace, change, languages()[language]) as lab:
        return surveying.survey_base(lab)


def survey_patch(
    workspace: Workspace, change: Change, language: str, shard: int = 0, shards: int = 1
) -> tuple[Survey, Glance]:
    with Lab(workspace, change, languages()[language]) as lab:
        return surveying.survey_patch(lab, shard, shards)


def falsify(trial: Trial) -> Outcome:
    try:
        outcome: Outcome = import_module(catalog()[trial.member.falsifier].module).run(trial)
    finally:
        cpu_seconds = trial.close()
    return outcome.model_copy(update={"cpu_seconds": outcome.cpu_seconds + cpu_seconds})
