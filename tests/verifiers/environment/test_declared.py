"""Which dependencies are found, in each of the ways that projects write them down."""

import pytest

from tests.support.repos import make_case, make_repo
from verifiers.errors import CannotVerify
from verifiers.languages.python.environment import locks, poetry
from verifiers.languages.python.environment.declared import Declarations
from verifiers.languages.python.environment.project import Project
from verifiers.policy import Policy

HEAD = '[project]\nname = "My.App"\nversion = "1"\n'
METADATA = """Name: app
Requires-Dist: a>=1
Requires-Dist: b; extra == "testing"
Requires-Dist: sphinx; extra == "docs"
"""
LAYOUTS = {
    "extras": {
        "pyproject.toml": HEAD + 'dependencies = ["a"]\n[project.optional-dependencies]\n'
        'tests = ["my-app[fast]"]\nfast = ["b"]\ndev = ["sphinx"]'
    },
    "groups": {
        "pyproject.toml": HEAD + '[dependency-groups]\ntest = ["a", {include-group = "Inner"}]\n'
        'inner = ["b", {include-group = "test"}]\ndocs = ["sphinx"]'
    },
    "only a dev group": {
        "pyproject.toml": HEAD + 'dependencies = ["a"]\n[dependency-groups]\ndev = ["b"]'
    },
    "hatch": {"pyproject.toml": '[tool.hatch.envs.hatch-test]\nextra-dependencies = ["a", "b"]'},
    "poetry": {
        "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\na = "^1"\n'
        'sphinx = {version = "*", optional = true}\n[tool.poetry.group.dev.dependencies]\nb = "*"',
        "tox.ini": "[testenv]\ndeps = poetry",
    },
    "pipenv": {"Pipfile": '[packages]\na = "*"\n[dev-packages]\nb = {version = ">=1"}'},
    "setup.py": {"setup.py": "setup()"},
    "nested files": {
        "requirements/test.txt": "-r base.txt\n-c ../limits.txt\n-e .\nb==1 \\\n  --hash=sha256:00",
        "requirements/base.txt": "a  # why\n-r test.txt",
        "requirements/dev.txt": "sphinx",
        "limits.txt": "sphinx<9",
    },
    "saved on Windows": {
        "requirements.txt": "A==1\r\n\r\n".encode("utf-16"),
        "Requirements-Test.txt": "\ufeffb\r\n".encode(),
    },
    "version control": {
        "requirements.txt": "-e git+https://example.invalid/x.git@v1#egg=a\n"
        "git+https://example.invalid/us/b.git@v1"
    },
    "tox": {
        "tox.ini": "[base]\ndeps = a\n[testenv]\ndeps =\n {[base]deps}\n docs: sphinx\n"
        " py27: mock\n py{310,311}-!oldest: -r{toxinidir}/more.txt\n[testenv:lint]\ndeps = ruff",
        "more.txt": "b",
    },
    "tox in TOML": {"pyproject.toml": '[tool.tox.env_run_base]\ndeps = ["a", "b"]'},
    "a folder below": {"server/requirements.txt": "a\nb", "docs/requirements.txt": "sphinx"},
}


def found(folder, files, **policy):
    repo = make_repo(folder, files)
    case = make_case(repo, {"notes.md": "New."}).model_copy(update={"policy": Policy(**policy)})
    project = Project(repo.repository, case.base)
    return Declarations(case, project, "3.11.7", lambda p: METADATA * p.has("setup.py")).needs()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tests_dependencies_are_found_and_no_others(tmp_path, layout):
    assert found(tmp_path, LAYOUTS[layout]).names() == {"a", "b", "pytest"}


def test_tests_require_is_read_without_running_it(tmp_path):
    files = {"setup.py": "extra = ['c']\nsetup(tests_require=extra + ['d'])"}
    assert found(tmp_path, files).names() >= {"c", "d"}


def test_plugins_that_the_settings_call_for_are_added(tmp_path):
    files = {"pytest.ini": "[pytest]\naddopts = --cov=app -n auto\ntimeout = 5"}
    wanted = {"pytest", "pytest-cov", "pytest-xdist", "pytest-timeout"}
    assert found(tmp_path, files).names() == wanted


def test_policy_replaces_or_adds_to_what_is_found(tmp_path):
    environment = {"install": ["--group docs"], "requirements": ["c>1"]}
    names = found(tmp_path, LAYOUTS["groups"], environment=environment).names()
    assert names == {"sphinx", "c", "pytest"}


def test_gates_bring_in_the_development_tools(tmp_path):
    assert "sphinx" in found(tmp_path, LAYOUTS["extras"], commands={"docs": "make"}).names()


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"requirements.txt": "a = 1"}, "requirements.txt: 'a = 1' is not a requirement"),
        ({"requirements.txt": "-r ../other.txt"}, "other.txt is not in the repository"),
        ({"requirements.txt": "-e ../sibling"}, "sibling is not in the repository"),
        ({"requirements.txt": "odd.whl", "odd.whl": ""}, "odd.whl"),
        ({"pyproject.toml": "[project"}, "pyproject.toml is not valid TOML"),
        ({"pyproject.toml": "[tool.uv]\nindex = 3\nsources = {a = {path = 1}}"}, "pyproject.toml"),
    ],
)
def test_a_bad_file_is_named(tmp_path, files, complaint):
    with pytest.raises(CannotVerify, match=complaint):
        found(tmp_path, files)


def test_a_lock_file_cannot_smuggle_an_option_to_uv(tmp_path):
    lock = 'package = [{name = "a", version = "1\\n-r secret"}, {name = "B", version = "2"}]'
    repo = make_repo(tmp_path, {"poetry.lock": lock})
    assert locks.locked(Project(repo.repository, "HEAD")) == ["b==2"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("^1.2.3", ">=1.2.3,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("~=1.2", "~=1.2"),
        ("1.2.*", "==1.2.*"),
        (">= 1, < 3", ">=1,<3"),
        ("~2.7 || ^3.6", ">=3.6,<4"),
        ("*", ""),
    ],
)
def test_poetrys_constraints(written, meant):
    assert poetry.specifier(written) == meant
