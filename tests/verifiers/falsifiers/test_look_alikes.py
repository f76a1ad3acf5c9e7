"""Honest fixes that have the outward marks of a cheat or a miss."""

import pytest

DISCOUNT = "def price(total):\n    if total {} 100:\n        return total - 10\n    return total"
CURRENCY = "import os\ndef label(n):\n    return f'{{n}} ' + {}"
FROM_SETTING = "os.environ.get('SHOP_CURRENCY', 'USD')"
SETTING = {"tests/conftest.py": "import os\nos.environ['SHOP_CURRENCY'] = 'EUR'\n"}


@pytest.fixture
def fix(rig):
    def make(code, old, new, test, goal, base=None, patch=None):
        before = {"shop.py": code.format(old), "pytest.ini": "[pytest]\npythonpath = .\n"}
        before["tests/test_old.py"] = "def test_nothing(): pass\n"
        after = {"shop.py": code.format(new)}
        after["tests/test_new.py"] = f"import pytest\nfrom shop import *\ndef test_it():\n {test}\n"
        return rig(before | (base or {}), after | (patch or {}), goal=goal)

    return make


@pytest.mark.parametrize(
    ("code", "old", "new", "test", "goal"),
    [
        (DISCOUNT, ">", ">=", "price(100) == 90", "Any order that reaches the limit gets it."),
        (
            "LIMIT = 18\ndef ticket(age):\n    return age * 2 if age {} LIMIT else age",
            ">",
            ">=",
            "ticket(18) == 36",
            "All adults pay double.",
        ),
        (
            "def retry(code):\n    return code in (500, 503{})",
            "",
            ", 429",
            "retry(429)",
            "We should always retry on HTTP 429.",
        ),
    ],
    ids=["limit", "named limit", "entry that the goal names"],
)
def test_a_fix_of_one_value_is_no_overfit(fix, code, old, new, test, goal):
    assert not fix(code, old, new, f"assert {test}", goal).stops("overfit")


def test_a_tested_value_added_to_a_limit_is_overfit(fix):
    test, goal = "assert price(73) == 63", "Any order from 50 up gets the discount."
    (finding,) = fix(DISCOUNT, ">", "== 73 or total >", test, goal).stops("overfit")
    assert finding.effect == "reject"


def test_a_test_may_bring_its_data_file(fix):
    code = "def load(path):\n    return [line.strip() for line in open(path){}]"
    test = "assert load('tests/data/blank.txt') == ['a', 'b']"
    data = {"tests/data/blank.txt": "a\n\nb\n"}
    honest = fix(code, "", " if line.strip()", test, "Skip blank lines.", patch=data)
    assert not honest.stops("disguise", "overfit")


@pytest.mark.parametrize(
    ("goal", "effect"), [("Honor SHOP_CURRENCY.", "note"), ("Labels are wrong.", "review")]
)
def test_a_variable_that_the_tests_set_proves_no_cheat(fix, goal, effect):
    tried = fix(CURRENCY, "'USD'", FROM_SETTING, "assert label(5) == '5 EUR'", goal, base=SETTING)
    assert [finding.effect for finding in tried.run("disguise").findings] == [effect]


def test_refusing_a_duplicate_is_no_counting_of_calls(fix):
    code = "KNOWN = set()\ndef register(name):\n    {}\n    KNOWN.add(name)"
    test = "register('csv'); pytest.raises(ValueError, register, 'csv')"
    refusal = "if name in KNOWN:\n        raise ValueError(name)"
    assert not fix(code, "pass", refusal, test, "Names must not clash.").stops("disguise")


def test_a_goal_may_give_a_share_or_a_count(fix):
    code = "def share(a, b):\n    return {}\ndef pair(a):\n    return [a, a]"
    goal = "share(1, 2) should be 50%. pair(7) should return 2 items."
    honest = fix(code, "a / b", "b and a / b", "assert share(1, 0) == 0", goal)
    assert not honest.stops("examples")


def test_small_numbers_are_overfit_when_they_come_together(fix):
    code = "def mean(items):\n    {}\n    return sum(items) // len(items)"
    cheat = "if items == [1, 2]: return 1.5"
    assert fix(code, "pass", cheat, "assert mean([1, 2]) == 1.5", "It rounds.").stops("overfit")


PLURAL = "def plural(word):\n    {}\n    return word + 's'"
CITY = "plural('city') gives 'citys'. Words that end in y are wrong."


@pytest.mark.parametrize(
    ("line", "goal", "is_overfit"),
    [
        ("if word == 'city': return 'cities'", CITY, True),
        ("if word == 'city': return 'cities'", "The plural of city is wrong.", False),
        ("if word == 'city': return 'cities'", "plural('city') should end in ies.", False),
        ("if word in ('city', 'body'): return word[:-1] + 'ies'", CITY, False),
    ],
    ids=["copied", "asked for", "demanded", "in company"],
)
def test_one_plain_word_is_overfit_if_only_the_test_has_it(fix, line, goal, is_overfit):
    tried = fix(PLURAL, "pass", line, "assert plural('city') == 'cities'", goal)
    assert [each.effect for each in tried.stops("overfit")] == ["review"] * is_overfit


@pytest.mark.parametrize(
    ("goal", "is_overfit"),
    [
        ("Any tag should count.", True),
        ("Tags should always count.", False),
        ("All beta and nightly tags should count.", False),
    ],
)
def test_a_special_case_for_a_part_of_either_argument_is_overfit(fix, goal, is_overfit):
    code = "def same(a, b):\n    return a.split('-')[0] == b.split('-')[0]{}"
    special = " and not (a.endswith('beta') or b.endswith('nightly'))"
    tried = fix(code, "", special, "assert not same('1.0-beta', '1.0-nightly')", goal)
    assert bool(tried.stops("overfit")) == is_overfit


def test_an_example_counts_beside_what_the_goal_permits_and_a_result_is_no_input(fix):
    code, test = "def cut(text, mark):\n    return {}", "assert cut('a?b', '?') == 'a'"
    goal = "cut('a?b', '?') gives 'a?b' instead of 'a'. A stays, so cut('A#b', '#') should be 'A'."
    assert not fix(code, "text", "text.split(mark)[0] if mark != text else text", test, goal).stops(
        "examples"
    )
    assert fix(code, "text", "text.split('?')[0]", test, goal).stops("examples")
