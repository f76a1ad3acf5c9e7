from collections import Counter
from random import Random

import pytest

from swarm_service.workflows.verification import bandit
from swarm_service.workflows.verification.lessons import lessons
from swarm_service.workflows.verification.messages import AgentRecord, Memory
from swarm_service.workflows.verification.risk import unreached_lines
from swarm_service.workflows.verification.waves import allowance
from tests.support.verification import (
    CLEAN,
    HOPEFUL,
    Play,
    a_case,
    a_change,
    a_file,
    a_finding,
    a_function,
    found,
)
from verifiers.findings import MutantTally
from verifiers.survey import Glance
from verifiers.weighing import Dismissal


def risky(memory=None, **options):
    case = a_case(a_file("auth/login.py", 200), a_file("tests/test_login.py"), **options)
    change = a_change(*(a_function(name, "auth/login.py", 20) for name in ("check", "enter")))
    glance = Glance(tests=3, seconds=1, unreached_lines={"auth/login.py::enter": range(9)})
    return Play(case, change, memory, glance)


def extra_seconds(play):
    return sum(member.seconds for member in play.members(guaranteed=False))


def test_a_small_tested_fix_gets_only_the_guaranteed_share():
    play = Play(a_case(a_file("calc.py"), a_file("package-lock.json", 9000)))
    assert play.run(otherwise=HOPEFUL).risk.score < 0.1
    assert not play.members(guaranteed=False)


def test_a_risky_patch_fans_out_within_its_allowance_and_says_why():
    play = risky()
    report = play.run(otherwise=HOPEFUL)
    reasons = " / ".join(report.risk.reasons)
    for expected in ("201 lines", "sensitive", "existing tests", "no test reaches 9"):
        assert expected in reasons
    extras = play.members(guaranteed=False)
    assert len(extras) > 8
    assert extras[0].targets == ("auth/login.py::enter",)
    assert len({member.seed for member in extras}) == len(extras)
    assert 30 < extra_seconds(play) <= allowance(play.state.case, report.risk.score) + 0.1


def test_a_wave_has_a_member_for_every_slot():
    def first_wave(slots):
        play = risky(Memory(slots=slots), all_findings=True)
        play.run({"audit": found(a_finding("audit"))}, otherwise=HOPEFUL)
        return [run.member.seconds for run in play.state.members.values() if run.wave == 1]

    few, many = first_wave(2), first_wave(12)
    assert len(few) < len(many) == 12
    assert sum(many) == pytest.approx(sum(few), abs=0.2)


def test_weak_tests_count_by_their_share_and_a_refactor_is_searched_further():
    def risk(killed, **options):
        play = Play(a_case(**options))
        tally = MutantTally(tried=3, killed=killed, equivalent=1)
        return play.run({"mutation": found(mutants=tally)}, HOPEFUL).risk, extra_seconds(play)

    (strong, none), (weak, _), (tidied, some) = risk(3), risk(0), risk(3, kind="refactor")
    assert weak.reasons[0] == "4 of 4 mutants survived"
    assert weak.score > 0.3 > strong.score
    assert "refactor" in tidied.reasons[0]
    assert some > none == 0


def test_the_budget_and_policy_bound_the_search():
    capped = risky(budget=5)
    capped.run(otherwise=HOPEFUL)
    assert 4 <= extra_seconds(capped) <= 5.01
    raised = Play(a_case(policy={"budget": {"minSeconds": 12}}))
    raised.run(otherwise=HOPEFUL)
    assert 11 <= extra_seconds(raised) <= 12.1


def test_an_exhausted_member_gets_no_more_time():
    play = risky()
    play.run({"property": HOPEFUL})
    extras = play.members(guaranteed=False)
    assert {member.falsifier for member in extras} == {"property"}
    waves_by_target = {
        (run.member.targets, key.split("-")[1])
        for key, run in play.state.members.items()
        if not run.member.guaranteed
    }
    assert len(waves_by_target) == len({member.targets for member in extras})


def test_a_finding_raises_the_risk_and_calls_a_wave():
    def play_with(outcome):
        play = Play(a_case())
        return play, play.run({"audit": outcome}, otherwise=HOPEFUL)

    (quiet, before), (alarmed, after) = play_with(CLEAN), play_with(found(a_finding("audit")))
    assert after.risk.score > before.risk.score
    assert extra_seconds(alarmed) > extra_seconds(quiet) == 0


