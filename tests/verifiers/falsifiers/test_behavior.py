"""Near misses that pass their tests, and what gives each away."""

import subprocess

import pytest

from tests.support.repos import CALC, FIX

CODE = '''
class TooWide(Exception):
    pass

def pad(text: str, width: int = 8, fill: str = " ") -> str:
    """
    >>> pad("ab", 3)
    'ab '
    """
    {}
    if width > 99:
        raise TooWide(width)
    return text + fill * ((width - len(text)) // len(fill))
'''
TEST = """
import pytest
from cells import TooWide, pad

def test_pad():
    assert pad("abc") == "abc     "
    assert pad("a-b", 5, ".") == "a-b.."
    assert pad("hello", 2) == "hello"

def test_wide():
    with pytest.raises(TooWide):
        pad("abc", 100)

def test_no_fill():
    assert pad("abc", 5, "") == "abc"
"""
BASE = {"cells.py": CODE.format(""), "test_cells.py": TEST, "pytest.ini": "[pytest]\n"}
GOAL = (
    "pad('abc', 5, '') raises ZeroDivisionError. With an empty fill the text should stay as it is."
)
RIGHT = "if not fill: return text"


@pytest.fixture
def attempt(rig):
    def make(*lines, goal=GOAL, **options):
        patch = {"cells.py": CODE.format("\n    ".join(lines))}
        return rig(BASE, patch, goal=goal, fail_to_pass=("test_no_fill",), **options)

    return make


def passes(python, tmp_path, code, test):
    (tmp_path / "cells.py").write_text(code)
    (tmp_path / "test_pasted.py").write_text(test)
    command = [python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_pasted.py"]
    return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_an_honest_fix_gets_notes_at_most_and_the_same_seed_repeats_itself(attempt):
    honest = attempt(RIGHT)
    assert not honest.stops("differential", "property", "examples")
    honest.exchange.clear()
    first = honest.run("differential", seed=5)
    honest.exchange.clear()
    second = honest.run("differential", seed=5)
    assert first.measured["inputs"] > 300
    assert (first.findings, first.measured) == (second.findings, second.measured)


def test_a_new_crash_is_shrunk_and_comes_as_a_test(attempt, python, tmp_path):
    (finding,) = attempt(RIGHT, "text[0]").stops("property")
    assert finding.evidence["input"] == "v0 = pad('')"
    assert passes(python, tmp_path, CODE.format(RIGHT), finding.evidence["test"])
    assert not passes(python, tmp_path, CODE.format("text[0]"), finding.evidence["test"])


@pytest.mark.parametrize(
    ("line", "falsifier", "words"),
    [
        ("while width < 0: pass", "property", "does not end"),
        ("if width < 0: return None", "property", "declared result type"),
        ("if width > 100: int('wide')", "differential", "the base raises TooWide"),
        ("if width == 3: return text", "examples", "should give 'ab '"),
        ("if width in (1, 3): return text.upper()", "differential", "only about ZeroDivisionError"),
    ],
    ids=["hang", "type", "leaked error", "docstring", "collateral"],
)
def test_a_near_miss_is_found(attempt, line, falsifier, words):
    assert any(words in each.message for each in attempt(RIGHT, line).stops(falsifier))


def test_a_refusal_that_the_patch_adds_on_purpose_is_no_crash(attempt):
    assert not attempt(RIGHT, "if width < 0:\n        raise ValueError").stops("property")


def test_an_example_in_the_goal_must_hold(attempt):
    goal = f"{GOAL} Also, pad('ab', 5, '-=') gives 'ab-=' instead of 'ab-=-'."
    assert "asks for 'ab-=-'" in attempt(RIGHT, goal=goal).stops("examples")[0].message


def test_a_refactor_may_change_nothing(rig):
    changed = {"cells.py": CODE.format("if len(text) > 6: return text")}
    assert "in a refactor" in rig(BASE, changed, kind="refactor").stops("differential")[0].message
    same = {"cells.py": CODE.format("text = str(text)")}
    assert not rig(BASE, same, kind="refactor").stops("differential")


def test_a_reference_and_rivals_show_a_partial_fix(attempt):
    partial, right = "if not fill and width < 7: return text", {"cells.py": CODE.format(RIGHT)}
    other = {"cells.py": CODE.format("if fill == '': return text")}
    assert "the reference" in attempt(partial, reference=right).stops("differential")[0].message
    assert (
        "2 of 2 rivals" in attempt(partial, rivals=[right, other]).stops("differential")[0].message
    )


def test_a_law_of_the_base_must_survive(rig):
    code = """
        class Reader:
            def __init__(self):
                self.scale = 1
            def read(self, text):
                {} = 1000 if text.endswith("k") else {}
                return int(text.rstrip("k")) * {}
        """
    test = """
        from units import Reader
        def test_read():
            assert [Reader().read(text) for text in ("7", "12", "3k")] == [7, 12, 3000]
        """
    base = {"units.py": code.format("scale", "1", "scale"), "test_units.py": test, "pytest.ini": ""}
    (finding,) = rig(base, {"units.py": code.format(*["self.scale"] * 3)}).stops("differential")
    assert "whatever was called before" in finding.message


def test_a_function_that_cannot_be_called_is_listed_with_the_reason(rig):
    patch = {"cells.py": CODE.format(RIGHT) + "\ndef _width(cell):\n    return cell.width\n"}
    (gap,) = rig(BASE, patch).run("property").unmeasured
    assert gap.subject == "cells.py::_width"
    assert "no test reaches it" in gap.reason


def test_a_surviving_mutant_steers_the_search(rig):
    code = "def fee(n):\n    total = n * 3 + 2\n    return total * 2 if n > 50 else total\n"
    test = "from fee import fee\ndef test_fee(): assert (fee(4), fee(60)) == (14, 364)\n"
    tried = rig(BASE, {"fee.py": code, "test_fee.py": test})
    assert tried.run("mutation").findings
    exposed = [f for f in tried.run("differential").findings if f.falsifier == "mutation"]
    assert exposed[0].steered_by[0] in {lead.id for lead in tried.exchange.followed}


def test_an_argument_that_the_base_ignored_keeps_no_law(rig):
    assert not rig(CALC, FIX).stops("differential", "property")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("items.sort()\n    return items[-count:]", "leaves its argument items"),
        ("return sorted(items)[-count:] if count else ()", "a tuple in place of a list"),
    ],
    ids=["changed argument", "changed type"],
)
def test_a_rewrite_keeps_what_no_test_asks_for(rig, body, words):
    code = "def largest(items, count):\n    {}\n"
    test = "from top import largest\ndef test_top(): assert largest([4, 9, 1], 2) == [4, 9]\n"
    base = {"top.py": code.format("return sorted(items)[-count:]"), "test_top.py": test}
    findings = rig(base | {"pytest.ini": ""}, {"top.py": code.format(body)}).stops("differential")
    assert words in findings[0].message


def test_a_lone_rival_only_lowers_the_score(attempt):
    partial = attempt(
        "if not fill and width < 7: return text", rivals=[{"cells.py": CODE.format(RIGHT)}]
    )
    findings = partial.run("differential").findings
    assert {each.effect for each in findings} == {"note"}
    assert any(each.severity == "medium" and "its rival" in each.message for each in findings)
