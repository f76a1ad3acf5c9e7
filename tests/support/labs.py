"""A verification's workspace and lab in this process, with the real sandbox."""

import tempfile
from pathlib import Path

from tests.support.repos import make_case
from verifiers import sandbox
from verifiers.analysis import analyse
from verifiers.lab import Lab
from verifiers.languages import languages
from verifiers.workspace import Workspace


class Shelf(dict):
    recall = dict.get
    remember = dict.__setitem__


def workspace_of(repo, case, cache):
    return Workspace(
        case=case,
        repository=repo.repository,
        sandbox=sandbox.choose(None, cache),
        cache=cache,
        scratch=Path(tempfile.mkdtemp(dir=repo.path.parent)),
        shelf=Shelf(),
    )


def workspace_for(repo, files, cache, name="test"):
    """Workspaces with one repository `name` share their environments."""
    return workspace_of(repo, make_case(repo, files).model_copy(update={"repository": name}), cache)


def lab_for(repo, files, cache, name="test"):
    workspace = workspace_for(repo, files, cache, name)
    change = analyse(workspace)
    (name,) = change.environments
    return Lab(workspace, change, languages()[name])
