"""From a user's checkout to a case in the coordinator's mirror."""

import subprocess
from types import SimpleNamespace

import pytest

from swarm_service.intake import build_case
from swarm_service.settings import Settings
from swarm_service.submission import Submission
from swarm_service.submitting.prepare import prepare
from swarm_service.submitting.request import VerifyRequest
from tests.support.repos import FIX, NEW_TEST, Repo, make_repo
from verifiers.errors import BadInput
from verifiers.git import Repository

FIXED = sorted(FIX)


@pytest.fixture(scope="module")
def client(stack):
    return stack.client()


@pytest.fixture
def mirror_of(stack):
    def mirror_of(name):
        (path,) = Settings(home=stack.home).coordinator_home.glob(f"*/{name}.git")
        return Repository(path)

    return mirror_of


@pytest.fixture
def case_of(client, mirror_of):
    def case_of(repo, through=client, **options):
        submission = Submission(**prepare(through, VerifyRequest(repo=str(repo), **options)))
        return build_case(mirror_of(submission.repository), submission)

    return case_of


def paths(case):
    return sorted(file.path for file in case.files)


def clone(repo, *options):
    target = repo.path.with_name("clone")
    repo.git("clone", "--quiet", *options, f"file://{repo}", str(target))
    return Repo(target)


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "options",
    [{"rev": "fix"}, {"rev": "main..fix"}, {"rev": "main...fix"}, {"rev": "fix", "base": "main"}],
    ids=str,
)
def test_a_branch_is_compared_with_where_it_left_the_default_branch(repo, case_of, options):
    fork = repo.git("rev-parse", "HEAD")
    repo.git("switch", "--quiet", "--create", "fix")
    repo.commit(NEW_TEST)
    repo.commit(FIX)
    repo.git("switch", "--quiet", "main")
    repo.commit({"later.txt": "on main\n"})
    case = case_of(repo, **options)
    assert (paths(case), case.base_commit) == (FIXED, fork)


def test_a_commit_of_the_default_branch_is_compared_with_its_parent(repo, case_of):
    repo.commit({"earlier.txt": "1\n"})
    commit = repo.commit(FIX, "Clamp from below")
    repo.commit({"later.txt": "2\n"})
    case = case_of(repo, rev=commit[:8])
    assert (paths(case), case.title) == (FIXED, "Clamp from below")


def test_current_work_is_all_of_the_branch_and_leaves_the_checkout_as_it_was(repo, case_of):
    repo.commit({".gitignore": "*.log\n", "gone.txt": "old\n"})
    repo.git("switch", "--quiet", "--create", "work")
    repo.commit({"committed.txt": "1\n"})
    repo.write({"staged é.txt": "1\n"})
    repo.git("add", "staged é.txt")
    repo.write({**FIX, "gone.txt": None, "ignored.log": "1\n"})
    repo.write({"env/pyvenv.cfg": "", "env/lib/a.py": "", "__pycache__/calc.pyc": ""})
    before = everything_in(repo.path)
    case = case_of(repo.path / "tests")
    assert paths(case) == sorted([*FIXED, "committed.txt", "gone.txt", "staged é.txt"])
    assert case.notices == ("Untracked files are part of the patch: tests/test_low.py.",)
    assert everything_in(repo.path) == before


def test_only_untracked_files_that_were_named_go_to_a_farm(repo, client, case_of, mirror_of):
    remote = SimpleNamespace(is_local=False, upload=client.upload)
    repo.write({**FIX, "private.txt": "for my eyes only\n"})
    repo.git("add", "--intent-to-add", *NEW_TEST)
    case = case_of(repo, through=remote)
    assert paths(case) == FIXED
    assert "private" not in case.model_dump_json()
    assert "git add -N" in case.notices[0]
    stored = mirror_of(case.repository).run("cat-file", "--batch", "--batch-all-objects")
    assert b"max(low" in stored
    assert b"private.txt" not in stored
    assert b"my eyes" not in stored


def test_the_files_that_options_name_are_not_part_of_the_work(repo, case_of):
    repo.write({**FIX, "goal.md": b"\xef\xbb\xbfClamp\r\nfrom below\r\n\r\n"})
    case = case_of(repo, goal_file=str(repo.path / "goal.md"))
    assert (paths(case), case.options.goal) == (FIXED, "Clamp\nfrom below")


def test_a_checkout_with_crlf_line_ends_shows_only_its_real_changes(repo, case_of):
    copy = clone(repo, "--config", "core.autocrlf=true")
    copy.write({name: text.replace("\n", "\r\n") for name, text in FIX.items()})
    assert case_of(copy).patched == repo.tree(FIX)


def test_the_variables_of_a_git_hook_do_not_redirect_it(repo, tmp_path, case_of, monkeypatch):
    other = make_repo(tmp_path / "other", {"other.txt": "1\n"})
    repo.write(FIX)
    monkeypatch.setenv("GIT_DIR", f"{other}/.git")
    monkeypatch.setenv("GIT_INDEX_FILE", f"{other}/.git/index")
    assert paths(case_of(repo)) == FIXED


def test_a_linked_worktree(repo, tmp_path, case_of):
    linked = Repo(tmp_path / "linked")
    repo.git("worktree", "add", "--quiet", "-b", "work", str(linked))
    linked.write(FIX)
    before = everything_in(repo.path)
    assert paths(case_of(linked)) == FIXED
    assert everything_in(repo.path) == before


