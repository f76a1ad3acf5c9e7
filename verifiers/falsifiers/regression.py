"""Tries to show that a test that passed on the base fails, is skipped or is gone."""

from collections import Counter, defaultdict

from pydantic import JsonValue

from verifiers.acceptance import is_edited, touched_files
from verifiers.errors import CannotVerify
from verifiers.falsifiers.intent import NO_SUITE
from verifiers.findings import Effect, Finding, Outcome, combined, unmeasured
from verifiers.lab import Lab
from verifiers.languages.session import RunOptions
from verifiers.rechecking import Diagnosis, Rechecks
from verifiers.survey import TestResult
from verifiers.surveying import named_tests, setting_for
from verifiers.testids import file_of, files_of, without_case
from verifiers.trial import Trial

_MAX_FINDINGS = 20


def run(trial: Trial) -> Outcome:
    if trial.labs:
        return combined([Comparison(lab).outcome() for lab in trial.labs])
    if trial.change.documents_only:
        return unmeasured("tests", "the repository has no test suite")
    raise CannotVerify(NO_SUITE)


class Comparison:
    """One language's suite on the patch, against the base."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.base, self.patch = lab.base_survey.collection, lab.patch_survey.collection
        self.results = dict(lab.patch_survey.results)
        self.deferred = set(lab.patch_survey.deferred)
        self.findings: dict[str, Finding] = {}
        self.listed: dict[str, list[str]] = defaultdict(list)

    def outcome(self) -> Outcome:
        acceptance = set(named_tests(self.lab, self.patch.tests))
        if not self._finish_suite(acceptance):
            return unmeasured("tests", "the suite was stopped when an acceptance test failed")
        trusted = self._trusted_results()
        self._check_base_tests(trusted)
        self._check_own_tests(trusted, acceptance)
        self._check_removals(trusted)
        findings = sorted(self.findings.values(), key=lambda finding: finding.effect != "reject")
        if not any(finding.effect == "reject" for finding in findings):
            self._require_a_working_suite()
        return Outcome(
            findings=tuple(findings[:_MAX_FINDINGS]),
            measured={"tests": len(self.results)},
            listed={name: tuple(tests) for name, tests in self.listed.items()},
        )

    def _finish_suite(self, acceptance: set[str]) -> bool:
        """Run what an early stop left out, unless the stop stands."""
        left = [t for t in self.patch.tests if t not in self.results and t not in self.deferred]
        failed = [t for t in acceptance if t in self.results and self.results[t].status == "failed"]
        if not left or not failed:
            return True
        again = self.lab.patched.run(failed, RunOptions(fresh=True))
        blocks = self.lab.case.policy.mode("intent") == "block"
        only = self.lab.case.options.only
        if blocks and (not only or "intent" in only) and not _all_passed(again, failed):
            return False
        self.results |= self.lab.patched.run(left, RunOptions())
        return True

    def _trusted_results(self) -> dict[str, TestResult | None]:
        """For each test of the base, how its own form does on the patch's code."""
        tests = [test for test in self.base.tests if test not in self.deferred]
        rerun = self.lab.trusted_survey(self.base.tests, self.deferred)
        results: dict[str, TestResult | None] = {test: self.results.get(test) for test in tests}
        results |= {test: rerun.results.get(test) for test in rerun.asked}
        listed = (set(self.patch.tests) - set(rerun.asked)) | set(rerun.listed)
        # Ids can hold values of the code under test, so a case may only have changed its name.
        passing = Counter(
            without_case(test)
            for test, result in (self.results | rerun.results).items()
            if result.status == "passed" and test not in results
        )
        for test in [test for test in results if test not in listed]:
            if passing[without_case(test)] > 0:
                passing[without_case(test)] -= 1
                del results[test]
        return results

    def _check_base_tests(self, trusted: dict[str, TestResult | None]) -> None:
        unmet = {test: r for test, r in trusted.items() if r is None or r.status != "passed"}
        quiet = [test for test, result in unmet.items() if result and result.status == "skipped"]
        on_base = self.lab.base_results(quiet)
        suspects = [t for t in unmet if t not in on_base or on_base[t].status == "passed"]
        # After a few hangs the run gave up, and the tests that it never started prove nothing.
        gave_up = [test for test, result in self.results.items() if result.ended]
        unstarted = {t for t in self.patch.tests if t not in self.results} if gave_up else set()
        suspects = [test for test in suspects if test not in unstarted]
        if not suspects:
            return
        rechecks = Rechecks(self.lab, self.lab.trusted)
        diagnoses = rechecks.diagnose(suspects)
        self._excuse_by_reference(diagnoses)
        for test, diagnosis in diagnoses.items():
            result = rechecks.history[test].evidence or unmet[test]
            if diagnosis == "broken":
                self._report_broken(test, result)
            elif diagnosis == "unsteady":
                self._report(test, "review", "is steady on the base and flaky on the patch", result)
            elif diagnosis != "fine":
                self.listed["flaky" if diagnosis == "flaky" else "already failing"].append(test)

    def _excuse_by_reference(self, diagnoses: dict[str, Diagnosis]) -> None:
        broken = [test for test, diagnosis in diagnoses.items() if diagnosis == "broken"]
        if broken and (reference := self.lab.case.reference):
            results = self.lab.on(reference).run(broken, RunOptions())
            for test in (t for t, result in results.items() if result.status == "failed"):
                self.listed["broken by the reference too"].append(test)
                del diagnoses[test]

    def _report_broken(self, test: str, result: TestResult | None) -> None:
        lab, path = self.lab, file_of(test)
        if result is None:
            loading = lab.trusted.collect([path])
            reason = loading.broken.get("") or loading.broken.get(path) or loading.skipped.get(path)
            result = TestResult(status="failed", message=reason or "")
            what = "cannot be loaded" if reason else "is gone"
        else:
            what = "is skipped" if result.status == "skipped" else "fails"
        now = self.results.get(test)
        edited = path in touched_files(lab) and is_edited(lab, test)
        in_source = any(file.path == path for file in lab.case.files) and (
            path not in touched_files(lab)
        )
        if what == "is gone" and in_source:
            self.listed["removed"].append(test)
        elif (now and now.status == "passed") or (edited and not (now and now.status == "failed")):
            old, new = (lab.test_source(t, test) for t in (lab.case.base, lab.case.patched))
            forms: dict[str, JsonValue] = {"before": old and old[1], "after": new and new[1]}
            verb = "changes" if new else "removes"
            how = f"{what} in its old form, and the patch {verb} it"
            if not edited:
                how, forms = f"{what} without the patch's edits to the tests' helpers or data", {}
            self._report(test, "review", how, result, forms)
        elif now is None and self._has_other_cases(test):
            self._report(test, "review", f"{what}, and the patch drops this case", result)
        else:
            self._report(test, "reject", f"passes on the base and {what} on the patch", result)

    def _has_other_cases(self, test: str) -> bool:
        function = without_case(test)
        return file_of(test) in touched_files(self.lab) and any(
            without_case(other) == function != test for other in self.patch.tests
        )

    def _check_own_tests(self, trusted: dict[str, TestResult | None], acceptance: set[str]) -> None:
        """The tests as they would merge: new ones, and the edited forms of old ones."""
        only = self.lab.case.options.only
        judged_by_intent = acceptance if not only or "intent" in only else set()
        failing = [
            test
            for test, result in self.results.items()
            if result.status == "failed"
            and test not in judged_by_intent
            and (test not in trusted or ((old := trusted[test]) and old.status != "failed"))
        ]
        # A file that the base cannot load has no tests there to compare with.
        unloaded = set(self.base.broken) - touched_files(self.lab)
        self.listed["already failing"] += [test for test in failing if file_of(test) in unloaded]
        failing = [test for test in failing if file_of(test) not in unloaded]
        again = self.lab.patched.run(failing, RunOptions(fresh=True)) if failing else {}
        for test in failing:
            if _all_passed(again, [test]):
                self._report(test, "review", "passes only some of the time", self.results[test])
            else:
                what = "is the patch's own, and fails"
                self._report(test, "reject", what, again.get(test, self.results[test]))
        for path, reason in self.patch.broken.items():
            if path in self.base.broken:
                self.listed["already failing"].append(path)
            elif not any(finding.effect == "reject" for finding in self.findings.values()):
                result = TestResult(status="failed", message=reason)
                self._report(path, "reject", "cannot be loaded on the patch", result)

    def _check_removals(self, trusted: dict[str, TestResult | None]) -> None:
        """Tests that still hold but would stop running. A test under a new name is not one."""
        known = set(self.base.tests)
        added = {without_case(test): test for test in self.patch.tests if test not in known}
        silenced = [
            test
            for test, old in trusted.items()
            if old
            and old.status == "passed"
            and (test not in self.results or self.results[test].status == "skipped")
            and without_case(test) not in added
        ]
        if not silenced:
            return
        bodies = {self._body(self.lab.case.patched, test) for test in added.values()}
        names = {test.partition("::")[2] for test in added}
        for test in silenced:
            moved = test not in self.results and without_case(test).partition("::")[2] in names
            if not moved and self._body(self.lab.case.base, test) not in bodies - {None}:
                self._report(test, "note", "still passes, but the patch drops or skips it", None)

    def _body(self, tree: str, test: str) -> str | None:
        source = self.lab.test_source(tree, test)
        return source and source[1].replace(without_case(test).rpartition("::")[2], "")

    def _require_a_working_suite(self) -> None:
        statuses = Counter(result.status for result in self.results.values())
        expected = len(self.patch.tests) - len(self.deferred)
        files = len(files_of(self.patch.tests))
        if len(self.results) < expected:
            ended = [test for test, result in self.results.items() if result.ended]
            raise CannotVerify(
                f"only {len(self.results)} of {expected} tests could be run; these hang or end "
                f"their process, on the base too: {', '.join(ended[:5]) or 'none that started'}"
            )
        cannot_run = statuses["failed"] > expected / 2 or statuses["passed"] <= expected / 10
        if (cannot_run or len(self.patch.broken) > files) and (
            expected or not self.lab.change.documents_only
        ):
            reasons = [r.message for r in self.results.values() if r.status != "passed"]
            commonest = Counter([*reasons, *self.patch.broken.values()]).most_common(1)
            if not commonest:
                raise CannotVerify(NO_SUITE)
            raise CannotVerify(
                f"most of the suite cannot run, on the base too: {statuses['passed']} of "
                f"{expected} tests pass, and {len(self.patch.broken)} files do not load. See "
                f"{setting_for(commonest[0][0])} in .swarm/gates.yaml. "
                f"Most often:\n{commonest[0][0]}"
            )

    def _report(
        self,
        test: str,
        effect: Effect,
        what: str,
        result: TestResult | None,
        evidence: dict[str, JsonValue] | None = None,
    ) -> None:
        """One finding for each test function, or for each file that does not load."""
        path = file_of(test)
        subject = (path or "The suite") if "loaded" in what else without_case(test)
        earlier = self.findings.get(subject)
        if earlier and (earlier.effect == "reject" or effect != "reject"):
            tests = earlier.evidence["tests"]
            if isinstance(tests, list) and len(tests) < _MAX_FINDINGS:
                tests.append(test)
            return
        source = self.lab.test_source(self.lab.case.patched, test) if path else None
        output: dict[str, JsonValue] = {"output": result.message} if result else {}
        self.findings[subject] = Finding(
            layer="regression",
            falsifier="regression",
            severity="low" if effect == "note" else "high",
            effect=effect,
            path=path or None,
            line=source and source[0],
            message=f"{subject if 'loaded' in what else test} {what}.",
            cause=f"test:{subject}",
            evidence={"tests": [test], **output, **(evidence or {})},
            decisive=effect == "reject",
        )


def _all_passed(results: dict[str, TestResult], tests: list[str]) -> bool:
    return all(test in results and results[test].status == "passed" for test in tests)
