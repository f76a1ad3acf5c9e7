import json

import pytest

from swarm_service.workflows.verification.messages import Memory
from tests.support.verification import Play, a_case, a_change, a_finding, a_function, found
from verifiers.survey import Glance
from verifiers.weighing import Dismissal

BROKEN = a_finding("regression", "reject", decisive=True)


def test_scans_never_stand_between_the_suite_and_a_worker():
    play = Play(a_case())
    assert list(play.open) == ["prepare", "patterns"]
    play.end("prepare")
    assert list(play.open) == ["patterns", "suite-python", "base-python", "audit"]


def test_gates_come_first_and_a_small_clean_fix_gets_no_more():
    play = Play(a_case())
    report = play.run()
    assert list(play.asked)[5:] == [
        *("intent", "regression", "mutation", "tamper", "disguise", "examples"),
        *("overfit", "differential", "property"),
    ]
    assert (report.verdict, report.complete, report.sandbox) == ("accept", True, "bubblewrap")
    assert play.finish.result["verdict"] == "accept"
    assert {span.key for span in report.timeline} == set(play.asked)
    assert play.asked["intent"].arguments["surveys"] == ["suite-python", "base-python"]
    assert play.events[0][0] == "planned"
    assert play.events[-1][0] == "verdict"


def test_the_base_run_is_shared_unless_the_cache_is_off():
    def share(**options):
        return Play(a_case(**options)).reach_members().asked["base-python"].share

    assert share() == share(goal="another") != share(test_args=["-k", "x"])
    assert share(no_cache=True) is None


def test_scans_alone_run_no_code_and_authorize_nothing():
    play = Play(a_case(only=["audit", "patterns"]))
    assert list(play.open) == ["patterns", "audit"]
    report = play.run()
    assert (report.verdict, report.complete) == ("accept", False)
    assert report.layers["regression"].status == "unmeasured"


@pytest.mark.parametrize(("only", "message"), [("fuzz", "Unknown"), ("commands", "no commands")])
def test_only_must_name_something_that_can_run(only, message):
    problem = Play(a_case(only=[only])).finish.problem
    assert problem.kind == "bad_input"
    assert message in problem.message


def test_policy_and_options_choose_the_types():
    policy = {"commands": {"lint": {"run": "ruff"}}, "falsifiers": {"mutation": "off"}}
    play = Play(a_case(policy=policy, reviewer="claude:opus")).reach_members()
    assert "commands" in play.open
    assert "mutation" not in play.open
    assert play.open["reviewer"].queue == "agents"


def test_a_decisive_finding_cancels_the_rest():
    play = Play(a_case())
    report = play.run({"regression": found(BROKEN)})
    assert "property" in play.cancelled
    assert (report.verdict, report.complete) == ("reject", False)
    assert report.layers["behavior"].status == "unmeasured"
    assert play.finish.result["stopping"][0]["id"] == BROKEN.id


@pytest.mark.parametrize(
    ("case", "memory"),
    [
        (a_case(all_findings=True), None),
        (a_case(policy={"falsifiers": {"regression": "advise"}}), None),
        (a_case(), Memory(dismissals={BROKEN.id: Dismissal(by="ana", reason="wrong", at=0)})),
    ],
)
def test_nothing_is_cancelled_if_it_does_not_block_or_all_findings_are_wanted(case, memory):
    play = Play(case, memory=memory)
    assert play.run({"regression": found(BROKEN)}).complete
    assert not play.cancelled


@pytest.mark.parametrize("key", ["prepare", "suite-python", "base-python"])
def test_a_suite_that_cannot_run_is_an_error_and_the_scans_still_report(key):
    play = Play(a_case())
    if key != "prepare":
        play.end("prepare")
    play.fail(key, "no database")
    report = play.run()
    assert (report.verdict, report.reason, report.complete) == ("error", "no database", False)
    assert report.layers["regression"].status == "error"
    assert report.layers["quality"].falsifiers["audit"].status == "pass"


def test_a_failed_check_is_an_error_unless_it_only_advises():
    for policy, verdict in ({}, "error"), ({"falsifiers": {"mutation": "advise"}}, "accept"):
        play = Play(a_case(policy=policy)).reach_members()
        play.fail("mutation", kind="fault")
        assert play.run().verdict == verdict


def test_bad_input_ends_the_job_without_a_report():
    play = Play(a_case()).reach_members()
    play.fail("intent", "No test is called x", kind="bad_input")
    assert (play.finish.problem.message, play.report) == ("No test is called x", None)


def test_large_work_is_split():
    change = a_change(*(a_function(f"f{n}", lines=10) for n in range(18)))
    play = Play(a_case(), change, Memory(suite_seconds={"python": 100})).reach_members()
    assert [key for key in play.asked if key.startswith("suite")] == [
        f"suite-python-{n}" for n in (1, 2, 3)
    ]
    members = play.members(guaranteed=True)
    assert [m.shard for m in members if m.falsifier == "mutation"] == [0, 1, 2]
    targets = [m.targets for m in members if m.falsifier == "property"]
    assert len(targets) == 3
    assert sorted(sum(targets, ())) == sorted(function.key for function in change.functions)


@pytest.mark.parametrize(
    ("memory", "options", "shards"),
    [
        (Memory(slots=20), {}, 5),
        (Memory(slots=2), {}, 2),
        (Memory(slots=20, suite_seconds={"python": 4}), {}, 1),
        (Memory(slots=20), {"test_args": ["tests/unit"]}, 1),
    ],
)
def test_a_suite_that_was_never_timed_is_split_by_its_files(memory, options, shards):
    change = a_change().model_copy(update={"test_modules": {"python": 300}})
    play = Play(a_case(**options), change, memory).reach_members()
    assert sum(key.startswith("suite") for key in play.asked) == shards


def test_policy_by_path_aims_members():
    paths = {"paths": {"old": "advise", "gen": "off"}}
    change = a_change(*(a_function(path=f"{folder}/a.py") for folder in ("new", "old", "gen")))
    case = a_case(policy={"falsifiers": {"mutation": paths, "property": paths}})
    members = Play(case, change).reach_members().state.members
    assert members["mutation-1"].member.targets == ("new/a.py::clamp",)
    assert (members["mutation-2"].member.targets, members["mutation-2"].path) == (
        ("old/a.py::clamp",),
        "old/a.py",
    )
    assert members["property"].member.targets == ("new/a.py::clamp", "old/a.py::clamp")


def test_deferred_tests_make_the_report_incomplete():
    report = Play(a_case(), glance=Glance(tests=9, seconds=1, deferred_tests=4)).run()
    assert not report.complete
    assert "4 slower tests" in report.notices[0]


def test_secrets_reach_neither_events_nor_the_report():
    token = "ghp_" + "a1B2c3D4e5" * 4
    play = Play(a_case(goal=f"Use {token}"))
    play.fail("prepare", f"pip said {token}")
    stored = play.run().model_dump_json() + json.dumps(play.events)
    assert "pip said" in stored
    assert token not in stored
