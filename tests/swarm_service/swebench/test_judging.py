"""From verifications' reports to our verdict."""

from swarm_service.swebench.judging import judge
from swarm_service.swebench.records import Cases, Result
from tests.support.verification import Play, a_case, a_finding, found
from verifiers.leads import Lead

LEAD = Lead(kind="counterexample", source="differential", function="a.py::f", summary="", data="1")
SHOWN = {"input": "v0 = f(1)", "lead": LEAD.model_dump(mode="json")}
COUNTEREXAMPLE = a_finding("differential", evidence=SHOWN)


def broken(*tests):
    return a_finding("regression", "reject", evidence={"tests": list(tests)})


def report_of(finding):
    play = Play(a_case())
    if finding == "crash":
        play.reach_members().fail("regression")
        return play.run()
    return play.run({finding.falsifier: found(finding)} if finding else {})


def judged(trees, findings):
    """The judgements and the cases that were asked for. `findings` are by verification."""
    by_system = {
        system: a_case().model_copy(update={"patched": tree, "reference": "gold"})
        for system, tree in trees.items()
    }
    control = a_case().model_copy(update={"patched": "gold"})
    by_system |= {system: control for system, tree in trees.items() if tree == "gold"}
    cases, reports, asked = Cases(by_system=by_system, control=control), {}, {}
    while (ruling := judge(Result(instance_id="x"), cases, reports)).wanted:
        asked |= ruling.wanted
        reports |= {name: report_of(findings.get(name)) for name in ruling.wanted}
    return ruling.result.judgements, asked


def test_systems_with_the_same_patch_share_one_verification():
    judgements, asked = judged({"a": "1", "b": "1"}, {})
    assert [each.verdict for each in judgements.values()] == ["survived"] * 2
    assert list(asked) == ["first/1"]


def test_a_counterexample_is_tried_on_every_other_system():
    findings = {"first/1": COUNTEREXAMPLE, "crossing/2": COUNTEREXAMPLE}
    judgements, asked = judged({"a": "1", "b": "2", "c": "3"}, findings)
    assert [each.verdict for each in judgements.values()] == ["falsified", "falsified", "survived"]
    assert [judgements[name].objections[0].found_on for name in "ab"] == [None, "a"]
    (lead,) = asked["crossing/3"].options.leads
    assert (lead.data, lead.function) == ("1", "")


def test_a_mere_difference_from_gold_is_shown_and_does_not_falsify():
    difference = a_finding("differential", "note", cause="reference differs:f", evidence=SHOWN)
    judgements, asked = judged({"a": "1", "b": "2"}, {"first/1": difference})
    assert (judgements["a"].verdict, judgements["a"].objections[0].kind) == (
        "survived",
        "difference",
    )
    assert list(asked) == ["first/1", "first/2"]


def test_a_key_that_a_made_up_input_lacks_does_not_falsify():
    crash = a_finding("differential", evidence=SHOWN | {"after": "raises KeyError: 'id'"})
    (judgement,) = judged({"a": "1"}, {"first/1": crash})[0].values()
    assert (judgement.verdict, judgement.objections[0].kind) == ("survived", "difference")


def test_only_what_the_gold_patch_passes_is_held_against_a_prediction():
    findings = {"first/1": broken("t::a"), "first/2": broken("t::b"), "control": broken("t::a")}
    judgements, asked = judged({"a": "1", "b": "2"}, findings)
    assert [each.verdict for each in judgements.values()] == ["survived", "falsified"]
    assert asked["control"].options.only == ("regression",)


def test_golds_own_verification_is_the_control_unless_it_was_cut_short():
    trees, findings = {"a": "1", "gold": "gold"}, {"first/1": broken("t::a")}
    judgements, asked = judged(trees, findings)
    assert (judgements["a"].verdict, list(asked)) == ("falsified", ["first/1", "first/gold"])

    findings |= {"first/gold": broken("t::b"), "control": broken("t::a", "t::b")}
    judgements, _ = judged(trees, findings)
    assert [each.verdict for each in judgements.values()] == ["survived", "falsified"]


def test_what_could_not_be_checked_is_neither_falsified_nor_passed():
    findings = {"first/1": broken("t::a"), "first/2": "crash", "control": "crash"}
    judgements, _ = judged({"a": "1", "b": "2", "c": "3"}, findings)
    assert [each.verdict for each in judgements.values()] == ["error", "error", "survived"]
