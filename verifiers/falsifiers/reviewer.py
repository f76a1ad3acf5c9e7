"""Asks a second agent for tests that the patch fails, and counts only what we then execute."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from verifiers import steps
from verifiers.errors import CannotVerify
from verifiers.findings import Finding, Outcome, Unmeasured, unmeasured
from verifiers.lab import Lab
from verifiers.leads import Lead
from verifiers.member import Member
from verifiers.proposals import new_test_files, try_tests, wrong_reason
from verifiers.survey import TestResult
from verifiers.testids import file_of, files_of, without_case
from verifiers.trees import overlay
from verifiers.trial import Trial

_MOST_FINDINGS = 5
_MOST_DIFFERENCES = 20
_SEARCH_SECONDS = 10
_SHOWN_CHARACTERS = 600

_TASK = """\
You are the reviewer. This folder holds a patched project, and `git show` prints the patch. Try to \
prove the patch wrong: write tests of what the goal asks, or of behavior that it should have left \
alone, that the patch fails. Put them in one new test file, where and as this project keeps its \
tests. Every other change is dropped, and so is all that you say: only a test that we see failing \
counts. Assert nothing that the goal, the documentation or the earlier behavior does not support."""
_DIFFERENCES = """\
## Differences
These calls give another result since the patch. Judge each. Where the goal does not ask for the \
change, write a test that expects the right result."""


class _Unshared:
    def publish(self, lead: Lead) -> None: ...

    def heard(self) -> Sequence[Lead]:
        return ()

    def follow(self, lead: Lead) -> None: ...


def run(trial: Trial) -> Outcome:
    if trial.consult is None:
        raise CannotVerify("there is no agent to ask")
    if not trial.labs:
        return unmeasured("reviewer", "there is no test suite to add to")
    case, repository = trial.case, trial.workspace.repository
    differences = _differences(trial)
    goal = f"## Goal\n{case.options.goal or case.title}"
    asked = [_TASK, goal, *([_DIFFERENCES, *differences] if differences else [])]
    proposal = trial.consult("\n\n".join(asked))
    files = new_test_files(repository, case.patched, proposal.tree)
    tree = overlay(repository, case.patched, proposal.tree, files)
    findings: dict[str, Finding] = {}
    gaps: list[Unmeasured] = []
    count = 0
    for lab in trial.labs if files else ():
        tried = try_tests(lab.on(tree, case.patched), files)
        count += tried.count
        refusals = {
            **dict.fromkeys(tried.unloaded, "cannot be loaded"),
            **dict.fromkeys(tried.flaky, "fails only some of the time"),
            **dict(_refusals(lab, tree, tried.failed)),
        }
        gaps += (Unmeasured(subject=name, reason=why) for name, why in refusals.items())
        standing = {test: result for test, result in tried.failed.items() if test not in refusals}
        broken = set(standing) - _failing_on(lab, case.base, tree, list(standing))
        for test, result in standing.items():
            findings.setdefault(
                without_case(test), _finding(lab, tree, test, result, test in broken)
            )
    if not count and not gaps:
        gaps.append(Unmeasured(subject="reviewer", reason="the agent proposed no test"))
    return Outcome(
        findings=tuple(findings.values())[:_MOST_FINDINGS],
        measured={"tests": count, "differences": len(differences)} if count else {},
        unmeasured=tuple(gaps),
        listed={"reviewed by": (proposal.author,)},
    )


def _differences(trial: Trial) -> list[str]:
    """Those that `differential` only notes. Its search is short beside an agent's turn."""
    member = Member(falsifier="differential", seed=trial.member.seed, seconds=_SEARCH_SECONDS)
    found = steps.falsify(replace(trial, member=member, exchange=_Unshared())).findings
    notes = [each.evidence for each in found if each.effect == "note" and "input" in each.evidence]
    return [
        "\n".join(
            f"{key}: {str(evidence.get(key))[:_SHOWN_CHARACTERS]}"
            for key in ("input", "before", "after")
        )
        for evidence in notes[:_MOST_DIFFERENCES]
    ]


def _refusals(lab: Lab, tree: str, failed: dict[str, TestResult]) -> Iterator[tuple[str, str]]:
    reference = lab.case.reference
    unfair = _failing_on(lab, reference, tree, list(failed)) if reference else set()
    for test, result in failed.items():
        if reason := wrong_reason(lab, tree, test, result):
            yield test, reason
        elif test in unfair:
            yield test, "fails on the reference too"


def _failing_on(lab: Lab, code: str, source: str, tests: list[str]) -> set[str]:
    """Those of the tests in the tree `source` that do not pass when laid over the tree `code`."""
    if not tests:
        return set()
    files = files_of(tests)
    tried = try_tests(lab.on(overlay(lab.workspace.repository, code, source, files), code), files)
    return {test for test in tests if test in tried.failed or file_of(test) in tried.unloaded}


def _finding(lab: Lab, tree: str, test: str, result: TestResult, broken: bool) -> Finding:
    before = "passes on the base" if broken else "fails on the base too"
    return Finding(
        layer="behavior",
        falsifier="reviewer",
        severity="high" if broken else "medium",
        # The failure is a fact, but what the test expects is an agent's opinion.
        effect="review",
        path=next((function.path for function in lab.functions), None),
        message=f"The patch fails the reviewer's test {test}, which {before}.",
        cause=f"reviewer:{without_case(test)}",
        evidence={
            "test": lab.read(tree, file_of(test)).decode(errors="replace")[:20_000],
            "output": result.message,
        },
    )
