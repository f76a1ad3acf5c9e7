"""An agent's private clone, and what a snapshot of it holds."""

import pytest

from swarm_service.agents.clone import Clone
from swarm_service.workflows.agent.request import AgentRequest
from tests.support.repos import Repo
from verifiers.sandbox import choose


@pytest.fixture
def clone_at(repo, tmp_path):
    def create(base, **fields):
        request = AgentRequest(repository="calc", base=base, agent="any", prompt="", **fields)
        (tmp_path / base).mkdir()
        clone = Clone(repo.repository, request, choose(None, tmp_path / "cache"), tmp_path / base)
        clone.create(tmp_path / "cache", base)
        return clone, Repo(clone.tree)

    return create


def test_it_holds_the_base_s_ancestry_and_no_other_object(repo, clone_at):
    first = repo.git("rev-parse", "HEAD")
    bases = (repo.branch("other", {"other.txt": "1"}), first, repo.commit({"later.txt": "2"}))
    for base in bases:
        _, own = clone_at(base)
        held = own.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
        assert set(held) == set(
            repo.git("rev-list", "--objects", "--no-object-names", base).split()
        )


def test_a_snapshot_has_all_work_but_litter_locked_files_and_credentials(repo, clone_at):
    clone, own = clone_at(repo.git("rev-parse", "HEAD"), locked=["tests/test_calc.py"])
    own.commit({"calc.py": "committed"})
    own.write({"new file.py": "untracked", "pyproject.toml": None, "__pycache__/a.pyc": ""})
    own.write({"tests/test_calc.py": "", "notes.txt": "key=a-login-of-the-agent"})
    work = clone.snapshot({"a-login-of-the-agent"})
    assert work.files == ("calc.py", "new file.py", "pyproject.toml")
    assert clone.undone == ("notes.txt", "tests/test_calc.py")
    assert repo.git("rev-parse", f"{work.commit}^") == repo.git("rev-parse", "HEAD")


def test_the_clone_s_own_git_settings_are_never_loaded(repo, clone_at):
    clone, own = clone_at(repo.git("rev-parse", "HEAD"))
    own.git("config", "filter.swap.clean", "echo filtered")
    own.write({".gitattributes": "*.py filter=swap\n", "calc.py": "as written"})
    assert repo.git("show", f"{clone.snapshot(()).commit}:calc.py") == "as written"


def test_an_edit_that_keeps_the_size_is_seen_at_once(repo, clone_at):
    clone, own = clone_at(repo.commit({"digit.txt": "0"}))
    for digit in "123":
        own.write({"digit.txt": digit})
        assert repo.git("show", f"{clone.snapshot(()).commit}:digit.txt") == digit
