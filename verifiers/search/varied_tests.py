"""Varies the acceptance tests themselves, for inputs that no recorded call can build again.

A copy counts only if the reference passes it, so the test's own assertion still holds for a fix.
"""

from collections.abc import Sequence

from verifiers.acceptance import acceptance_candidates
from verifiers.diff import changed_files
from verifiers.findings import Finding, Outcome
from verifiers.lab import Lab
from verifiers.languages.language import VariedTest
from verifiers.languages.session import RunOptions, Session
from verifiers.survey import Survey
from verifiers.testids import file_of, without_case
from verifiers.trees import with_contents
from verifiers.trial import Trial

_MOST_TESTS, _MOST_COPIES, _MOST_CONFIRMED = 3, 60, 3
_CPU_SECONDS = 5.0


def against_reference(trial: Trial, lab: Lab) -> Outcome:
    case, repository = lab.case, lab.workspace.repository
    if case.reference is None:
        return Outcome()
    contents, copies = _written(lab)
    if not copies:
        return Outcome()
    reference, patched = (
        lab.on(with_contents(repository, tree, contents), tree)
        for tree in (case.reference, case.patched)
    )
    seconds = trial.member.seconds / 2
    # Every patch with this reference meets the same copies.
    key = lab.run_key(case.reference, [each.source for each in copies.values()], seconds)
    if (survey := lab.recall(key)) is None:
        listed = reference.collect(list(contents)).tests
        tests = [test for test in listed if without_case(test) in copies]
        results = reference.run(tests, _limited(tests, seconds))
        survey = Survey(language=lab.language.name, tree=case.reference, results=results)
        if any(map(survey.passed, results)):
            lab.remember(key, survey)
    held = list(filter(survey.passed, survey.results))
    for test in _having("failed", patched, held, _limited(held, seconds))[:_MOST_CONFIRMED]:
        alone = RunOptions(fresh=True)
        result = patched.run([test], alone).get(test)
        if result and result.status == "failed" and _having("passed", reference, [test], alone):
            finding = _finding(trial, copies[without_case(test)], result.message)
            return Outcome(findings=(finding,), measured={"varied tests": len(held)})
    return Outcome(measured={"varied tests": len(held)})


def _written(lab: Lab) -> tuple[dict[str, bytes], dict[str, VariedTest]]:
    """The test files with their copies, and the copies by id."""
    case = lab.case
    tests = list(dict.fromkeys(map(without_case, acceptance_candidates(lab))))[:_MOST_TESTS]
    edits = changed_files(lab.workspace.repository, case.submitted_base, case.patched)
    new_lines = {file.path: file.added_lines for file in edits}
    contents: dict[str, bytes] = {}
    copies: dict[str, VariedTest] = {}
    # From the bottom up, so that the lines above keep their numbers.
    for test in sorted(tests, key=lambda t: lab.test_source(case.patched, t) or (0, ""))[::-1]:
        path = file_of(test)
        content = contents.get(path) or lab.read(case.patched, path)
        contents[path], made = lab.language.varied_tests(
            content, test, new_lines.get(path, set()), _MOST_COPIES // len(tests)
        )
        copies |= {each.test: each for each in made}
    return contents, copies


def _limited(tests: Sequence[str], seconds: float) -> RunOptions:
    return RunOptions(cpu_seconds=dict.fromkeys(tests, _CPU_SECONDS), stop_after=seconds)


def _having(status: str, session: Session, tests: Sequence[str], options: RunOptions) -> list[str]:
    results = session.run(tests, options) if tests else {}
    return [test for test, each in results.items() if each.status == status and not each.ended]


def _finding(trial: Trial, copy: VariedTest, output: str) -> Finding:
    original = copy.test.rpartition("_varied_")[0]
    return Finding(
        layer="behavior",
        falsifier=trial.member.falsifier,
        severity="medium",
        effect="review",
        path=file_of(original),
        message=f"With one literal varied, {original} passes on the reference and fails on the "
        "patch.",
        cause=f"varied test:{original}",
        evidence={"input": copy.changed, "test": copy.source, "output": output},
    )
