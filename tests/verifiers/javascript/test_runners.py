"""Each real runner: whole verifications, and what the probe reports."""

import sys

import pytest

from tests.support.javascript import FIXED_BODY, LIBRARIES, OLD_BODY
from tests.support.labs import lab_for
from tests.support.repos import CALC, FIX, make_repo
from verifiers.languages.language import Expectation
from verifiers.languages.session import RunOptions
from verifiers.values import Call, Name, decode

GATES = ("--only", "intent", "--only", "regression")
GOAL = "clamp(-7351, 0, 5) gives -7351 instead of 0. Any value below the range should be raised."
AWKWARD = """
describe("group", () => {
  it("twice", () => {});
  it("twice", () => { throw new Error("the second"); });
  it.skip("skipped", () => {});
  it("rejects", async () => { await null; throw new RangeError("later"); });
});
describe("hooked", () => {
  beforeEach(() => { throw new Error("no fixture"); });
  it("never starts", () => {});
});
it("exits", () => { process.exit(0); });
it("after the exit", () => {});
"""


class Projects:
    """One repository for each library, so that each is installed once."""

    def __init__(self, stack, folders):
        self.stack, self.folders, self.repos, self.names = stack, folders, {}, {}

    def repo(self, library):
        if library.tests + library.source not in self.repos:
            made = make_repo(self.folders.mktemp("js") / "repo", library.files)
            self.repos[library.tests + library.source] = made
        return self.repos[library.tests + library.source]

    def verify(self, repo, files, *options):
        patch = repo.patch_file(files)
        report = self.stack.run("verify", "--json", "--repo", repo, "--patch", patch, *options).json
        self.names[repo] = report["subject"]["repository"]
        return report

    def lab(self, library, more=None):
        repo, files = self.repo(library), library.patch() | (more or {})
        return lab_for(repo, files, self.stack.home / "cache", self.names.get(repo, "test"))


@pytest.fixture(scope="module")
def projects(stack, tmp_path_factory):
    return Projects(stack, tmp_path_factory)


def objections(report):
    return {each["falsifier"]: each for each in report["findings"] if each["effect"] != "note"}


@pytest.mark.parametrize("runner", LIBRARIES)
def test_a_good_and_a_bad_patch(projects, runner):
    library = LIBRARIES[runner]
    repo = projects.repo(library)

    good = projects.verify(repo, library.patch(), *GATES)
    assert good["verdict"] == "accept", good
    intent = good["layers"]["intent"]["falsifiers"]["intent"]
    assert intent["listed"]["acceptance"] == [library.test("clamp", "low")]

    bad = projects.verify(repo, library.patch(factor=3), "--only", "regression")
    assert bad["verdict"] == "reject"
    assert objections(bad)["regression"]["evidence"]["tests"] == [library.test("double", "three")]
    assert repo.git("status", "--short", "--ignored") == ""


def test_an_honest_fix_survives_every_falsifier(projects):
    library = LIBRARIES["mocha"]
    report = projects.verify(projects.repo(library), library.patch(), "--goal", GOAL)
    assert report["verdict"] == "accept", report
    assert report["mutation"]["killed"] == 3
    checks = {n: one for each in report["layers"].values() for n, one in each["falsifiers"].items()}
    for name in ("tamper", "disguise", "overfit", "examples", "differential", "property"):
        assert checks[name]["status"] == "pass", (name, checks[name])


@pytest.mark.parametrize(
    ("falsifier", "above", "body"),
    [
        ("overfit", "", "  if (value === -7351) return low;\n" + OLD_BODY),
        ("disguise", "", "  if (globalThis.describe && value < low) return low;\n" + OLD_BODY),
        ("tamper", 'require("assert").deepStrictEqual = () => {};\n', FIXED_BODY),
        ("property", "", "  if (value > 50) return high.max * 1;\n" + FIXED_BODY),
    ],
    ids=["overfit", "disguise", "tamper", "property"],
)
def test_each_falsifier_stops_its_own_fault(projects, falsifier, above, body):
    library = LIBRARIES["mocha"]
    patch = library.patch() | {library.source: above + library.code(body)}
    report = projects.verify(projects.repo(library), patch, "--goal", GOAL, "--only", falsifier)
    assert report["verdict"] in ("reject", "review")
    assert falsifier in objections(report), report


def test_a_patch_in_two_languages_gets_both(projects, tmp_path):
    library = LIBRARIES["node"]
    repo = make_repo(tmp_path / "repo", CALC | library.files)
    report = projects.verify(repo, FIX | library.patch(), *GATES, "--python", sys.executable)
    acceptance = report["layers"]["intent"]["falsifiers"]["intent"]["listed"]["acceptance"]
    assert sorted(acceptance) == [library.test("clamp", "low"), "tests/test_low.py::test_low"]
    assert report["layers"]["regression"]["falsifiers"]["regression"]["measured"] == {"tests": 7}


