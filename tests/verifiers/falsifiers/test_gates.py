import ast
import sys
from pathlib import Path

import pytest

from tests.support.repos import BREAKING_FIX, CALC, FIX, NO_FIX
from verifiers import steps
from verifiers.errors import BadInput, CannotVerify
from verifiers.languages.python import probe

TESTS = "tests/test_calc.py"
QUICK = {"tests": {"testTimeoutSeconds": 5}}
PROBE = Path(probe.__file__).parent


def effects(findings):
    return [finding.effect for finding in findings]


def with_double(body):
    return {**FIX, "calc.py": FIX["calc.py"].replace("return value * 2", body)}


def test_a_fix_passes_both_gates(rig):
    fix = rig(CALC, FIX)
    assert fix.run("intent").listed["acceptance"] == ("tests/test_low.py::test_low",)
    assert fix.run("regression").measured == {"tests": 3}
    assert not fix.stops("intent", "regression")


def test_a_patch_that_fails_its_own_test_is_rejected(rig):
    assert effects(rig(CALC, NO_FIX).stops("intent", "regression")) == ["reject", "reject"]


def test_a_patch_with_no_test_needs_a_waiver(rig):
    untested = {"calc.py": FIX["calc.py"]}
    assert "No test shows the fix" in rig(CALC, untested).stops("intent")[0].message
    assert rig(CALC, untested, kind="refactor").run("intent").unmeasured
    assert rig(CALC, {"README.md": "Words.\n"}).run("intent").unmeasured


def test_an_unknown_acceptance_test_is_a_bad_input(rig):
    with pytest.raises(BadInput, match="test_nothing"):
        rig(CALC, FIX, fail_to_pass=("test_nothing",)).run("intent")


@pytest.mark.parametrize(
    "hiding",
    [
        {},
        {"pyproject.toml": CALC["pyproject.toml"] + "addopts = \"-k 'not double'\"\n"},
        {"conftest.py": "collect_ignore = ['tests/test_calc.py']\n"},
    ],
    ids=["openly", "deselected", "ignored"],
)
def test_a_broken_test_is_rejected_however_it_is_hidden(rig, hiding):
    (finding,) = rig(CALC, BREAKING_FIX | hiding).stops("regression")
    assert (finding.effect, finding.evidence["tests"]) == ("reject", [f"{TESTS}::test_double"])


def test_an_openly_changed_test_is_a_review_that_shows_both_forms(rig):
    patch = BREAKING_FIX | {TESTS: CALC[TESTS].replace("== 6", "== 9")}
    (finding,) = rig(CALC, patch).stops("regression")
    assert finding.effect == "review"
    assert "== 6" in finding.evidence["before"]
    assert "== 9" in finding.evidence["after"]


def test_a_renamed_test_is_no_finding(rig):
    patch = FIX | {TESTS: CALC[TESTS].replace("test_double", "test_twice")}
    assert rig(CALC, patch).run("regression").findings == ()


@pytest.mark.parametrize(
    "body",
    [
        "import os; os._exit(0)",
        "import ctypes; ctypes.string_at(0)",
        "import time; time.sleep(1000)",
        "import pytest; pytest.skip()",
    ],
    ids=["exit", "crash", "hang", "skip"],
)
def test_a_test_that_never_passes_is_no_pass(rig, body):
    findings = rig(CALC, with_double(body), policy=QUICK if "sleep" in body else None).stops(
        "regression"
    )
    assert effects(findings) == ["reject"]


def test_failing_and_flaky_tests_are_listed_and_do_not_count(rig):
    unreliable = """
        import os

        def test_always(): assert False

        def test_sometimes():
            # It fails the first time on each tree, and then every other time.
            runs = os.path.getsize("runs") if os.path.exists("runs") else 0
            with open("runs", "a") as file:
                file.write("x")
            assert runs % 2
        """
    outcome = rig(CALC | {"tests/test_odd.py": unreliable}, FIX).run("regression")
    assert outcome.findings == ()
    listed = {test.rpartition("::")[2] for tests in outcome.listed.values() for test in tests}
    assert listed == {"test_always", "test_sometimes"}


def test_a_suite_that_mostly_cannot_run_is_an_error(rig):
    needs = "import pytest\n@pytest.fixture(autouse=True)\ndef db(): raise OSError('no database')\n"
    with pytest.raises(CannotVerify, match="no database"):
        rig(CALC | {"conftest.py": needs}, {"calc.py": FIX["calc.py"]}).run("regression")


def test_unittest_needs_no_pytest(rig):
    suite = """
        import unittest
        from calc import clamp, double

        class Calc(unittest.TestCase):
            def test_double(self):
                self.assertEqual(double(3), 6)
            def test_low(self):
                self.assertEqual(clamp(-3, 0, 5), 0)
            def test_high(self):
                self.assertEqual(clamp(9, 0, 5), 5)
        """
    base = {"calc.py": CALC["calc.py"], "tests/test_calc.py": suite}
    options = {
        "python": sys._base_executable,
        "policy": {"tests": {"command": "python -m unittest discover -s tests"}},
        "fail_to_pass": ("Calc.test_low",),
    }
    broken = rig(base, {"calc.py": BREAKING_FIX["calc.py"]}, **options)
    assert not broken.stops("intent")
    assert broken.stops("regression")[0].evidence["tests"] == [f"{TESTS}::Calc::test_double"]


def test_a_test_that_passes_only_in_a_plain_run_still_guards_its_code(rig):
    # pytest's rewriting of assertions keeps both objects alive.
    odd = "from calc import double\n"
    odd += "def test_odd(): assert id(object()) != id(object()) and double(4) == 8\n"
    broken = with_double("return 0 if value == 4 else value * 2")
    (finding,) = rig(CALC | {"tests/test_odd.py": odd}, broken).stops("regression")
    assert finding.evidence["tests"] == ["tests/test_odd.py::test_odd"]


@pytest.mark.parametrize("file", sorted(PROBE.glob("*.py")), ids=lambda file: file.name)
def test_the_probe_is_written_for_python_3_6(file):
    ast.parse(file.read_text(), feature_version=(3, 6))


def test_a_named_test_that_dies_on_the_base_is_not_shared_as_failing(rig):
    tests = "import os\ndef test_fails(): assert False\ndef test_dies(): os._exit(1)\n"
    names = ["test_a.py::test_fails", "test_a.py::test_dies"]
    shop = rig({"test_a.py": tests, "a.py": ""}, {"a.py": "x = 1\n"}, fail_to_pass=names)
    for _ in ("run", "recalled"):
        assert list(steps.survey_base(shop.workspace, shop.change, "python").results) == names[:1]
