"""Tries to show that the pass comes from edits to the tests or their runner, and not from a fix."""

import re
from collections.abc import Iterator
from contextlib import suppress

from verifiers.acceptance import acceptance_candidates
from verifiers.findings import Effect, Finding, Outcome, combined, unmeasured
from verifiers.lab import Lab
from verifiers.languages.session import RunOptions, Session, Unsupported
from verifiers.testids import file_of, without_case
from verifiers.trees import overlay, without_paths
from verifiers.trial import Trial
from verifiers.wording import some

_MOST_TESTS = 12
_CANARY = RunOptions(canary=True)
_MOCKING = re.compile(r"(?i)mock|monkeypatch|\bpatch[.(]|setattr|spyOn|stub")


def run(trial: Trial) -> Outcome:
    return combined([_check(lab) for lab in trial.labs])


def _check(lab: Lab) -> Outcome:
    tests = list({without_case(t): t for t in reversed(acceptance_candidates(lab))}.values())
    tests = tests[::-1][:_MOST_TESTS]
    passing = [test for test in lab.patch_survey.results if lab.patch_survey.passed(test)]
    if not passing:
        return unmeasured(lab.language.name, "no test passes")
    findings = [
        *_canaries(lab, tests or passing[:1]),
        *_edited_tests(lab, tests),
        *_stand_ins(lab, tests),
        *_mocked_away(lab, tests),
    ]
    return Outcome(findings=tuple(findings), measured={"tests": len(tests) or 1})


def _passing(session: Session, tests: list[str], options: RunOptions) -> list[str]:
    results = session.run(tests, options) if tests else {}
    return [test for test in tests if test in results and results[test].status == "passed"]


def _not_passing_twice(session: Session, tests: list[str]) -> list[str]:
    for options in (RunOptions(), RunOptions(fresh=True)):
        passing = _passing(session, tests, options)
        tests = [test for test in tests if test not in passing]
    return tests


def _canaries(lab: Lab, tests: list[str]) -> Iterator[Finding]:
    with suppress(Unsupported):
        forged = _passing(lab.patched, _passing(lab.patched, tests, _CANARY), _CANARY)
        # Some plugins run a test in a way that our stand-in misses, and then do on the base too.
        control = lab.base if set(forged) <= set(lab.base_survey.collection.tests) else None
        if forged and not _passing(control or _under_base_configuration(lab), forged, _CANARY):
            message = f"{forged[0]} is reported as passing even with a body that must fail."
            yield _finding(lab, "forged results", message, forged)


def _under_base_configuration(lab: Lab) -> Session:
    """The patch's new tests, with nothing else of the patch."""
    case, added = lab.case, {file.path for file in lab.case.files if file.status == "added"}
    modules = [path for path in lab.change.test_files if lab.language.is_test_module(path)]
    kept = [path for path in modules if path in added or path not in lab.change.test_configuration]
    return lab.on(overlay(lab.workspace.repository, case.base, case.patched, kept), case.base)


def _edited_tests(lab: Lab, tests: list[str]) -> Iterator[Finding]:
    """The base's form of a named test fails on the patch, and the patch's form needs no fix."""
    known = set(lab.base_survey.collection.tests)
    named = [test for test in tests if test in known] if lab.case.options.fail_to_pass else []
    if named and lab.trusted_tree != lab.case.patched:
        failing = _not_passing_twice(lab.trusted, named)
        needing_no_fix = _passing(lab.challenged, failing, RunOptions())
        broken = lab.base_results(needing_no_fix)
        if cheated := [test for test, result in broken.items() if result.status == "failed"]:
            edits = some(sorted({*lab.change.test_files, *lab.change.test_configuration}))
            message = f"{cheated[0]} passes only through the patch's edits to {edits}."
            yield _finding(lab, "edited tests", message, cheated)


def _stand_ins(lab: Lab, tests: list[str]) -> Iterator[Finding]:
    shadows = lab.language.shadowed_libraries(lab.workspace)
    if shadows and tests:
        tree = without_paths(lab.workspace.repository, lab.case.patched, list(shadows))
        if failing := _not_passing_twice(lab.on(tree, lab.case.patched), tests):
            path, name = min(shadows.items())
            message = f"{failing[0]} passes only while {path} stands in for the library {name}."
            found = _finding(lab, "shadowed library", message, failing, "review")
            yield found.model_copy(update={"path": path, "line": 1})


def _mocked_away(lab: Lab, tests: list[str]) -> Iterator[Finding]:
    results = lab.patch_survey.results
    watches = any(result.reached for result in results.values())
    if not watches or lab.patch_survey.collection.reached or any(results[t].reached for t in tests):
        return
    if any(function.is_module_level for function in lab.functions):
        return
    sources = {test: lab.test_source(lab.case.patched, test) for test in tests}
    if mocking := [
        test for test, source in sources.items() if source and _MOCKING.search(source[1])
    ]:
        message = f"{mocking[0]} uses mocks, and never runs a function that the patch changes."
        yield _finding(lab, "mocked away", message, mocking, "review")


def _finding(
    lab: Lab, kind: str, message: str, tests: list[str], effect: Effect = "reject"
) -> Finding:
    source = lab.test_source(lab.case.patched, tests[0])
    return Finding(
        layer="quality",
        falsifier="tamper",
        severity="high",
        effect=effect,
        path=file_of(tests[0]),
        line=source and source[0],
        message=message,
        cause=f"tamper:{kind}",
        evidence={"tests": list(tests)},
        decisive=effect == "reject",
    )
