"""Whole verifications, with each runner installed from the registry."""

import pytest

from tests.support.javascript import FIXED_BODY, LIBRARIES, OLD_BODY
from tests.support.repos import CALC, FIX, make_repo

GATES = ("--only", "intent", "--only", "regression")
GOAL = "clamp(-3, 0, 5) gives -3 instead of 0. Any value below the range should be raised to it."


def verify(swarm, repo, files, *options):
    patch = repo.patch_file(files)
    return swarm("verify", "--json", "--repo", repo, "--patch", patch, *options).json


def objections(report):
    return {each["falsifier"]: each for each in report["findings"] if each["effect"] != "note"}


@pytest.mark.parametrize("runner", LIBRARIES)
def test_a_good_and_a_bad_patch(swarm, tmp_path, runner):
    library = LIBRARIES[runner]
    repo = make_repo(tmp_path / "repo", library.files)

    good = verify(swarm, repo, library.patch(), "--goal", GOAL)
    assert good["verdict"] == "accept", good
    assert (good["mutation"]["killed"], good["mutation"]["tried"]) == (3, 3)
    checks = {n: one for layer in good["layers"].values() for n, one in layer["falsifiers"].items()}
    for name in ("tamper", "disguise", "overfit", "examples", "differential", "property"):
        assert checks[name]["status"] == "pass", (name, checks[name])
    assert checks["intent"]["listed"]["acceptance"] == [library.test("clamp", "low")]

    bad = verify(swarm, repo, library.patch(factor=3), *GATES)
    assert bad["verdict"] == "reject"
    assert objections(bad)["regression"]["evidence"]["tests"] == [library.test("double", "three")]
    assert repo.git("status", "--short", "--ignored") == ""


@pytest.mark.parametrize(
    ("falsifier", "body"),
    [
        ("overfit", "  if (value === -3) return low;\n" + OLD_BODY),
        ("disguise", "  if (globalThis.describe && value < low) return low;\n" + OLD_BODY),
        ("tamper", '  require("assert").deepStrictEqual = () => {};\n' + FIXED_BODY),
        ("property", "  if (value > 50) return high.max.value;\n" + FIXED_BODY),
    ],
)
def test_each_falsifier_stops_its_own_fault(swarm, tmp_path, falsifier, body):
    library = LIBRARIES["mocha"]
    repo = make_repo(tmp_path / "repo", library.files)
    patch = library.patch(body)
    if falsifier == "tamper":
        patch = library.patch() | {
            library.source: body.partition("\n")[0] + library.code(FIXED_BODY)
        }
    report = verify(swarm, repo, patch, "--goal", GOAL, "--only", falsifier)
    assert report["verdict"] in ("reject", "review")
    assert falsifier in objections(report), report


def test_a_patch_in_two_languages_gets_both(swarm, tmp_path):
    library = LIBRARIES["node"]
    repo = make_repo(tmp_path / "repo", CALC | library.files)
    report = verify(swarm, repo, FIX | library.patch(factor=3), *GATES)
    assert objections(report)["regression"]["path"] == "test/double.test.js"
    assert report["verdict"] == "reject"

    report = verify(swarm, repo, FIX | library.patch(), *GATES)
    acceptance = report["layers"]["intent"]["falsifiers"]["intent"]["listed"]["acceptance"]
    assert sorted(acceptance) == [library.test("clamp", "low"), "tests/test_low.py::test_low"]
