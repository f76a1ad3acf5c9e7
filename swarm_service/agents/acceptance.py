"""Confirming that a reviewer's acceptance tests fail on the base, and for the right reason."""

import time
from collections.abc import Iterator

from swarm_service.contexts import TaskContext
from swarm_service.intake import build_case
from swarm_service.merging.commits import create_commit
from swarm_service.submission import Submission
from swarm_service.workflows.run.messages import Acceptance, CheckTests
from verifiers import steps
from verifiers.lab import Lab
from verifiers.languages import languages
from verifiers.proposals import TriedTests, new_test_files, try_tests, wrong_reason
from verifiers.secrets import mask
from verifiers.trees import overlay

_NO_FILE = "No new test file was written, and changes to other files are dropped."
_NO_TEST = "The project's runner finds no test in them."
_ALL_PASS = "They all pass already, so they do not show that the goal is unmet."
_OUTPUT_CHARACTERS = 1500
_MOST_OBJECTIONS = 5


def check_tests(context: TaskContext, order: CheckTests) -> Acceptance:
    request = order.request
    repository = context.repository(request.repository, [*request.roots, order.commit])
    files = tuple(new_test_files(repository, request.base, order.commit))
    if not files:
        return Acceptance(commit=order.commit, objection=_NO_FILE)
    tree = overlay(repository, request.base, order.commit, files)
    commit = create_commit(repository, tree, [request.base], "Add acceptance tests", time.time())
    context.upload(request.repository, repository, [commit])
    fields = request.model_dump(include={"repository", "base", "policy", "submodules", "options"})
    workspace = context.workspace(build_case(repository, Submission(head=commit, **fields)))
    change = steps.prepare(workspace)
    tests: list[str] = []
    objections: list[str] = []
    count = 0
    for name in change.environments:
        with Lab(workspace, change, languages()[name]) as lab:
            tried = try_tests(lab.on(lab.case.patched, lab.case.base), files)
            objections += _objections(lab, tried)
        tests += tried.failed
        count += tried.count
    if not tests and not objections:
        objections.append(_ALL_PASS if count else _NO_TEST)
    objection = mask("\n\n".join(objections[:_MOST_OBJECTIONS]))
    return Acceptance(commit=commit, files=files, tests=tuple(tests), objection=objection)


def _objections(lab: Lab, tried: TriedTests) -> Iterator[str]:
    for path, why in tried.unloaded.items():
        yield f"{path} cannot be loaded:\n{why[-_OUTPUT_CHARACTERS:]}"
    for test in tried.flaky:
        yield f"{test} fails only some of the time."
    for test, result in tried.failed.items():
        if reason := wrong_reason(lab, lab.case.patched, test, result):
            yield f"{test} {reason}:\n{result.message[-_OUTPUT_CHARACTERS:]}"
