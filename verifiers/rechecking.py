"""Tells a test that the patch broke from one that was failing or flaky anyway."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from verifiers.lab import Lab
from verifiers.languages.session import RunOptions, Session
from verifiers.survey import TestResult
from verifiers.surveying import in_running_order, named_tests

Diagnosis = Literal["broken", "unsteady", "flaky", "failing", "fine"]

# A test that fails half the time on both sides looks broken once in 4**rounds.
_STEADY_ROUNDS, _FLAKY_ROUNDS = 4, 20
_ROUNDS_SECONDS = 8
_FRESH, _WARM = RunOptions(fresh=True), RunOptions()


@dataclass
class History:
    """A test's passes and failures, the first failure on the patch left out."""

    base: list[bool] = field(default_factory=list)
    patch: list[bool] = field(default_factory=list)
    evidence: TestResult | None = None

    @property
    def steady_on_base(self) -> bool:
        return all(self.base)


class Rechecks:
    """Further runs of tests that did not pass on `session`, a tree with the patch's code."""

    def __init__(self, lab: Lab, session: Session) -> None:
        self.lab, self.session = lab, session
        self.history: dict[str, History] = defaultdict(History)

    def diagnose(self, tests: Sequence[str]) -> dict[str, Diagnosis]:
        """`unsteady` is steady on the base and flaky on the patch. `flaky` is so on the base."""
        self._on_base(tests, _WARM)
        suspects = [test for test in tests if self.history[test].steady_on_base]
        failing = [test for test in tests if not self.history[test].steady_on_base]
        self._on_patch(suspects, _FRESH)
        self._repeat(suspects)
        recovered = [
            test
            for test in suspects
            if self.history[test].steady_on_base and all(self.history[test].patch)
        ]
        in_company = self._in_whole_suite(recovered) if recovered else {}
        plainly = self._in_plain_runs(failing)
        settled = in_company | plainly
        return {test: settled.get(test) or self._diagnosis(test) for test in tests}

    def _in_plain_runs(self, tests: list[str]) -> dict[str, Diagnosis]:
        """A failure on the base in a warm process excuses a test only if a new one agrees."""
        passing = tests
        for _ in range(_STEADY_ROUNDS):
            results = _run_all(self.lab.base, passing, _FRESH)
            passing = [t for t, result in results.items() if result and result.status == "passed"]
            for test in passing:
                self.history[test].base.append(True)
            self._on_patch(passing, _FRESH)
            passing = [test for test in passing if not any(self.history[test].patch)]
        return dict.fromkeys(passing, "broken")

    def _repeat(self, suspects: list[str]) -> None:
        deadline = time.monotonic() + _ROUNDS_SECONDS
        for done in range(1, _FLAKY_ROUNDS):
            suspects = [
                test
                for test in suspects
                if (history := self.history[test]).steady_on_base
                and not (history.evidence and history.evidence.ended == "time")
                and (done < _STEADY_ROUNDS or any(history.patch))
            ]
            if not suspects or (done > 1 and time.monotonic() > deadline):
                return
            self._on_base(suspects, _WARM)
            self._on_patch(suspects, _WARM)

    def _in_whole_suite(self, tests: list[str]) -> dict[str, Diagnosis]:
        """These failed in the suite and never alone, so the tests before them may matter."""
        deferred = set(self.lab.patch_survey.deferred)
        listed = tuple(t for t in self.lab.base_survey.collection.tests if t not in deferred)
        order = in_running_order(self.lab, listed, named_tests(self.lab, listed))
        last = max(order.index(test) for test in tests)
        on_base = self.lab.base.run(order[: last + 1], _WARM)
        diagnoses: dict[str, Diagnosis] = {t: "failing" for t in tests if not _passed(on_base, t)}
        if len(diagnoses) < len(tests):
            on_patch = self.session.run(order[: last + 1], _FRESH)
            for test in (test for test in tests if test not in diagnoses):
                self.history[test].evidence = on_patch.get(test)
                diagnoses[test] = "unsteady" if _passed(on_patch, test) else "broken"
        return diagnoses

    def _diagnosis(self, test: str) -> Diagnosis:
        history = self.history[test]
        if not history.steady_on_base:
            return "flaky" if any(history.base) else "failing"
        if not any(history.patch):
            return "broken"
        # Passing in a plain run, and failing in every one with our probes in, is our doing.
        if not any(history.patch[1:]):
            return "fine" if _passed(self.session.run([test], _FRESH), test) else "unsteady"
        return "unsteady"

    def _on_base(self, tests: Sequence[str], options: RunOptions) -> None:
        for test, result in _run_all(self.lab.base, tests, options).items():
            self.history[test].base.append(result is not None and result.status == "passed")

    def _on_patch(self, tests: Sequence[str], options: RunOptions) -> None:
        for test, result in _run_all(self.session, tests, options).items():
            history = self.history[test]
            history.patch.append(result is not None and result.status == "passed")
            if not history.patch[-1]:
                history.evidence = history.evidence or result


def _run_all(
    session: Session, tests: Sequence[str], options: RunOptions
) -> dict[str, TestResult | None]:
    """A run gives up after a few hangs or crashes, but each of these tests needs its answer."""
    results: dict[str, TestResult] = {}
    while remaining := [test for test in tests if test not in results]:
        latest = session.run(remaining, options)
        results |= latest
        if not any(result.ended for result in latest.values()):
            break
    return {test: results.get(test) for test in tests}


def _passed(results: dict[str, TestResult], test: str) -> bool:
    return test in results and results[test].status == "passed"
