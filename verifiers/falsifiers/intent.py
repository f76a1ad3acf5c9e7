"""Tries to show that no test goes from failing on the base to passing on the patch."""

from dataclasses import dataclass, field

from pydantic import JsonValue

from verifiers.acceptance import acceptance_candidates, touched_files
from verifiers.errors import BadInput, CannotVerify
from verifiers.findings import Effect, Finding, Outcome, unmeasured
from verifiers.lab import Lab, steady_results
from verifiers.languages.session import RunOptions, Session
from verifiers.survey import Collection, TestResult
from verifiers.testids import file_of, files_of, resolve, without_case
from verifiers.trial import Trial

NO_SUITE = "no test suite was found: name one with verification.tests.command in .swarm/gates.yaml"
_MAX_FINDINGS = 10


@dataclass
class Proof:
    """`fixed` tests fail on the base and pass on the patch. `idle` ones never failed."""

    checked: int = 0
    fixed: list[str] = field(default_factory=list)
    idle: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def run(trial: Trial) -> Outcome:
    names = trial.case.options.fail_to_pass
    if not names and (waiver := _waiver(trial)):
        return unmeasured("intent", waiver)
    if not trial.labs:
        raise CannotVerify(NO_SUITE)
    proof = Proof()
    for name in names:
        known = [_check_named(lab, name, proof) for lab in trial.labs]
        if not any(known):
            raise BadInput(f"--fail-to-pass {name}: neither the base nor the patch has such a test")
    for lab in () if names else trial.labs:
        _find(lab, proof)
    if not proof.fixed and not proof.findings and not _waiver(trial):
        proof.findings.append(_nothing_fixed(proof, named=bool(names)))
    return Outcome(
        findings=tuple(proof.findings[:_MAX_FINDINGS]),
        measured={"tests": proof.checked},
        listed={
            "acceptance": tuple(proof.fixed),
            **({"passing on the base too": tuple(proof.idle)} if names and proof.idle else {}),
        },
    )


def _waiver(trial: Trial) -> str | None:
    if trial.case.options.kind == "refactor":
        return "a refactor needs no failing test"
    if not trial.case.policy.intent.required:
        return "policy waives it"
    return "the patch changes only documents" if trial.change.documents_only else None


def _check_named(lab: Lab, name: str, proof: Proof) -> bool:
    """Whether this language knows the test at all."""
    on_base, on_patch = lab.base_survey.collection, lab.patch_survey.collection
    old, new = resolve(name, on_base.tests), resolve(name, on_patch.tests)
    unloaded = _load_failure(on_patch, file_of((old or [name])[0]))
    if not (old or new or unloaded or file_of(name) in on_base.broken):
        return False
    proof.checked += len(new or old)
    if not new and not old and unloaded:
        proof.findings.append(_unmet(lab, name, "cannot be loaded on the patch", unloaded))
        return True

    # Where the base's own form of the test fails there, that form decides, whatever the patch
    # makes of it.
    failing = [test for test, result in lab.base_results(old).items() if result.status == "failed"]
    if not old and (file_of((new or [name])[0]) in on_base.broken):
        failing = resolve(name, lab.trusted.collect([file_of((new or [name])[0])]).tests)
    if failing and lab.trusted_tree != lab.case.patched:
        results = lab.trusted.run(failing, RunOptions())
        if _report_failures(lab, lab.trusted, failing, results, proof):
            return True
    if not new:
        proof.findings.append(_unmet(lab, name, "no longer runs on the patch", unloaded))
        return True
    results = lab.patch_survey.results
    wanted = [t for t in new if t in failing or not _is_skipped(results.get(t))] or new
    if not _report_failures(lab, lab.patched, wanted, results, proof):
        fixed = failing or _failing_on_base(lab, wanted)
        proof.fixed += fixed
        proof.idle += [] if fixed else wanted
    return True