def test_a_sparse_checkout_does_not_delete_what_it_leaves_out(repo, case_of):
    repo.commit({"docs/page.md": "1\n"})
    repo.git("sparse-checkout", "set", "tests")
    repo.write(FIX)
    assert paths(case_of(repo)) == FIXED


def test_a_bare_repository_has_revisions_and_no_work(repo, case_of):
    repo.branch("fix", FIX)
    bare = clone(repo, "--bare")
    assert paths(case_of(bare, rev="fix")) == FIXED
    with pytest.raises(BadInput, match="no work tree"):
        case_of(bare)


def test_a_partial_clone_fetches_what_it_lacks_and_keeps_none_of_it(repo, case_of):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.branch("fix", FIX)
    partial = clone(repo, "--filter=blob:none")
    before = everything_in(partial.path)
    assert paths(case_of(partial, rev="origin/fix")) == FIXED
    assert everything_in(partial.path) == before


def test_a_shallow_clone_verifies_work_and_diffs(repo, case_of):
    repo.commit({"second.txt": "2\n"})
    shallow = clone(repo, "--depth=1")
    assert paths(case_of(shallow, patch=repo.diff(FIX))) == FIXED
    with pytest.raises(BadInput, match="git fetch --unshallow"):
        case_of(shallow, rev="HEAD")
    shallow.write(FIX)
    assert paths(case_of(shallow)) == FIXED


@pytest.mark.parametrize("branches", ["--single-branch", "--no-single-branch"])
def test_a_shallow_clone_of_a_branch_says_how_to_reach_its_base(repo, case_of, branches):
    repo.branch("fix", FIX)
    with pytest.raises(BadInput, match="git fetch --unshallow"):
        case_of(clone(repo, "--depth=1", "--branch=fix", branches))


@pytest.fixture
def outer(repo, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.py": "VALUE = 1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
    repo.commit()
    return repo


def test_a_submodules_files_are_on_both_sides(outer, case_of, mirror_of):
    inner = Repo(outer.path / "vendor")
    inner.commit({"lib.py": "VALUE = 2\n"})
    for options in ({}, {"patch": outer.run("diff")}):
        case = case_of(outer, **options)
        mirror = mirror_of(case.repository)
        assert mirror.read(case.base, "vendor/lib.py") == b"VALUE = 1\n"
        assert mirror.read(case.patched, "vendor/lib.py") == b"VALUE = 2\n"


def test_uncommitted_work_in_a_submodule_is_pointed_out(outer, case_of):
    outer.write({"vendor/lib.py": "VALUE = 2\n"})
    with pytest.raises(BadInput, match=r"empty.*submodule vendor was not verified"):
        case_of(outer)
    outer.write(FIX)
    assert "submodule vendor was not verified" in " ".join(case_of(outer).notices)


def test_a_submodule_that_is_not_checked_out_says_what_to_do(outer, case_of):
    case = case_of(clone(outer), patch=outer.diff(FIX))
    assert "git submodule update --init" in case.notices[0]


def test_an_unfinished_merge_is_refused(repo, case_of):
    repo.branch("other", {"calc.py": "one\n"})
    repo.commit({"calc.py": "two\n"})
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    subprocess.run(["git", "-C", repo, *identity, "merge", "other"], capture_output=True)
    with pytest.raises(BadInput, match=r"conflict.*calc\.py"):
        case_of(repo)


def test_an_uncommitted_policy_is_ignored_and_says_so(repo, case_of):
    diff = repo.diff(FIX)
    repo.write({".swarm/gates.yaml": "verification:\n  intent:\n    required: false\n"})
    case = case_of(repo, patch=diff)
    assert case.policy.intent.required
    assert "gates.yaml was ignored" in case.notices[0]
    repo.commit()
    case = case_of(repo, patch=diff)
    assert not case.policy.intent.required
    assert not case.notices


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "The patch is empty"),
        ({"rev": "missing"}, "has no commit 'missing'"),
        ({"rev": "--output=x"}, "has no commit '--output=x'"),
        ({"rev": "HEAD"}, "first commit"),
        ({"base": "missing"}, "has no commit 'missing'"),
        ({"rev": "a..b", "base": "c"}, "already names a base"),
        ({"rev": "HEAD", "patch": b"x"}, "not both"),
        ({"patch": "missing.diff"}, "--patch missing.diff: No such file"),
        ({"patch": "."}, "Is a directory"),
        ({"python": "/missing"}, "no such interpreter"),
        ({"test_args": "-k 'open"}, "No closing quotation"),
        ({"budget": float("nan")}, "above 0"),
        ({"patch": "-", "goal_file": "-"}, "Only one option"),
    ],
    ids=str,
)
def test_a_wrong_request_names_its_cause(repo, case_of, options, cause):
    with pytest.raises(BadInput, match=cause):
        case_of(repo, **options)


def test_a_folder_without_commits_names_its_cause(tmp_path, case_of):
    with pytest.raises(BadInput, match="not in a git repository"):
        case_of(tmp_path)
    Repo(tmp_path).git("init", "--quiet")
    with pytest.raises(BadInput, match="no commit yet"):
        case_of(tmp_path)
