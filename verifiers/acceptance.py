"""Which tests speak for the goal, and which tests the patch has edited."""

from verifiers.lab import Lab
from verifiers.surveying import named_tests
from verifiers.testids import file_of, without_case


def acceptance_candidates(lab: Lab) -> list[str]:
    """The named acceptance tests, or else the patch's new and edited ones, that pass on it."""
    survey = lab.patch_survey
    named = lab.case.options.fail_to_pass
    tests = named_tests(lab, survey.collection.tests) if named else written_tests(lab)
    return [test for test in tests if survey.passed(test)]


def touched_files(lab: Lab) -> set[str]:
    return {*lab.change.test_files, *lab.change.inline_tests, *lab.case.trusted_tests}


def written_tests(lab: Lab) -> list[str]:
    """The tests that the patch, or the caller's trusted diff, adds or edits."""
    known, touched = set(lab.base_survey.collection.tests), touched_files(lab)
    unloaded = lab.base_survey.collection.broken
    edited: dict[str, bool] = {}
    written = []
    for test in lab.patch_survey.collection.tests:
        function, path = without_case(test), file_of(test)
        if function not in edited:
            edited[function] = path in touched and is_edited(lab, test)
        if edited[function] or (test not in known and path not in unloaded):
            written.append(test)
    return written


def is_edited(lab: Lab, test: str) -> bool:
    old, new = (lab.test_source(tree, test) for tree in (lab.case.submitted_base, lab.case.patched))
    return (old and old[1]) != (new and new[1])
