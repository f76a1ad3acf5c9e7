import pytest

from swarm_service.plans.status import describe
from swarm_service.workflows import protocol as p
from swarm_service.workflows.plan import WORKFLOW
from tests.support.plans import FEATURE, JOB, Simulation, commit, item, work, xbrief
from verifiers.errors import BadInput


def running(foreman="none", **settings):
    """A plan whose items a and b have agents, while c waits for a."""
    plan = Simulation(xbrief([item(name) for name in "abc"], ["ac"]), foreman, **settings)
    plan.gate("dispatch")
    plan.settle()
    return plan


def finish(plan, name, label=1, status="finished"):
    plan.end_agent(*plan.keys("agent", name), work(label, f"{name}.py"), status)
    plan.settle()


def stay_quiet(plan, name, done=None, **facts):
    for _ in range(2):
        plan.progress(*plan.keys("agent", name), done, **facts)
        plan.now += 601
    plan.fire("janitor::")


def test_a_wave_says_why_each_other_item_waits():
    items = [item("a", "src/a*.py"), item("b", "src/*b.py"), item("c"), item("d"), item("e")]
    items += [item("f", readiness="needs_refinement"), item("g", status="blocked")]
    items += [item("h", files_scope_confidence="low"), item("i", status="completed")]
    plan = Simulation(xbrief(items, ["ac", "id"]), capacity=2)
    wave = plan.gate("dispatch")
    assert wave["dispatched"] == ["a", "d"]
    gates = {"b": "overlap", "c": "blockers", "e": "capacity", "f": "readiness", "g": "blocked"}
    assert {name: wait["gate"] for name, wait in wave["waiting"].items()} == gates | {
        "h": "overlap"
    }
    assert "src/*b.py overlaps src/a*.py" in wave["waiting"]["b"]["detail"]
    plan.gate("freeze", reason="lunch")
    again = plan.gate("dispatch")
    assert (again["dispatched"], again["waiting"]["a"]["gate"]) == ([], "duplicate")
    assert again["waiting"]["e"] == {"gate": "hold", "detail": "the plan is on hold: lunch"}


def test_without_auto_advance_only_a_person_sends_the_next_wave():
    document = xbrief([item("a"), item("b")], ["ab"], metadata={"autoAdvance": False})
    plan = Simulation(document, "builtin")
    plan.settle()
    finish(plan, "a")
    plan.end_merge(*plan.keys("merge"), "merged")
    assert plan.gate("dispatch")["waiting"]["b"]["gate"] == "acknowledge"
    with pytest.raises(BadInput, match="Only a person"):
        plan.gate("dispatch", acknowledge=True, from_foreman=True)
    assert plan.gate("dispatch", acknowledge=True)["dispatched"] == ["b"]
    plan.settle()
    assert plan.child("agent", "b")[1]["base"] == plan.branches[FEATURE] != commit("start")


def test_a_marked_slot_is_merged_only_after_its_last_snapshot():
    plan = running()
    plan.gate("done", slot="a")
    with pytest.raises(BadInput, match="only a finished one"):
        plan.gate("merge", slot="a")
    plan.fire("grace::a")
    assert plan.stopped == {p.child_id(JOB, *plan.keys("agent", "a"))}
    plan.end_agent(*plan.keys("agent", "a"), work(1, "a.py", "b.py"), "timed_out")
    plan.gate("merge", slot="a")
    _, request = plan.child("merge", "a")
    assert (request["head"], request["options"]["scope"]) == (commit(1), ["a.py"])
    assert request["message"].endswith("\nItem: a")
    slot = plan.state.slots["a"]
    assert (slot.attempt.completion, slot.outside) == ("marker", ("b.py",))


@pytest.mark.parametrize(("committed", "phase"), [(True, "finished"), (False, "stalled")])
def test_a_quiet_slot_is_nudged_and_then_judged_by_git(committed, phase):
    plan = running()
    stay_quiet(plan, "a", work(1), committed=committed)
    plan.end_agent(*plan.keys("agent", "a"), work(1), "timed_out")
    _, request = plan.child("agent", "a")
    assert (request["start"], "went quiet" in request["prompt"]) == (commit(1), True)
    stay_quiet(plan, "a", work(1))
    if committed:
        plan.end_agent(*plan.keys("agent", "a"), work(1), "timed_out")
    assert plan.phase("a") == phase
    assert plan.state.slots["a"].attempt.completion == ("inferred" if committed else "")
    assert plan.events[-1] == (phase, "a")


