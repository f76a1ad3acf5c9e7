"""What a path is for, judged by its name."""

import re
from collections.abc import Sequence
from functools import lru_cache

from wcmatch import glob

_TEST_FOLDER = r"tests?|testing|testsuite|__tests__|__mocks__|__snapshots__|testdata|specs?"
_TEST_FILE = re.compile(
    rf"""
      ^({_TEST_FOLDER})/
    | /(tests?|__tests__|__mocks__|__snapshots__|testdata)/
    | (^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$
    | ([-_./]test|^test|\.spec|\.tests?-d)\.[cm]?[jt]sx?$
    | (^|/)test-[^/]*\.[cm]?js$
    | \.snap$
    | _test\.go$
    """,
    re.VERBOSE,
)
# `django/test/` and the like are a library's public helpers, not its tests.
_SHIPPED_TEST_PACKAGE = re.compile(r"^(?!src/test/)[^/]+/test/(?!(.*/)?(test_|conftest))[^.]*\.py$")
_DOCUMENT = re.compile(
    r"""
      \.(md|markdown|rst|adoc)$
    | ^docs?/.*\.(txt|png|jpe?g|gif|svg|ico|css|html)$
    | (^|/)(readme|license|licence|copying|authors|changes|changelog|news|notice|history)(\.txt)?$
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LOCK_FILE = re.compile(r"(\.lock|-lock\.(json|yaml)|(^|/)(go\.sum|pylock\.toml))$")


def is_test_file(path: str) -> bool:
    """Whether the file belongs to the tests: a test, a fixture, a helper or their data."""
    return bool(_TEST_FILE.search(path)) and not _SHIPPED_TEST_PACKAGE.match(path)


def is_document(path: str) -> bool:
    return bool(_DOCUMENT.search(path)) and not is_test_file(path)


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_FILE.search(path))


def matches(path: str, patterns: Sequence[str]) -> bool:
    """`*` and `?` stay in one segment, `**` crosses them, and a folder covers all below it."""
    return any(each.fullmatch(path) for each in _compiled(tuple(patterns)))


@lru_cache(maxsize=1024)
def _compiled(patterns: tuple[str, ...]) -> list[re.Pattern[str]]:
    stems = [pattern.removeprefix("./").rstrip("/") for pattern in patterns]
    expanded = [*stems, *(f"{stem}/**" for stem in stems)]
    expressions, _ = glob.translate(expanded, flags=glob.GLOBSTAR | glob.DOTGLOB)
    return list(map(re.compile, expressions))
