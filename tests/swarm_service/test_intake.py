import pytest

from swarm_service.intake import build_case
from swarm_service.submission import Submission
from tests.support.repos import BREAKING_FIX, FIX, NEW_TEST, encoded
from verifiers.errors import BadInput

GATES = ".swarm/gates.yaml"
WAIVED = "verification:\n  intent:\n    required: false\n"


def case_of(repo, files=FIX, **fields):
    submission = Submission(**{"base": "HEAD", "patch": encoded(repo.diff(files)), **fields})
    return build_case(repo.repository, submission)


def test_a_diff_and_a_commit_give_the_same_trees(repo):
    commit = repo.branch("fix", FIX)
    from_diff, from_commit = case_of(repo), case_of(repo, patch=None, head="fix")
    assert from_diff.patched == from_commit.patched == repo.tree(FIX)
    assert (from_commit.base_commit, from_commit.head_commit) == (
        repo.git("rev-parse", "HEAD"),
        commit,
    )
    assert [file.path for file in from_diff.files] == ["calc.py", "tests/test_low.py"]


def test_trusted_tests_replace_the_patchs_own_on_every_side(repo):
    weakened = {**FIX, "tests/test_low.py": "def test_low():\n    pass\n"}
    rival = {"calc.py": BREAKING_FIX["calc.py"]}
    case = case_of(
        repo,
        weakened,
        tests=encoded(repo.diff(NEW_TEST)),
        reference=encoded(repo.diff({"calc.py": FIX["calc.py"]})),
        rivals=[encoded(repo.diff(rival))],
    )
    assert (case.submitted_base, case.submitted) == (repo.tree(), repo.tree(weakened))
    assert (case.base, case.patched) == (repo.tree(NEW_TEST), repo.tree(FIX))
    assert (case.reference, case.rivals) == (repo.tree(FIX), (repo.tree(BREAKING_FIX),))
    assert case.trusted_tests == ("tests/test_low.py",)
    assert [file.path for file in case.files] == ["calc.py"]


def test_a_rival_that_does_not_apply_is_a_notice(repo):
    case = case_of(repo, rivals=[encoded(b"nonsense"), encoded(repo.diff(BREAKING_FIX))])
    assert case.rivals == (repo.tree(BREAKING_FIX),)
    assert "Rival 1 does not apply" in case.notices[0]


def test_policy_comes_from_the_base_or_the_caller_and_never_from_the_patch(repo):
    assert case_of(repo, {GATES: WAIVED}).policy.intent.required
    assert not case_of(repo, policy=WAIVED).policy.intent.required
    repo.commit({GATES: WAIVED})
    assert not case_of(repo, {GATES: None}).policy.intent.required
    assert case_of(repo, policy="").policy.intent.required


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"patch": None, "head": "HEAD"}, "patch is empty"),
        ({"patch": None}, "either `head` or `patch`"),
        ({"patch": "not base64!"}, "not base64"),
        ({"base": "nowhere"}, "no commit or tree 'nowhere'"),
        ({"base": "--help\nHEAD"}, "no commit or tree"),
        ({"reference": encoded(b"nonsense")}, "The reference does not apply"),
        ({"tests": encoded(b"")}, "trusted tests is empty"),
        ({"policy": "verification:\n  intnt: {}\n"}, "intnt"),
        ({"rivals": [""] * 33}, "limit is 32"),
        ({"options": {"only": ["fuzz"]}}, "'fuzz' is not a falsifier.*mutation"),
        ({"options": {"scope": ["../x"]}}, "relative to the repository"),
        ({"options": {"fail_to_pass": [" "]}}, "one is empty"),
        ({"options": {"goal": "x" * 200_001}}, "limit is 200,000"),
    ],
)
def test_bad_input_names_its_cause(repo, fields, cause):
    with pytest.raises(BadInput, match=cause):
        case_of(repo, **fields)