def test_waiting_is_not_stalling():
    plan = running()
    stay_quiet(plan, "a", status="paused")
    plan.progress(*plan.keys("agent", "a"))
    plan.now += 10_000
    plan.fire("janitor::")
    assert (plan.phase("a"), plan.phase("b"), plan.stopped) == ("running", "running", set())


def test_the_fourth_try_for_one_failure_needs_an_operator():
    plan = running()

    def crash(label, status="failed"):
        plan.gate("dispatch")
        plan.settle()
        finish(plan, "a", label, status)

    for label in range(3):
        crash(label)
        assert plan.gate("recover", slot="a", action="retry")["tries"] == label + 1
        plan.settle()
    plan.gate("reset")
    plan.gate("resume")
    crash(3, "timed_out")
    assert plan.gate("recover", slot="a", action="retry")["failure"] == "timeout"
    plan.settle()
    crash(4)
    with pytest.raises(BadInput, match=r"3 times for the failure `crashed`.*--operator"):
        plan.gate("recover", slot="a", action="retry")
    with pytest.raises(BadInput, match="Only an operator"):
        plan.gate("recover", slot="a", action="retry", operator=True, from_foreman=True)
    plan.gate("recover", slot="a", action="retry", operator=True)
    plan.settle()
    archived = [plan.branches[name] for name in plan.state.slots["a"].archived]
    assert archived == [commit(label) for label in range(5)]


def test_drop_needs_an_operator_and_frees_what_follows():
    plan = running()
    finish(plan, "a", status="failed")
    plan.gate("recover", slot="a", action="handoff")
    assert plan.gate("dispatch")["waiting"]["a"]["gate"] == "blocked"
    with pytest.raises(BadInput, match="--operator"):
        plan.gate("recover", slot="a", action="drop")
    plan.gate("recover", slot="a", action="drop", operator=True)
    plan.settle()
    assert plan.gate("dispatch")["dispatched"] == ["c"]


def test_reclaim_has_the_foreman_carry_on_from_the_work():
    plan = running("codex")
    finish(plan, "a", status="failed")
    plan.gate("recover", slot="a", action="reclaim", from_foreman=True)
    plan.settle()
    _, request = plan.child("agent", "a")
    assert (request["agent"], request["role"], request["start"]) == (
        "codex",
        "coordinator",
        commit(1),
    )


def test_stop_holds_first_and_resume_carries_on():
    plan = running("builtin")
    plan.gate("stop", reason="night")
    assert (plan.state.hold.reason, plan.state.hold.by, len(plan.stopped)) == ("night", "ada", 2)
    finish(plan, "a", status="timed_out")
    assert (plan.phase("a"), plan.branches["swarm/slots/shop/a.1"]) == ("parked", commit(1))
    plan.gate("resume")
    plan.settle()
    assert plan.child("agent", "a")[1]["start"] == commit(1)


def test_a_reset_whose_push_fails_deletes_nothing():
    plan = running()
    finish(plan, "a")
    plan.gate("reset")
    plan.fail("chore::a")
    assert (plan.phase("a"), plan.branches["swarm/slots/shop/a.1"]) == ("failed", commit(1))
    assert plan.state.hold


def test_a_failed_integration_check_holds_the_plan_until_it_passes():
    plan = running("builtin")
    finish(plan, "a")
    plan.end_merge(*plan.keys("merge"), "merged")
    plan.succeed("integrate::")
    plan.answer("checks::", results=[{"command": "make", "exit_code": 2}])
    status = describe(plan.state, None, 0)
    assert (status.state, status.alerts) == (
        "held",
        ["An integration check failed: `make` exits 2."],
    )
    plan.gate("resume")
    plan.settle()
    assert plan.state.integration.status == "passed"


def test_an_agent_that_cannot_start_holds_the_plan():
    plan = running("builtin")
    plan.fail(*plan.keys("agent", "a"), "bad_input")
    assert (plan.phase("a"), plan.state.hold.reason) == ("failed", "a could not start. It broke.")


