"""Builds the environments of a throwaway repository, and runs code in them."""

import tempfile
import textwrap
from pathlib import Path

from tests.support.repos import make_case, make_repo
from verifiers.languages.python.environment import python_environment
from verifiers.policy import Policy
from verifiers.sandbox import choose
from verifiers.workspace import Workspace


class Bench:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"

    def start(self, files, patch=None, **settings):
        self.repo = make_repo(self.folder / "repo", {"tests/test_a.py": "", **files})
        return self.verify(patch, **settings)

    def verify(self, patch=None, sandbox=None, interpreter=None, commands=None, **environment):
        """Begin another verification on the same machine."""
        case = make_case(self.repo, patch or {"notes.md": "New.\n"}, python=interpreter)
        policy = Policy(environment=environment, commands=commands or {})
        self.workspace = Workspace(
            case=case.model_copy(update={"policy": policy}),
            repository=self.repo.repository,
            sandbox=choose(sandbox, self.folder.parent / "cache"),
            cache=self.cache,
            scratch=Path(tempfile.mkdtemp(dir=self.folder)),
            shelf=None,
        )
        return self

    def environment(self, side="patched"):
        return python_environment(self.workspace, getattr(self.workspace.case, side))

    def attempt(self, code, side="patched"):
        environment = self.environment(side)
        with self.workspace.checkout(getattr(self.workspace.case, side)) as checkout:
            environment.furnish(checkout)
            command = ["python", "-c", textwrap.dedent(code)]
            return self.workspace.sandbox.run(environment.spec(checkout, command))

    def run(self, code, side="patched"):
        done = self.attempt(code, side)
        assert done.exit_code == 0, done.output
        return done.output.strip()

    def entries(self, kind):
        return len(list((self.cache / kind).glob("[!.]*")))