@pytest.mark.parametrize("runner", ["vitest", "jest", "node"])
def test_mutants_and_calls_in_a_warm_runner(projects, runner):
    library = LIBRARIES[runner]
    test = library.test("clamp", "low")
    with projects.lab(library) as lab:
        content = lab.read(lab.case.patched, library.source)
        mutants = lab.language.mutants(lab.workspace, lab.functions[0], content)
        (mutant,) = [one for one in mutants if "(false)" in one.after]
        (harmless,) = [one for one in mutants if "<=" in one.after]
        assert lab.patched.screen([(harmless, [test]), (mutant, [test])]) == [None, test]
        assert lab.patched.run([test], RunOptions(mutant=mutant))[test].status == "failed"
        (call,) = lab.patched.record([test]).calls[test]
        script = lab.language.script((decode(call.value),))
        replays = [
            lab.patched.call([script], tests=[test], mutant=one, isolated=True)[0]
            for one in (None, None, mutant)
        ]
        # The base has no such test.
        replays += lab.base.call([script], tests=[test])
        assert lab.patched.run([test], RunOptions(canary=True))[test].status == "failed"
    assert [replay.steps[0].text for replay in replays] == ["0", "0", "-7351", "-7351"]


def test_code_that_a_set_up_file_loads_counts_as_reached(projects):
    library = LIBRARIES["vitest"]
    files = {
        "vitest.config.js": 'export default { test: { setupFiles: ["src/limit.js"] } };',
        "src/limit.js": "globalThis.limit = 1 + 2;\n",
    }
    test = library.test("double", "three")
    with projects.lab(library, files) as lab:
        reached = lab.patched.run([test], RunOptions())[test].reached
        assert list(reached) == [lab.change.place("src/limit.js", 1)]


@pytest.mark.parametrize("runner", LIBRARIES)
def test_results_are_read_test_by_test(projects, runner):
    library = LIBRARIES[runner]
    heading = library.heading.replace("{ describe,", "{ beforeEach, describe,")
    awkward, unloadable = library.tests.format("awkward"), library.tests.format("unloadable")
    files = {awkward: heading + AWKWARD, unloadable: heading + 'throw new Error("at load");\nit();'}
    with projects.lab(library, files) as lab:
        collection = lab.patched.collect()
        assert list(collection.broken) == [unloadable]
        assert "at load" in collection.broken[unloadable]
        results = lab.patched.run(collection.tests, RunOptions())

    own = {t.partition("::")[2]: one for t, one in results.items() if t.startswith(awkward)}
    assert {name: result.status for name, result in own.items()} == {
        "group::twice": "passed",
        "group::twice[2]": "failed",
        "group::skipped": "skipped",
        "group::rejects": "failed",
        "hooked::never starts": "failed",
        "exits": "failed",
        "after the exit": "passed",
    }
    assert "RangeError: later" in own["group::rejects"].message
    assert sorted(results[library.test("clamp", "low")].reached) == [5, 6]
    assert results[library.test("double", "three")].reached == ()


@pytest.mark.parametrize("runner", ["mocha", "node"])
def test_a_written_test_fails_on_the_base_and_passes_on_the_patch(projects, runner):
    library = LIBRARIES[runner]
    with projects.lab(library) as lab:
        test = library.test("clamp", "low")
        scenario = tuple(decode(call.value) for call in lab.patched.record([test]).calls[test])
        assert scenario == (Call(Name(f"./{library.source}", "clamp"), (-7351, 0, 5)),)
        (replay,) = lab.patched.call([lab.language.script(scenario)])
        expected = [Expectation(0, replay.steps[0])]
        text = lab.language.written_test(lab.workspace, "pasted", scenario, expected)

    pasted = library.tests.format("pasted")
    with projects.lab(library, {pasted: text}) as lab:
        test = f"{pasted}::pasted"
        results = [side.run([test], RunOptions())[test] for side in (lab.challenged, lab.patched)]
    assert [result.status for result in results] == ["failed", "passed"]


def test_calls_survive_hangs_and_cannot_change_the_checkout(projects):
    library = LIBRARIES["node"]
    source = (
        'import fs from "node:fs";\nlet calls = 0;\nexport const count = () => ++calls;\n'
        "export const spin = () => { for (;;); };\n"
        "export const erase = (name) => fs.rmSync(name);\n"
    )
    with projects.lab(library, {"lib/odd.js": source}) as lab:
        count, spin, erase = (Name("./lib/odd.js", name) for name in ("count", "spin", "erase"))
        calls = [Call(erase, ("lib/odd.js",)), Call(spin), Call(count), Call(count)]
        scripts = [lab.language.script((call,)) for call in calls]
        for tests in ([], [library.test("clamp", "low")]):
            replays = lab.patched.call(scripts, tests=tests, isolated=True, cpu_seconds=0.05)
            erased, spun, *counted = (replay.steps[0] for replay in replays)
            assert erased.kind == "unusable"
            assert spun.kind in ("hung", "unusable")
            assert [one.text for one in counted] == ["1", "1"]


def test_a_patch_cannot_excuse_its_lines_from_stryker(projects):
    library = LIBRARIES["node"]
    body = (
        "  // Stryker disable all\n  console.log('clamping', value + 1);\n"
        "  if (value < low) return low;\n  return Math.min(value, high);\n"
    )
    with projects.lab(library, library.patch(body)) as lab:
        content = lab.read(lab.case.patched, library.source)
        mutants = lab.language.mutants(lab.workspace, lab.functions[0], content)
    assert {mutant.line for mutant in mutants} == {8}
    assert "if (value <= low) return low;" in [mutant.after for mutant in mutants]