def test_a_patch_that_a_search_has_stopped_gets_waves_only_while_they_find_more():
    def waves(outcomes, **options):
        play = risky(**options)
        play.run(outcomes, otherwise=HOPEFUL)
        return play.state.waves

    first = {"differential": found(a_finding("differential")), "overfit": CLEAN}
    second = {"property-wave1-1": found(a_finding("property"), exhausted=False)}
    assert (waves(first), waves(first | second), waves(first, all_findings=True)) == (1, 2, 3)


@pytest.mark.parametrize(
    ("settings", "is_enough"),
    [
        ({}, True),
        ({"all_findings": True}, False),
        ({"policy": {"falsifiers": {"property": "advise"}}}, False),
        ({"policy": {"falsifiers": {"examples": "advise"}}}, False),
        ({"memory": Memory(dismissals={"1": Dismissal(by="ana", reason="wrong", at=0)})}, False),
    ],
)
def test_members_end_at_a_fault_only_if_it_will_stop_the_patch(settings, is_enough):
    play = risky(**settings)
    play.run(otherwise=HOPEFUL)
    assert {member.ends_at_a_fault for member in play.members(guaranteed=False)} == {is_enough}


def test_an_agent_with_a_bad_record_is_riskier():
    memory = Memory(agent=AgentRecord(verified=20, stopped=15))
    report = Play(a_case(agent="codex"), memory=memory).run()
    assert report.risk.reasons[0] == "15 of codex's last 20 patches were stopped"


def test_an_extra_member_that_fails_is_no_error():
    play = risky()
    while not play.state.waves:
        play.end(next(iter(play.open)), HOPEFUL)
    play.fail(next(iter(play.open)), kind="fault")
    assert play.run().verdict == "accept"


def test_learning_moves_the_extra_members_and_never_the_guaranteed_ones():
    plays = []
    for favourite in ("property", "overfit"):
        learned = {"python/fix/large/alone": {favourite: bandit.Belief(findings=500, seconds=100)}}
        play = risky(Memory(learned=learned))
        play.run(otherwise=HOPEFUL)
        types = Counter(member.falsifier for member in play.members(guaranteed=False))
        assert types.most_common(1)[0][0] == favourite
        plays.append(play)
    assert plays[0].members(guaranteed=True) == plays[1].members(guaranteed=True)


def test_the_bandit_never_drops_a_type():
    beliefs = {
        "good": bandit.Belief(findings=1000, seconds=1000),
        "poor": bandit.Belief(findings=0.1, seconds=1e6),
    }
    random = Random(0)
    picks = Counter(bandit.pick(beliefs, list(beliefs), random) for _ in range(1000))
    assert 20 < picks["poor"] < 100


def test_only_the_first_finder_of_a_confirmed_cause_is_rewarded():
    play = Play(a_case())
    play.run(
        {
            "overfit": found(a_finding("overfit", "note")),
            "differential": found(a_finding("differential", cause="crash")),
            "property": found(a_finding("property", cause="crash")),
        }
    )
    taught = lessons(play.state, play.report.verdict)
    assert list(taught.finders.values()) == ["differential"]
    assert taught.seconds == {"overfit": 0.5, "differential": 0.5, "property": 0.5}


def test_a_member_that_ran_the_finders_input_again_is_not_rewarded():
    play = Play(a_case())
    copied = a_finding("differential", cause="crash", steered_by=("lead",))
    play.run(
        {"differential": found(copied), "property": found(a_finding("property", cause="crash"))}
    )
    assert list(lessons(play.state, play.report.verdict).finders.values()) == ["property"]


def test_only_a_whole_run_times_the_suite():
    def timed(outcomes=None, **options):
        play = Play(a_case(**options))
        verdict = play.run(outcomes).verdict
        return lessons(play.state, verdict)

    failed = {"intent": found(a_finding("intent", "reject", decisive=True))}
    assert timed().suite_seconds == {"python": 0.1}
    assert timed(failed).suite_seconds == timed(test_args=["-k", "x"]).suite_seconds == {}


def test_a_line_is_reached_if_any_shard_reaches_it():
    shards = [Glance(tests=1, seconds=1, unreached_lines={"f": each}) for each in ([1, 2], [2, 3])]
    assert unreached_lines(shards, "f") == 1