def test_a_foreman_is_woken_by_a_stopped_slot_but_not_for_ever():
    plan = running("codex")
    plan.end_agent(*plan.keys("foreman"))
    assert not plan.keys("foreman")
    finish(plan, "a", status="failed")
    for _ in range(3):
        plan.end_agent(*plan.keys("foreman"))
    assert not plan.keys("foreman")
    assert "moved nothing on" in plan.state.hold.reason


def test_the_audit_heads_the_status_and_delays_nothing():
    plan = running("builtin")
    plan.end_agent(*plan.keys("agent", "a"), work(1))
    plan.end_agent(*plan.keys("agent", "b"), work(2))
    assert len(plan.keys("merge")) == len(plan.keys("audit")) == 2
    plan.answer("audit::a", status="findings", high=1, findings=["a.py:1: A key."])
    plan.fail("audit::b")
    assert describe(plan.state, None, 0).alerts == [
        "The audit of shop/a has a high finding: a.py:1: A key.",
        "The audit of shop/b could not run: It broke.",
    ]


def test_repeated_markers_share_one_scan_and_no_change_gets_none():
    plan = running()
    plan.progress(*plan.keys("agent", "a"), work(1))
    for name in "aaab":
        plan.gate("done", slot=name)
    plan.fire("fold-audit::a")
    finish(plan, "a")
    plan.end_agent(*plan.keys("agent", "b"))
    a, b = (plan.state.slots[name] for name in "ab")
    assert (a.attempt.audit.scans, a.attempt.audit.result.status) == (1, "clean")
    assert (b.attempt.audit.scans, b.attempt.audit.result, b.failure) == (0, None, "empty")


def test_claims_and_slots_keep_each_other_out():
    plan = Simulation(xbrief([item(name) for name in "abc"]))
    plan.gate("claim", claim={"id": "c1", "owner": "grace", "files": ["b*"]})
    plan.gate("claim", claim={"id": "shop/c", "owner": "alan", "plan": "shop", "item": "c"})
    waiting = plan.gate("dispatch")["waiting"]
    assert ("grace" in waiting["b"]["detail"], "alan" in waiting["c"]["detail"]) == (True, True)
    with pytest.raises(BadInput, match=r"held by claude \(shop/a\)"):
        plan.gate("claim", claim={"id": "c2", "owner": "grace", "files": ["a.py"]})


def test_a_foreman_cannot_take_back_what_waits_for_a_person():
    plan = running("codex")
    finish(plan, "a", status="failed")
    plan.gate("recover", slot="a", action="handoff")
    with pytest.raises(BadInput, match="waits for a person"):
        plan.gate("done", slot="a", from_foreman=True)
    assert plan.gate("done", slot="a")["state"] == "finished"


def test_a_foreman_cannot_reclaim_its_way_past_the_acknowledgement():
    document = xbrief([item("a"), item("b")], metadata={"autoAdvance": False})
    plan = Simulation(document, "codex", capacity=1)
    plan.gate("dispatch", from_foreman=True)
    with pytest.raises(BadInput, match="--ack"):
        plan.gate("recover", slot="b", action="reclaim", from_foreman=True)


def test_a_persons_commit_outlives_the_agent_that_carries_on_from_it():
    plan = running("codex")
    finish(plan, "a", status="failed")
    plan.gate("done", slot="a", work=p.as_json(work("by hand")), base=commit("start"))
    plan.gate("recover", slot="a", action="reclaim")
    plan.settle()
    assert plan.child("agent", "a")[1]["start"] == commit("by hand")
    finish(plan, "a", 2)
    assert {commit("by hand"), commit(2)} <= set(plan.branches.values())


def test_a_plan_whose_items_are_all_in_is_still_checked():
    request = running().request
    items = tuple(each.model_copy(update={"status": "completed"}) for each in request.plan.items)
    request = request.model_copy(update={"plan": request.plan.model_copy(update={"items": items})})
    _, actions = WORKFLOW.step(WORKFLOW.initial(JOB, request), p.Started(at=0))
    assert not any(isinstance(action, p.Finish) for action in actions)
