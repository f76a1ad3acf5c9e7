"""Calls the two scans on a throwaway repository."""

from tests.support.labs import workspace_of
from tests.support.repos import make_case, make_repo
from tests.support.trials import Notices
from verifiers.member import Member
from verifiers.policy import Policy
from verifiers.trial import Trial


def make_trial(folder, base, patch, policy=None, **options):
    repo = make_repo(folder / "repo", {"README.md": "A project.\n", **base})
    case = make_case(repo, patch, **options).model_copy(update={"policy": policy or Policy()})
    workspace = workspace_of(repo, case, folder.parent / "cache")
    return Trial(workspace=workspace, member=Member(falsifier="scan"), exchange=Notices())


def rules(outcome, effect=None):
    found = [f for f in outcome.findings if effect in (None, f.effect)]
    return sorted(finding.evidence["rule"] for finding in found)
