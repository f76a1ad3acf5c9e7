import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarm_service.plans.scopes import HeldScopes, clean_scope, outside, overlap
from verifiers.errors import BadInput
from verifiers.paths import matches


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("src/a*.py", "src/*b.py", True),
        ("src/a?.py", "src/?b.py", True),
        ("src", "src/deep/a.py", True),
        ("src/**", "**/*.py", True),
        ("**/models.py", "shop/*/models.py", True),
        ("lib/next.js", "lib/next.js/a.js", True),
        ("lib/next.js/", "**/*.css", True),
        ("conf.d", "**/*.conf", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("test_[ab].py", "test_a.py", True),
        ("src/a*.py", "src/b*.py", False),
        ("src/*.py", "src/deep/*.py", False),
        ("src/**/*.py", "src/**/*.js", False),
        ("**/*.md", "src/a.py", False),
        ("src/a", "src/ab", False),
        ("a?.py", "a.py", False),
    ],
)
def test_overlap(first, second, expected):
    assert overlap(first, second) == overlap(second, first) == expected


NAMES = ["a", "b", "aa", "ab", "ba", "bb", "aab", "abb", "bab", "bba", "baa", "aba"]
PATHS = ["/".join(parts) for n in (1, 2) for parts in itertools.product(NAMES, repeat=n)]
segments = st.sampled_from(["a", "b", "ab", "*", "**", "?", "a*", "*b", "?b", "b*a"])
patterns = st.lists(segments, min_size=1, max_size=2).map("/".join)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(patterns, patterns)
def test_no_shared_path_is_missed(first, second):
    held = HeldScopes()
    held.add("ada", [first])
    assert bool(held.clash([second])) == overlap(first, second)
    if not overlap(first, second):
        assert not any(matches(path, [first]) and matches(path, [second]) for path in PATHS)


def test_spellings_of_one_scope_are_the_same():
    given = [" ./src//a.py ", "src\\a.py", "", "web/*.{js, css}", "docs/", "."]
    assert clean_scope(given) == ("src/a.py", "web/*.js", "web/*.css", "docs/", "**")


@pytest.mark.parametrize("pattern", ["../a", "/etc", "C:\\a", "!a", "a" * 400, "{a,b}" * 20])
def test_a_scope_outside_the_repository_or_the_limits_is_refused(pattern):
    with pytest.raises(BadInput):
        clean_scope([pattern])


def test_brackets_may_be_part_of_a_name():
    assert outside(["app/[id]/a.tsx", "b.py"], ["app/[id]"]) == ("b.py",)
