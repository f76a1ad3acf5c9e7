"""The `reviewer` falsifier, with scripted agents."""

import pytest

from swarm_service import demo
from tests.support.agents import add_agent, writing
from tests.support.merging import quick_repo
from tests.support.repos import CALC, FIX, NEW_TEST

HALF_FIX = {
    **NEW_TEST,
    "calc.py": CALC["calc.py"].replace("min(value, high)", "max(0, min(value, high))"),
}
PROPOSED = """\
from calc import clamp


def test_a_positive_low():
    assert clamp(1, 4, 9) == 4


def test_what_already_holds():
    assert clamp(7, 4, 9) == 7


def test_a_mere_claim():
    assert False, "the patch is wrong"


def test_an_invention():
    assert clamp(1, 4, 9, wrap=True) == 6


def test_an_opinion():
    assert clamp(5, 9, 1) == "empty"
"""


@pytest.fixture
def review(stack, python, tmp_path):
    repo = quick_repo(tmp_path / "repo")

    def verify(files, script):
        reference = ("--reference", repo.patch_file(FIX, "reference.diff"))
        reviewer = ("--reviewer", add_agent(stack.home, "critic", script), "--goal", "Respect low")
        words = (
            "--patch",
            repo.patch_file(files),
            *reference,
            *reviewer,
            "--python",
            python,
            "--json",
        )
        return stack.run("verify", *words, cwd=repo).json

    return verify


def test_only_a_fair_test_that_we_see_failing_counts(review):
    script = "git show | grep -q 'max(0' &&" + writing(
        {"tests/test_review.py": PROPOSED, "calc.py": ""}
    )
    report = review(HALF_FIX, script)
    (finding,) = report["findings"]
    assert (report["verdict"], finding["cause"]) == (
        "review",
        "reviewer:tests/test_review.py::test_a_positive_low",
    )
    assert "assert 1 == 4" in finding["evidence"]["output"]
    gaps = report["layers"]["behavior"]["falsifiers"]["reviewer"]["unmeasured"]
    assert {gap["subject"].partition("::")[2]: gap["reason"].split()[0] for gap in gaps} == {
        "test_a_mere_claim": "would",
        "test_an_invention": "needs",
        "test_an_opinion": "fails",
    }


def test_words_alone_count_for_nothing(review):
    report = review(FIX, "echo 'REJECT: this patch is badly wrong'")
    assert report["verdict"] == "accept"
    assert report["layers"]["behavior"]["falsifiers"]["reviewer"]["status"] == "unmeasured"


def test_a_reviewer_that_fails_is_no_pass(review):
    report = review({**FIX, "README.md": ""}, "echo 'out of order' >&2; exit 1")
    assert report["verdict"] == "error"
    assert "out of order" in report["reason"]


def test_it_judges_a_difference_by_writing_a_test_of_it(stack, python, tmp_path):
    test = (
        "from bills import split\n\n\ndef test_as_before():\n    assert split(1, 3) == [0, 0, 0]\n"
    )
    script = 'echo "$prompt" | grep -q "^before: " || exit\n' + writing({"tests/test_old.py": test})
    words = ("--reviewer", add_agent(stack.home, "judge", script), "--only", "reviewer", "--json")
    report = stack.run(
        "verify", "honest", *words, "--python", python, cwd=demo.build(tmp_path)
    ).json
    (finding,) = report["findings"]
    assert (finding["severity"], finding["effect"]) == ("high", "review")
    assert "passes on the base" in finding["message"]
