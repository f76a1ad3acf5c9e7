"""An instance's tests in the terms of a verification, with Django's and SymPy's kinds of runner."""

import sys

import pytest

from swarm_service.swebench.instances import Instance, Packages, Recipe
from swarm_service.swebench.suites import acceptance_tests, nearby_targets, probe_command
from tests.support.repos import make_repo

# The parts of SymPy's runner that the probe relies on.
SYMPY = {
    "bin/test": "import os, sys\nos.environ['CACHE'] = 'no'\nimport sympy\nsympy.test(kw=None)\n",
    "sympy/__init__.py": "import os\nCACHE = os.environ.get('CACHE')\n",
    "sympy/testing/__init__.py": "class Skipped(Exception): pass\nclass XFail(Exception): pass\n",
    "sympy/testing/runtests.py": """import glob, os
class SymPyTests:
    _testfiles = glob.glob(os.path.abspath("sympy/tests/test_*.py"))
    def matches(self, test): return True
def _test(*paths, kw): SymPyTests().test(sort=True)
""",
    "sympy/core.py": "one, two = 0, 2\n",
    "sympy/tests/__init__.py": "",
    "sympy/tests/test_core.py": """import sympy
from sympy import core, testing
def test_one(): assert core.one == 1
def test_two(): assert core.two == 2
def test_options(): assert sympy.CACHE == 'no'
def test_skipped(): raise testing.Skipped('why')
def test_expected(): raise testing.XFail
def test_slow(): assert core.two == 2
test_slow._slow = True
""",
    ".swarm/gates.yaml": "verification:\n  tests:\n    command: bin/test -C\n",
}


def instance(repo, fixed=(), tested="tests/a/tests.py"):
    return Instance(
        instance_id="x-1",
        repo=repo,
        base_commit="a" * 40,
        patch="",
        test_patch=f"diff --git a/{tested} b/{tested}\n",
        FAIL_TO_PASS=fixed,
        PASS_TO_PASS=(),
    )


@pytest.mark.parametrize(
    ("official", "ours"),
    [
        ("./tests/runtests.py --parallel 1", "python tests/runtests.py --parallel 1"),
        ("PYTHONWARNINGS='ignore' bin/test -C -v", "python bin/test -v"),
        ("python -m unittest -v", "python -m unittest -v"),
        ("tox --current-env -epy39 -v --", None),
        ("pytest -rA", None),
    ],
)
def test_a_projects_own_runner_is_kept(official, ours):
    assert probe_command(Recipe(packages=Packages(python="3.9"), test_cmd=official)) == ours


def test_flawed_ids_are_traced_to_their_tests():
    django = instance("django/django", ["test_a (m.C)", "Its docstring."])
    log = "test_b (m.C)\nIts docstring. ... ok\n"
    assert list(acceptance_tests(django, {}, log)) == ["test_a (m.C)", "test_b (m.C)"]
    sources = {"a.py": b"def test_x():", "b.py": b"def test_xy():"}
    sympy = instance("sympy/sympy", ["test_x"])
    assert list(acceptance_tests(sympy, sources, "")) == ["a.py::test_x"]


def test_nearby_tests_are_those_that_use_the_changed_code(tmp_path):
    files = {"tests/a/tests.py": "", "tests/b/tests.py": "import db.query", "tests/c/tests.py": ""}
    repo = make_repo(tmp_path, files | {"tests/gis_tests/tests.py": "import db.query"})
    found = nearby_targets(repo.repository, repo.tree(), instance("django/django"), b"+ query = 1")
    assert found == ("a.tests", "b.tests")


def test_sympys_runner_serves_a_verification(swarm, tmp_path):
    repo = make_repo(tmp_path / "repo", SYMPY)
    options = ["--python", sys.executable, "--only", "intent", "--only", "regression", "--json"]
    patch = repo.diff({"sympy/core.py": "one, two = 1, 3\n"})
    command = ["verify", "--repo", repo, "--patch", "-", "--fail-to-pass", "test_one", *options]
    report = swarm(*command, stdin=patch).json
    assert report["layers"]["intent"]["status"] == "pass"
    assert [each["evidence"]["tests"] for each in report["findings"]] == [
        ["sympy/tests/test_core.py::test_two"]
    ]
    assert not report["layers"]["regression"]["falsifiers"]["regression"]["listed"]
