"""What each real runner reports through the probe, when tests go wrong in every way."""

from contextlib import contextmanager

import pytest

from tests.support.javascript import LIBRARIES
from tests.support.labs import lab_for
from tests.support.repos import make_repo
from verifiers.languages.language import Expectation
from verifiers.languages.session import RunOptions
from verifiers.values import Call, Name, decode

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


@contextmanager
def opened(stack, tmp_path, library, more=None):
    repo = make_repo(tmp_path / "repo", library.files)
    with lab_for(repo, library.patch() | (more or {}), stack.home / "cache") as lab:
        yield lab


@pytest.mark.parametrize("runner", LIBRARIES)
def test_results_are_read_test_by_test(stack, tmp_path, runner):
    library = LIBRARIES[runner]
    heading = library.heading.replace("{ describe,", "{ beforeEach, describe,")
    awkward, unloadable = library.tests.format("awkward"), library.tests.format("unloadable")
    files = {awkward: heading + AWKWARD, unloadable: heading + 'throw new Error("at load");\nit();'}
    with opened(stack, tmp_path, library, files) as lab:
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
def test_a_written_test_fails_on_the_base_and_passes_on_the_patch(stack, tmp_path, runner):
    library = LIBRARIES[runner]
    with opened(stack, tmp_path, library) as lab:
        test = library.test("clamp", "low")
        scenario = tuple(decode(call.value) for call in lab.patched.record([test]).calls[test])
        assert scenario == (Call(Name(f"./{library.source}", "clamp"), (-3, 0, 5)),)
        (replay,) = lab.patched.call([lab.language.script(scenario)])
        expected = [Expectation(0, replay.steps[0])]
        text = lab.language.written_test(lab.workspace, "pasted", scenario, expected)

    pasted = library.tests.format("pasted")
    with opened(stack, tmp_path / "again", library, {pasted: text}) as lab:
        test = f"{pasted}::pasted"
        results = [side.run([test], RunOptions())[test] for side in (lab.challenged, lab.patched)]
    assert [result.status for result in results] == ["failed", "passed"]


def test_calls_survive_hangs_and_cannot_change_the_checkout(stack, tmp_path):
    library = LIBRARIES["node"]
    source = (
        'import fs from "node:fs";\nlet calls = 0;\nexport const count = () => ++calls;\n'
        "export const spin = () => { for (;;); };\n"
        "export const erase = (name) => fs.rmSync(name);\n"
    )
    with opened(stack, tmp_path, library, {"lib/odd.js": source}) as lab:
        count, spin, erase = (Name("./lib/odd.js", name) for name in ("count", "spin", "erase"))
        calls = [Call(erase, ("lib/odd.js",)), Call(spin), Call(count), Call(count)]
        scripts = [lab.language.script((call,)) for call in calls]
        for tests in ([], [library.test("clamp", "low")]):
            replays = lab.patched.call(scripts, tests=tests, isolated=True, cpu_seconds=0.05)
            erased, spun, *counted = (replay.steps[0] for replay in replays)
            assert erased.kind == "unusable"
            assert spun.kind in ("hung", "unusable")
            assert [one.text for one in counted] == ["1", "1"]


def test_a_patch_cannot_excuse_its_lines_from_stryker(stack, tmp_path):
    library = LIBRARIES["node"]
    body = (
        "  // Stryker disable all\n  console.log('clamping', value + 1);\n"
        "  if (value < low) return low;\n  return Math.min(value, high);\n"
    )
    with opened(stack, tmp_path, library, library.patch(body)) as lab:
        content = lab.read(lab.case.patched, library.source)
        mutants = lab.language.mutants(lab.workspace, lab.functions[0], content)
    assert {mutant.line for mutant in mutants} == {8}
    assert "if (value <= low) return low;" in [mutant.after for mutant in mutants]
