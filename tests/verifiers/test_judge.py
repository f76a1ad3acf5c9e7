import pytest

from tests.support.verification import CLEAN, a_case, a_file, a_finding, found
from verifiers import judge as judging
from verifiers.composite import composite
from verifiers.falsifiers import catalog
from verifiers.findings import MutantTally, Outcome, Unmeasured
from verifiers.policy.judging import CompositePolicy
from verifiers.weighing import Dismissal


def said(name, outcome=None, **fields):
    return judging.Testimony(falsifier=name, layer=catalog()[name].layer, outcome=outcome, **fields)


def judged(*testimonies, case=None, dismissals=None):
    named = {each.falsifier for each in testimonies}
    rest = [said(name, CLEAN) for name in catalog() if name not in named]
    return judging.judge(case or a_case(), [*testimonies, *rest], dismissals or {})


def objection(name, effect="review", **fields):
    return said(name, found(a_finding(name, effect, **fields)))


def mutants(killed, tried, **fields):
    return said("mutation", Outcome(mutants=MutantTally(tried=tried, killed=killed)), **fields)


def test_a_clean_patch_says_what_ran_and_leaves_provenance_out():
    result = judged()
    assert (result.verdict, result.composite) == ("accept", 1)
    assert result.layers["intent"].summary == "3 things"
    assert result.layers["provenance"].status == "unmeasured"


def test_a_failed_hard_gate_scores_nothing():
    result = judged(objection("regression", "reject"))
    assert (result.verdict, result.composite, result.reason) == ("reject", 0, "regression objects")
    assert result.layers["regression"].status == "fail"


def test_no_composite_outvotes_a_finding():
    result = judged(objection("audit", severity="low"))
    assert (result.verdict, result.composite) == ("review", 0.95)


def test_the_composite_follows_the_published_example():
    gate = a_finding("commands", "note", evidence={"rule": "lint", "advised": "yes"})
    scores = {"quality": 0.8, "behavior": 1.0, "provenance": 0.0}
    assert composite(CompositePolicy(), scores, [gate]) == 0.7
    assert composite(CompositePolicy(gate_weights={"lint": 0.1}), scores, [gate]) == 0.62


def test_any_number_of_notes_passes_by_default_but_not_a_strict_threshold():
    notes = [
        said(name, found(*(a_finding(name, "note", cause=f"{name}{n}") for n in range(30))))
        for name in ("patterns", "differential")
    ]
    assert (judged(*notes).verdict, judged(*notes).composite) == ("accept", 0.8)
    strict = judged(*notes, case=a_case(policy={"composite": {"threshold": 0.9}}))
    assert strict.verdict == "review"
    assert "under the threshold" in strict.reason


def test_a_plain_difference_costs_nothing():
    result = judged(objection("differential", "note", severity="low"))
    assert (result.composite, result.layers["behavior"].status) == (1, "pass")


@pytest.mark.parametrize(
    ("killed", "tried", "verdict", "status"),
    [
        (8, 10, "accept", "pass"),
        (6, 10, "accept", "warn"),
        (5, 10, "reject", "fail"),
        (0, 7, "accept", "warn"),
        (0, 0, "accept", "unmeasured"),
    ],
)
def test_mutation_thresholds(killed, tried, verdict, status):
    result = judged(mutants(killed, tried))
    assert result.verdict == verdict
    assert result.layers["regression"].falsifiers["mutation"].status == status


def test_two_survivors_never_fail():
    case = a_case(policy={"mutation": {"failBelow": 1}})
    assert judged(mutants(18, 20), case=case).verdict == "accept"
    assert judged(mutants(17, 20), case=case).verdict == "reject"


def test_mutation_shards_are_summed_and_a_missing_one_proves_no_score():
    result = judged(mutants(1, 5), mutants(1, 5))
    assert (result.verdict, result.mutation.score, result.mutation.tried) == ("reject", 0.2, 10)
    assert judged(mutants(1, 10), said("mutation", error="crashed")).verdict == "error"


def test_files_where_mutation_advises_have_their_own_score():
    case = a_case(policy={"falsifiers": {"mutation": {"paths": {"old": "advise"}}}})
    assert judged(mutants(9, 10), mutants(0, 40, path="old/a.py"), case=case).verdict == "accept"
    assert judged(mutants(1, 10), mutants(90, 90, path="old/a.py"), case=case).verdict == "reject"


@pytest.mark.parametrize(
    ("path", "verdict", "effects"),
    [("new/a.py", "reject", ["reject"]), ("old/a.py", "accept", ["note"]), ("gen/a", "accept", [])],
)
def test_policy_softens_by_path(path, verdict, effects):
    case = a_case(policy={"falsifiers": {"tamper": {"paths": {"old": "advise", "gen": "off"}}}})
    result = judged(objection("tamper", "reject", path=path), case=case)
    assert (result.verdict, [finding.effect for finding in result.findings]) == (verdict, effects)


def test_a_dismissed_finding_stays_in_sight_and_costs_nothing():
    dismissals = {a_finding("property").id: Dismissal(by="ana", reason="on purpose", at=0)}
    result = judged(objection("property"), dismissals=dismissals)
    assert (result.verdict, result.composite) == ("accept", 1)
    assert result.findings[0].evidence["dismissed"] == "by ana: on purpose"


def test_findings_with_one_cause_merge_into_the_strongest():
    result = judged(
        objection("differential", "note", cause="crash", steered_by=("a",)),
        objection("property", cause="crash", steered_by=("b",)),
    )
    [finding] = result.findings
    assert (finding.falsifier, finding.effect, finding.steered_by) == (
        "property",
        "review",
        ("b", "a"),
    )
    assert finding.evidence["also_found_by"] == ["differential"]


def test_a_failure_is_an_error_unless_a_reject_stands_or_the_member_was_extra():
    failed = said("property", error="no probe")
    assert (judged(failed).verdict, judged(failed).layers["behavior"].score) == ("error", 0)
    assert judged(failed, objection("audit")).verdict == "error"
    assert judged(failed, objection("tamper", "reject")).verdict == "reject"
    extra = judged(said("property", CLEAN), said("property", error="no probe", required=False))
    assert extra.verdict == "accept"
    assert extra.layers["behavior"].falsifiers["property"].listed == {
        "failed members": ("no probe",)
    }


def test_waived_intent_is_unmeasured():
    waived = Outcome(unmeasured=(Unmeasured(subject="intent", reason="a refactor"),))
    result = judged(said("intent", waived))
    assert result.verdict == "accept"
    assert (result.layers["intent"].status, result.layers["intent"].summary) == (
        "unmeasured",
        "a refactor",
    )


@pytest.mark.parametrize(
    "case",
    [
        a_case(a_file(".swarm/gates.yaml")),
        a_case(a_file(".Swarm/gates.yaml")),
        a_case(a_file("elsewhere.yml", old_path=".github/workflows/ci.yml")),
        a_case(a_file("Jenkinsfile")),
        a_case(a_file("rules/ours.yaml"), policy={"rules": ["rules/"]}),
        a_case(a_file("deploy/prod.tf"), policy={"protected": ["deploy"]}),
        a_case(a_file("calc.py"), a_file("cart.py"), scope=["calc.py"]),
    ],
)
def test_a_guarded_edit_needs_review(case):
    assert judged(case=case).verdict == "review"
