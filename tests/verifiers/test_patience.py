"""A suite run that leaves the tests which spend long away from the change."""

from contextlib import closing

from tests.support.trials import Rig

BASE = {
    "calc.py": "def double(value):\n    return value * 2\n",
    "tests/test_calc.py": """
        from calc import double
        def test_before(): assert double(0) == 0
        def test_endless():
            while True: pass
        def test_after(): assert double(3) == 6
    """,
    "tests/test_far.py": """
        from calc import double
        def test_endless():
            while True: pass
        def test_next(): pass
        def test_fixed(): assert double(1) == 3
    """,
}


def test_only_a_file_that_has_reached_the_change_goes_on(tmp_path):
    patch = {"calc.py": "def double(value):\n    return value * 3\n"}
    with closing(Rig(tmp_path, BASE, patch, patience=0.3, fail_to_pass=("test_fixed",))) as rig:
        (finding,) = rig.stops("intent", "regression")
        assert finding.evidence["tests"] == ["tests/test_calc.py::test_after"]
        assert set(rig.surveys[0].deferred) == {
            "tests/test_calc.py::test_endless",
            "tests/test_far.py::test_endless",
            "tests/test_far.py::test_next",
        }
