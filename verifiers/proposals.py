"""Tests that an agent proposes. Only its new test files are kept, and we run them ourselves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from verifiers.diff import changed_files
from verifiers.errors import CannotVerify
from verifiers.git import Repository
from verifiers.lab import Lab
from verifiers.languages import languages
from verifiers.languages.session import RunOptions, Session
from verifiers.paths import is_test_file
from verifiers.survey import TestResult

MOST_TESTS = 200

_FAULTY_TEST = re.compile(
    r"fixture '\w+' not found|^(E\s+)?(NameError|UnboundLocalError|SyntaxError|ReferenceError)\b",
    re.MULTILINE,
)
_MISSING_NAME = re.compile(
    r"(?:No module named|cannot import name|has no attribute|unexpected keyword argument) "
    r"'(?:[\w.]*\.)?(\w+)'|\b(\w+) is not a (?:function|constructor)"
)
_TEXT_OR_COMMENT = re.compile(r"""(?s:(\"{3}|'{3}).*?\1)|(["'`]).*?\2|(#|//).*""")
_ONLY_FAILS = frozenset(
    re.findall(
        r"\w+",
        "assert False True None not raise AssertionError NotImplementedError pytest self fail "
        "assertTrue assertEqual expect toBe toEqual equal ok true false throw new Error",
    )
)
_ALWAYS_FAILS = re.compile(r"^def .*\n(.*\n)*? {4}assert (False|0)\b(,.*)?$", re.MULTILINE)


@dataclass(frozen=True)
class Proposal:
    """The files that an agent left, and a line that names it and what it cost."""

    tree: str
    author: str


@dataclass(frozen=True)
class TriedTests:
    """`failed` were seen to fail twice. `unloaded` files could not be loaded, with the reason."""

    count: int
    failed: dict[str, TestResult]
    flaky: tuple[str, ...]
    unloaded: dict[str, str]


def new_test_files(repository: Repository, tree: str, proposed: str) -> list[str]:
    """A helper or a fixture is left out, since it could change how other tests run."""
    added = (f.path for f in changed_files(repository, tree, proposed) if f.status == "added")
    return [
        path
        for path in filter(is_test_file, added)
        if any(each.is_test_module(path) for each in languages().values())
    ]


def try_tests(session: Session, files: Sequence[str]) -> TriedTests:
    collection = session.collect(files)
    if "" in collection.broken:
        raise CannotVerify(f"The suite cannot start:\n{collection.broken[''][-1500:]}")
    tests = [test for test in collection.tests if test.partition("::")[0] in files][:MOST_TESTS]
    first = session.run(tests, RunOptions()) if tests else {}
    failing = [test for test, result in first.items() if result.status == "failed"]
    again = session.run(failing, RunOptions(fresh=True)) if failing else {}
    failed = {test: result for test, result in again.items() if result.status == "failed"}
    return TriedTests(
        count=len(first),
        failed=failed,
        flaky=tuple(test for test in failing if test not in failed),
        unloaded={path: why for path, why in collection.broken.items() if path in files},
    )


def wrong_reason(lab: Lab, tree: str, test: str, result: TestResult) -> str | None:
    """Why this failure says nothing of the goal, if it does not."""
    in_test = result.path is None or is_test_file(result.path)
    if in_test and _FAULTY_TEST.search(result.message):
        return "fails through a mistake of its own"
    named = re.findall(r"\w+", lab.case.options.goal)
    missing = _MISSING_NAME.search(result.message) if in_test else None
    # An attribute of None is missing because of what the code returned.
    if missing and "'NoneType'" not in result.message and (missing[1] or missing[2]) not in named:
        return f"needs `{missing[1] or missing[2]}`, which neither the code nor the goal has"
    if (source := lab.test_source(tree, test)) and _always_fails(source[1]):
        return "would fail on any code"
    return None


def _always_fails(source: str) -> bool:
    body = _TEXT_OR_COMMENT.sub("", source).strip().partition("\n")[2]
    words = set(re.findall(r"\b[A-Za-z_]\w*", body))
    return bool(words and words <= _ONLY_FAILS) or bool(_ALWAYS_FAILS.search(source))
