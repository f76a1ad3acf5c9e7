"""A suite run that leaves the tests which spend long away from the change."""

from contextlib import closing

import pytest

from tests.support.trials import Rig

TESTS = """
    import os, time, unittest
    from calc import double

    class Test(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            os.mkdir("taken")
            cls.addClassCleanup(os.rmdir, "taken")
        def test_1(self): {first}
        def test_2(self):
            end = time.process_time() + 0.4
            while time.process_time() < end: pass
        def test_3(self): pass
        def test_4(self): pass
        def test_5(self): assert double(3) == 6
        def test_6(self): assert double(1) == {last}
"""
BASE = {
    "calc.py": "def double(value):\n    return value * 2\n",
    "tests/test_near.py": TESTS.format(first="double(0)", last="double(1)"),
    "tests/test_far.py": TESTS.format(first="pass", last=3),
}


@pytest.mark.parametrize("command", ["pytest", "python -m unittest discover -s tests"])
def test_only_a_file_that_has_reached_the_change_goes_on(tmp_path, command):
    patch = {"calc.py": "def double(value):\n    return value * 3\n"}
    options = {"patience": 0.3, "fail_to_pass": ("tests/test_far.py::Test::test_6",)}
    policy = {"tests": {"command": command}}
    with closing(Rig(tmp_path, BASE, patch, policy=policy, **options)) as rig:
        survey = rig.surveys[0]
    failed = [test for test in survey.results if not survey.passed(test)]
    assert failed == ["tests/test_near.py::Test::test_5"]
    assert "tests/test_far.py::Test::test_5" in survey.deferred
    assert not any("near" in test for test in survey.deferred)
    assert survey.passed("tests/test_far.py::Test::test_6")
