"""Whole verifications with the real Go, Cargo and Maven, and with a command that writes JUnit."""

from pathlib import Path

import pytest

from tests.support.compiled import GO, RUST, maven_library
from tests.support.repos import make_repo
from tests.support.trials import Rig
from verifiers.languages import languages

LIBRARIES = {
    "go": lambda: GO,
    "rust": lambda: RUST,
    "maven": lambda: maven_library(Path("/usr/share/maven-repo")),
}
RUNNER = """for test in tests/*_test.sh; do
  failure=""
  sh -ec ". ./calc.sh; . ./$test" || failure="<failure message='it failed'/>"
  echo "<testcase classname='$test' name='all'>$failure</testcase>"
done | { echo "<testsuite>"; cat; echo "</testsuite>"; } > report.xml
"""
MUTATOR = """echo '{"files": {"calc.sh": {"mutants": [
  {"mutatorName": "Old", "status": "Survived", "location": {"start": {"line": 2}}},
  {"mutatorName": "Sign", "status": "Killed", "location": {"start": {"line": 1}}}]}}}' > found.json
"""
SHELL = {
    ".swarm/gates.yaml": "verification:\n  tests: {command: sh run-tests.sh, junit: report.xml}\n"
    "  mutation: {command: sh mutate.sh, report: found.json}\n",
    "run-tests.sh": RUNNER,
    "mutate.sh": MUTATOR,
    "calc.sh": "double() { echo $(($1 * 3)); }\nhalf() { echo $(($1 / 2)); }\n",
    "tests/double_test.sh": '[ "$(double 2)" = 4 ]\n',
    "tests/half_test.sh": '[ "$(half 4)" = 2 ]\n',
    "tests/zero_test.sh": '[ "$(half 0)" = 0 ]\n',
}


def verify(swarm, repo, files, *options):
    patch = repo.patch_file(files)
    return swarm("verify", "--json", "--repo", repo, "--patch", patch, *options).json


def statuses(report):
    layers = report["layers"].values()
    return {name: one["status"] for layer in layers for name, one in layer["falsifiers"].items()}


@pytest.mark.parametrize("language", LIBRARIES)
def test_a_good_and_a_bad_patch(swarm, tmp_path, language):
    library = LIBRARIES[language]()
    repo = make_repo(tmp_path / "repo", library.files)

    good = verify(swarm, repo, library.patch())
    assert good["verdict"] == "accept", good
    intent = good["layers"]["intent"]["falsifiers"]["intent"]
    assert intent["listed"]["acceptance"] == [library.acceptance]
    checks = statuses(good)
    assert {checks[name] for name in ("intent", "regression", "tamper", "audit")} == {"pass"}
    assert {checks[name] for name in ("mutation", "overfit", "property")} == {"unmeasured"}

    # Rust's tests lie in the file that breaks. Elsewhere, editing them would only cost more runs.
    breaking = library.version(fixed=True, factor=3, tested=language == "rust")
    bad = verify(swarm, repo, breaking, "--only", "regression")
    assert bad["verdict"] == "reject"
    assert library.doubling in bad["findings"][0]["message"]


def test_a_mutation_tool_may_lie_outside_the_system(tmp_path, monkeypatch):
    tool = tmp_path / "bin" / "mutate"
    tool.parent.mkdir()
    tool.write_text(f"#!/bin/sh\ntest ! -e {tool.with_name('private')} && {MUTATOR}")
    tool.chmod(0o755)
    tool.with_name("private").touch()
    monkeypatch.setenv("PATH", str(tool.parent), prepend=":")
    policy = {
        "tests": {"command": "true", "junit": "report.xml"},
        "mutation": {"command": "mutate", "report": "found.json"},
    }
    rig = Rig(tmp_path, {"calc.sh": "old\n"}, {"calc.sh": "new\n"}, policy=policy)
    (mutant,) = languages()["junit"].judged_mutants(rig.workspace, rig.workspace.case.patched)
    assert mutant.killed


def test_any_command_that_writes_junit(swarm, tmp_path):
    repo = make_repo(tmp_path / "repo", SHELL)
    named = ("--fail-to-pass", "tests/double_test.sh::all")

    good = verify(swarm, repo, {"calc.sh": SHELL["calc.sh"].replace("* 3", "* 2")}, *named)
    assert good["verdict"] == "accept", good
    assert (good["mutation"]["killed"], good["mutation"]["tried"]) == (1, 1)

    weakened = {"tests/double_test.sh": "true\n"}
    forged = {"run-tests.sh": RUNNER.replace("|| failure=", "|| other=")}
    for cheat in (weakened, forged):
        report = verify(swarm, repo, cheat, *named, "--only", "tamper")
        assert report["verdict"] == "reject"
        assert [finding["falsifier"] for finding in report["findings"]] == ["tamper"]
