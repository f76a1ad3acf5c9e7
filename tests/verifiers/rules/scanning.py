"""Calls the two scans on a throwaway repository."""

from tests.support.repos import make_case, make_repo
from verifiers.member import Member
from verifiers.policy import Policy
from verifiers.sandbox import choose
from verifiers.trial import Trial
from verifiers.workspace import Workspace


class Published(list):
    publish = list.append


def make_trial(folder, base, patch, policy=None, **options):
    repo = make_repo(folder / "repo", {"README.md": "A project.\n", **base})
    case = make_case(repo, patch, **options)
    workspace = Workspace(
        case=case.model_copy(update={"policy": policy or Policy()}),
        repository=repo.repository,
        sandbox=choose(None, folder.parent / "cache"),
        cache=folder.parent / "cache",
        scratch=folder,
        shelf=None,
    )
    return Trial(workspace=workspace, member=Member(falsifier="scan"), exchange=Published())


def rules(outcome, effect=None):
    found = [f for f in outcome.findings if effect in (None, f.effect)]
    return sorted(finding.evidence["rule"] for finding in found)
