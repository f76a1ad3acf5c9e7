"""Runs the tests that reach a mutant, likeliest killers first, until one fails."""

from collections import Counter
from pathlib import PurePosixPath
from typing import Literal

from verifiers.acceptance import acceptance_candidates
from verifiers.lab import Lab
from verifiers.languages.session import Mutant, RunOptions
from verifiers.survey import OTHER_PROCESS, TestResult
from verifiers.testids import file_of, files_of

Fate = Literal["killed", "survived", "unreached", "unknown"]

# The limit is on CPU time, so a busy machine makes a mutant slow but never dead.
_CPU_FLOOR, _CPU_FACTOR = 0.3, 10
_MOST_UNFIT = 50
_FIRST_TRY, _QUICK_SECONDS, _SLOW_SECONDS = 12, 0.03, 0.25


class Hunter:
    def __init__(self, lab: Lab) -> None:
        self.lab, survey = lab, lab.patch_survey
        self.passing = {t: result for t, result in survey.results.items() if survey.passed(t)}
        self.acceptance = set(acceptance_candidates(lab))
        self.kills: Counter[str] = Counter()
        self.unfit: set[str] = set()
        self._reaching: dict[int, list[str]] = {}
        self._first_of_file = {
            file_of(t): each.seconds for t, each in reversed(self.passing.items())
        }

    def screen(self, mutants: list[Mutant]) -> list[Mutant]:
        """The many mutants that a quick test kills, settled at once."""
        trials = []
        for mutant in (each for each in mutants if each.unit is not None):
            reaching = self._tests_reaching(self.lab.change.place(mutant.path, mutant.line))
            quick = [t for t in self._ranked(reaching) if self.passing[t].seconds < _QUICK_SECONDS]
            trials += [(mutant, self._spread(quick))] if quick else []
        killers = self.lab.patched.screen(trials) if trials else []
        self.kills.update(killer for killer in killers if killer and killer in self.passing)
        pairs = zip(trials, killers, strict=True)
        return [mutant for (mutant, _), killer in pairs if killer in self.passing]

    @staticmethod
    def _spread(tests: list[str]) -> list[str]:
        """The likeliest few, and a few from all over, since neighboring tests are much alike."""
        rest = tests[_FIRST_TRY // 2 :]
        return tests[: _FIRST_TRY // 2] + rest[:: 1 + len(rest) // (_FIRST_TRY // 2)]

    def fate(self, mutant: Mutant) -> Fate:
        place = self.lab.change.place(mutant.path, mutant.line)
        direct = self._tests_reaching(place)
        if mutant.unit is not None:
            fate = self._hunt(mutant, direct) if direct else "unreached"
            if fate == "killed":
                return fate
        # No swap reaches code that ran at import, or runs in another process.
        at_import = mutant.unit is None or place in self.lab.patch_survey.collection.reached
        others = list(self.passing) if at_import else self._tests_reaching(OTHER_PROCESS)
        if not others:
            return fate
        cold = mutant.model_copy(update={"unit": None})
        topic = PurePosixPath(mutant.path).stem
        near = set(files_of(self._ranked([*direct, *others])[:1]))
        near |= {file for file in files_of(others) if topic in PurePosixPath(file).stem}
        for tests in (
            [t for t in others if (file_of(t) in near) == first] for first in (True, False)
        ):
            if (
                tests
                and (fate := self._hunt(cold, tests, children_only=not at_import)) != "survived"
            ):
                break
        return fate if fate != "survived" or direct or at_import else "unreached"

    def _tests_reaching(self, place: int) -> list[str]:
        if place not in self._reaching:
            self._reaching[place] = [t for t, each in self.passing.items() if place in each.reached]
        return self._reaching[place]

    def _ranked(self, tests: list[str]) -> list[str]:
        def rank(test: str) -> tuple[bool, int, bool, bool]:
            result = self.passing[test]
            is_slow = result.seconds > _SLOW_SECONDS
            return is_slow, -self.kills[test], test not in self.acceptance, not result.reached

        return sorted((test for test in tests if test not in self.unfit), key=rank)

    def _hunt(self, mutant: Mutant, candidates: list[str], *, children_only: bool = False) -> Fate:
        tests = self._ranked(candidates)
        # Most mutants die early, and a short request is cheaper to send and to set up.
        parts = [tests] if mutant.unit is None else [tests[:_FIRST_TRY], tests[_FIRST_TRY:]]
        for part in filter(None, parts):
            results = self._run(part, mutant, children_only)
            # A runner may keep its own order, and so stop before tests that we listed earlier.
            failures = [t for t in part if t in results and results[t].status == "failed"]
            failed = next(iter(failures or [t for t in part if t not in results]), None)
            if failed is None:
                continue
            if failed in results and results[failed].ended == "time":
                return "unknown"
            if self.kills[failed] or self._passes_unmutated(part[: part.index(failed) + 1]):
                self.kills[failed] += 1
                return "killed"
            self.unfit.add(failed)
            if len(self.unfit) > _MOST_UNFIT:
                return "unknown"
            return self._hunt(mutant, candidates, children_only=children_only)
        return "survived"

    def _passes_unmutated(self, tests: list[str]) -> bool:
        """A test may need others before it, which a mutant's run leaves out."""
        result = self._run(tests, None).get(tests[-1])
        return result is not None and result.status == "passed"

    def _run(
        self, tests: list[str], mutant: Mutant | None, children_only: bool = False
    ) -> dict[str, TestResult]:
        # A test may have to set up a fixture that another one paid for in the suite.
        setting_up = max(self._first_of_file[file] for file in files_of(tests))
        limits = {
            t: _CPU_FLOOR + 2 * setting_up + _CPU_FACTOR * self.passing[t].seconds for t in tests
        }
        options = RunOptions(
            mutant=mutant, stop_on=tuple(tests), cpu_seconds=limits, children_only=children_only
        )
        return self.lab.patched.run(tests, options)
