"""The one run of the patched suite that feeds every falsifier, and the base's roll call."""

import re
import time
from contextlib import suppress
from itertools import groupby
from pathlib import PurePosixPath

from verifiers.errors import CannotVerify, SwarmError
from verifiers.lab import Lab
from verifiers.languages.session import RunOptions
from verifiers.survey import CUT_OFF, OTHER_PROCESS, Glance, Survey, TestResult
from verifiers.testids import file_of, files_of, resolve

# In stretches of one `Options.patience`.
_STRETCHES_EARNED, _MOST_PER_FILE, _MOST_IN_ALL = 3, 8, 16


def survey_base(lab: Lab) -> Survey:
    """Patches that arrive together share this, and so one run of the tests that they name."""
    survey = lab.base_survey = _list_base(lab)
    with suppress(SwarmError):
        results = lab.base_results(named_tests(lab, survey.collection.tests))
        # A hang or a crash may be the machine's, so each patch must see it for itself.
        lasting = {test: result for test, result in results.items() if not result.ended}
        return survey.model_copy(update={"results": survey.results | lasting})
    return survey


def _list_base(lab: Lab) -> Survey:
    """Other tests of the base run later, where the patch's results call for it."""
    key = lab.run_key(lab.case.base)
    if survey := lab.recall(key):
        return survey
    collection = lab.base.collect().model_copy(update={"reached": ()})
    survey = Survey(
        language=lab.language.name, side="base", tree=lab.case.base, collection=collection
    )
    if not collection.broken:
        lab.remember(key, survey)
    with suppress(SwarmError):
        _warm_up(lab, collection.tests)
    return survey


def _warm_up(lab: Lab, base_tests: tuple[str, ...]) -> None:
    """The gates will need this work, which can be done while the patch's suite still runs."""
    if not lab.language.keeps_warm or lab.trusted_tree == lab.case.patched:
        return
    edited = list(filter(lab.language.is_test_module, lab.change.test_files))
    if edited and not lab.case.options.fail_to_pass:
        lab.challenged.collect(edited)
    if not lab.case.policy.tests.defer_after_seconds:
        lab.trusted_survey(base_tests)


def survey_patch(lab: Lab, shard: int, shards: int) -> tuple[Survey, Glance]:
    key = lab.run_key(lab.case.patched, lab.change.watched, shard, shards)
    started = time.monotonic()
    survey = lab.recall(key)
    if survey is None:
        survey = _run_suite(lab, shard, shards)
        if _is_clean(survey):
            lab.remember(key, survey)
            lab.remember(lab.run_key(lab.case.patched), _as_base(survey))
    spent = sum(result.seconds for result in survey.results.values())
    return survey, _glance(lab, survey, max(spent, time.monotonic() - started))


def in_running_order(lab: Lab, tests: tuple[str, ...], first: list[str]) -> list[str]:
    """Files likeliest to show a fault come first. Within a file the order is its own."""
    edited, urgent = set(lab.change.test_files), set(files_of(first))
    topics = {
        part for file in lab.case.files for part in PurePosixPath(file.path).with_suffix("").parts
    }

    def rank(path: str) -> tuple[bool, bool, bool]:
        words = PurePosixPath(path).stem.removeprefix("test_").removesuffix("_test")
        return path not in urgent, path not in edited, words.partition(".")[0] not in topics

    ranks = {path: rank(path) for path in files_of(tests)}
    return sorted(tests, key=lambda test: ranks[file_of(test)])


def named_tests(lab: Lab, tests: tuple[str, ...]) -> list[str]:
    return [test for name in lab.case.options.fail_to_pass for test in resolve(name, tests)]


def setting_for(failure: str) -> str:
    """The part of the policy that is likeliest to be missing, when tests fail with these words."""
    if re.search(r"ModuleNotFoundError|ImportError|unrecognized arguments", failure):
        return "verification.environment.requirements"
    if re.search(r"(?i)connection refused|could not connect|ECONNREFUSED", failure):
        return "verification.environment.services"
    return "verification.environment"


def _run_suite(lab: Lab, shard: int, shards: int) -> Survey:
    options = lab.case.options
    collection = lab.patched.collect()
    if "" in collection.broken and lab.base.collect().broken.get(""):
        reason = collection.broken[""]
        raise CannotVerify(
            f"the suite cannot start, even on the base. See {setting_for(reason)} in "
            f".swarm/gates.yaml.\n{reason}"
        )
    acceptance = named_tests(lab, collection.tests)
    ordered = in_running_order(lab, collection.tests, acceptance)
    own_files = set(files_of(ordered)[shard::shards])
    tests = [test for test in ordered if file_of(test) in own_files]
    defer_after = None if options.for_merge else lab.case.policy.tests.defer_after_seconds
    stop_on = () if options.all_findings else tuple(acceptance)
    started = time.monotonic()
    if options.patience and not options.for_merge:
        results, out_of_time = _while_relevant(lab, tests, options.patience), True
    else:
        results = lab.patched.run(tests, RunOptions(stop_on=stop_on, stop_after=defer_after))
        out_of_time = defer_after is not None and time.monotonic() - started > defer_after
    return Survey(
        language=lab.language.name,
        tree=lab.case.patched,
        collection=collection,
        results=results,
        deferred=tuple(test for test in tests if test not in results) if out_of_time else (),
    )


def _while_relevant(lab: Lab, tests: list[str], patience: float) -> dict[str, TestResult]:
    """Each file in stretches of one `patience`. One that reaches the change earns a few more."""
    session, results = lab.patched, dict[str, TestResult]()
    cannot_tell = all(function.is_module_level for function in lab.functions)
    end = session.cpu_seconds + _MOST_IN_ALL * patience
    for _, file in groupby(tests, file_of):
        remaining, stretches = list(file), 1
        end_of_file = min(end, session.cpu_seconds + _MOST_PER_FILE * patience)
        while remaining and stretches and session.cpu_seconds < end_of_file:
            stretch = session.run(remaining, RunOptions(patience=patience))
            results |= {test: result for test, result in stretch.items() if result is not CUT_OFF}
            places = {place for result in stretch.values() for place in result.reached}
            has_reached = places - {OTHER_PROCESS} or (stretch and cannot_tell)
            stretches = _STRETCHES_EARNED if has_reached else stretches - 1
            remaining = [test for test in remaining if test not in stretch]
    left = [test for test in named_tests(lab, tuple(tests)) if test not in results]
    return results | (session.run(left, RunOptions()) if left else {})


def _is_clean(survey: Survey) -> bool:
    """A failure may be the machine's, so a run that has one is never kept."""
    failed = any(result.status == "failed" for result in survey.results.values())
    return bool(survey.results) and not (failed or survey.deferred or survey.collection.broken)


def _as_base(survey: Survey) -> Survey:
    """A merged patch is the next base, for which only the statuses still mean anything."""
    return survey.model_copy(
        update={
            "side": "base",
            "collection": survey.collection.model_copy(update={"reached": ()}),
            "results": {
                test: result.model_copy(update={"reached": ()})
                for test, result in survey.results.items()
            },
        }
    )


def _glance(lab: Lab, survey: Survey, seconds: float) -> Glance:
    reached = set(survey.collection.reached)
    reached.update(*(result.reached for result in survey.results.values()))
    unreached = {
        function.key: tuple(
            line
            for line in function.changed_lines
            if lab.change.place(function.path, line) not in reached
        )
        for function in lab.functions
        if not function.is_module_level
    }
    return Glance(
        tests=len(survey.results),
        seconds=seconds,
        unreached_lines=unreached,
        deferred_tests=len(survey.deferred),
    )