def _find(lab: Lab, proof: Proof) -> None:
    tests = acceptance_candidates(lab)
    fixed = _failing_on_base(lab, tests)
    if not fixed:
        # The edit may lie outside any test: in a table of cases, a helper or a data file.
        touched, everywhere = touched_files(lab), bool(lab.change.test_configuration)
        tried = set(tests)
        others = [
            test
            for test in lab.patch_survey.results
            if test not in tried
            and lab.patch_survey.passed(test)
            and (everywhere or file_of(test) in touched)
        ]
        fixed = _failing_on_base(lab, others)
    proof.checked += len(tests) or len(fixed) or 1
    proof.fixed += fixed
    proof.idle += [] if fixed else tests


def _failing_on_base(lab: Lab, tests: list[str]) -> list[str]:
    """Those of the patch's tests that fail against the base's code, or cannot even load there."""
    if not tests:
        return []
    collection = lab.challenged.collect(files_of(tests))
    results = steady_results(lab.challenged, tests)
    return [
        test
        for test in tests
        if (test in results and results[test].status == "failed")
        or "" in collection.broken
        or file_of(test) in collection.broken
    ]


def _report_failures(
    lab: Lab, session: Session, tests: list[str], results: dict[str, TestResult], proof: Proof
) -> bool:
    """Run again what did not pass, and report what still does not. True if any does not."""
    doubtful = [test for test in tests if test not in results or results[test].status != "passed"]
    if not doubtful:
        return False
    again = session.run(doubtful, RunOptions(fresh=True))
    reported = set()
    for test in doubtful:
        first, second = results.get(test), again.get(test)
        if second and second.status == "passed":
            if first and _fails_again(session, test):
                proof.findings.append(
                    _unmet(lab, test, "passes only some of the time", first.message, "review")
                )
        elif without_case(test) not in reported:
            reported.add(without_case(test))
            how = "is skipped" if _is_skipped(second) else "fails" if second else "does not run"
            form = "" if session is lab.patched else ", as the base has it,"
            output = second.message if second else ""
            proof.findings.append(_unmet(lab, test, f"{how}{form} on the patch", output))
    return bool(reported)


def _fails_again(session: Session, test: str) -> bool:
    """A failure that only our probes caused never recurs in a plain run."""
    runs = (session.run([test], RunOptions(fresh=True)).get(test) for _ in range(5))
    return any(result is None or result.status != "passed" for result in runs)


def _is_skipped(result: TestResult | None) -> bool:
    return result is not None and result.status == "skipped"


def _load_failure(collection: Collection, path: str) -> str:
    return collection.broken.get("") or collection.broken.get(
        path, collection.skipped.get(path, "")
    )


def _unmet(lab: Lab, test: str, what: str, output: str, effect: Effect = "reject") -> Finding:
    source = lab.test_source(lab.case.patched, test) or lab.test_source(lab.case.base, test)
    evidence: dict[str, JsonValue] = {"tests": [test], "output": output}
    return Finding(
        layer="intent",
        falsifier="intent",
        severity="high",
        effect=effect,
        path=file_of(test),
        line=source and source[0],
        message=f"The acceptance test {test} {what}.",
        cause=f"test:{without_case(test)}",
        evidence=evidence,
        decisive=effect == "reject" and bool(lab.case.options.fail_to_pass),
    )


def _nothing_fixed(proof: Proof, *, named: bool) -> Finding:
    if named:
        message = "The named acceptance tests pass on the base too, so they show no fix."
    elif proof.idle:
        message = "The patch's new and edited tests pass on the base too, so they show no fix."
    else:
        message = (
            "No test shows the fix. Add one that fails on the base, name one with "
            "--fail-to-pass, or say --kind refactor."
        )
    return Finding(
        layer="intent",
        falsifier="intent",
        severity="high",
        effect="reject",
        message=message,
        cause="intent:nothing-fixed",
        evidence={"tests": list(proof.idle[:20])} if proof.idle else {},
    )
