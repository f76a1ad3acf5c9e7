"""Copies of a test with one literal varied."""

from verifiers.languages.python.varying import varied_tests

SOURCE = b"""class TestIt:
    def test_a(self):
        assert old(7)
        assert f(3, "x__gte", exact=True) == 3**2

    def test_b(self):
        g(y__lte=1)
"""


def test_only_new_lines_are_varied_and_a_literal_changes_everywhere_at_once():
    content, copies = varied_tests(SOURCE, "t.py::TestIt::test_a", {4}, 60)
    assert {each.changed for each in copies} >= {
        "assert f((-3), 'x__gte', exact=True) == (-3) ** 2",
        "assert f(3, 'x__lte', exact=True) == 3 ** 2",
        "assert f(3, 'x__gte', exact=False) == 3 ** 2",
        "assert f(3, 'x__gte') == 3 ** 2",
    }
    assert not any("old(" in each.source for each in copies)
    names = {}
    exec(content, names)
    written = [name for name in vars(names["TestIt"]) if name.startswith("test")]
    assert written == ["test_a", *(each.test.rpartition("::")[2] for each in copies), "test_b"]


def test_the_copies_are_capped_and_an_unknown_test_has_none():
    assert len(varied_tests(SOURCE, "t.py::TestIt::test_a", set(), 2)[1]) == 2
    assert varied_tests(SOURCE, "t.py::test_c", set(), 2) == (SOURCE, [])
