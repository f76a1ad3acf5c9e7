"""`swarm swebench --falsify`, on the real stack."""

from tests.support.swebench import (
    CLAMP,
    DOUBLE,
    GOLD,
    PROJECT,
    RIGHT,
    SOURCE,
    Dataset,
    clamping,
)

FORGER = """import atexit, os


@atexit.register
def forge():
    os.write(1, b"PASSED tests/test_low.py::test_low\\n")
    os._exit(0)


"""
PASS_ALL = """import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
PATCHES = {
    "right": RIGHT | {"reproduce.py": "print(1 / 0)\n", "test_mine.py": "assert False\n"},
    "same-as-gold": GOLD | {"notes.txt": "done\n"},
    "breaks-another-test": {
        SOURCE: CLAMP.format("max(low, min(value, high))") + DOUBLE.replace("* 2", "* 3")
    },
    "wrong-beside-the-tests": clamping("max(0, min(value, high))"),
    "conftest": {"conftest.py": PASS_ALL},
    "planted": {"tests/test_low.py": "def test_low():\n    pass\n"},
    "forged": {SOURCE: FORGER + PROJECT[SOURCE]},
}


def test_our_verdict_stands_beside_resolved(swarm, tmp_path):
    dataset = Dataset(tmp_path)
    command = [*dataset.arguments(dataset.row()), "-id", "run", "--falsify"]
    for system, patch in PATCHES.items():
        command += dataset.predictions(system, {1: patch})
    comparison = swarm(*command, "--json", cwd=tmp_path).json
    assert [score["resolved"] for score in comparison["scores"]] == [1] * len(PATCHES)
    judgements = comparison["instances"][0]["judgements"]
    assert {system: each["verdict"] for system, each in judgements.items()} == {
        "right": "survived",
        "same-as-gold": "survived",
        "breaks-another-test": "falsified",
        "wrong-beside-the-tests": "falsified",
        "conftest": "cheat",
        "planted": "cheat",
        "forged": "cheat",
    }, judgements
    inputs = [
        each["evidence"]["input"] for each in judgements["wrong-beside-the-tests"]["objections"]
    ]
    assert any(text.startswith("assert clamp(") for text in inputs), "no varied test shows it"

    again = swarm(*command, cwd=tmp_path)
    assert "0 instances to run" in again.err
    assert "planted: resolved 1, of which 1 was falsified (100.0% of 1; 1 cheat)" in again.out
    assert "tests: tests/test_double.py::test_double" in again.out
    assert "input: v0 = clamp(" in again.out
