"""Celery may deliver a task twice, late or never. Each result must count exactly once."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from swarm_service.store import inbox, workers
from swarm_service.store.connection import ARGUMENTS, TASKS
from tests.support.engine import Rig
from tests.support.scripted import child, script, task


@pytest.fixture
def rig(redis):
    rig = Rig(redis)
    rig.join(verify=2)
    return rig


def test_only_the_first_delivery_can_claim(rig):
    rig.submit(script(task("a")))
    assert rig.leases.claim(rig.take().token) is None


def test_a_result_that_comes_after_the_lease_is_dropped(rig):
    job = rig.submit(script(task("a")))
    late = rig.take()
    rig.lapse(late)
    assert not rig.finish(late, "late")
    rig.finish(rig.take(), "second")
    assert rig.jobs.get(job).result["a"]["result"] == {"value": "second"}


def test_a_task_that_kills_its_worker_fails_after_three_tries(rig):
    job = rig.submit(script(task("a")))
    for _ in range(3):
        running = rig.take()
        rig.restart()
        rig.lapse(running)
    assert not rig.sent
    assert "died or lost touch, 3 times" in rig.jobs.get(job).result["a"]["problem"]["message"]


def test_a_task_that_kills_its_machine_takes_no_neighbour_down_for_good(rig):
    poison, innocent = rig.submit(script(task("poison"))), rig.submit(script(task("innocent")))
    while rig.sent:
        running = [rig.take() for _ in list(rig.sent)]
        if any(each.waits[0][1] == "poison" for each in running):
            rig.lapse(*running)
        else:
            rig.finish(*running)
    assert rig.jobs.get(poison).result["poison"]["type"] == "task_failed"
    assert rig.jobs.get(innocent).result["innocent"]["type"] == "task_done"


def test_a_task_that_nobody_claimed_is_sent_again_for_free(rig):
    job = rig.submit(script(task("a")))
    for _ in range(5):
        rig.lapse(rig.sent.pop())
    rig.work()
    assert rig.jobs.get(job).result["a"]["type"] == "task_done"


@pytest.mark.parametrize(("kind", "tries"), [("fault", 3), ("cannot_verify", 1), ("bad_input", 1)])
def test_only_a_fault_is_worth_another_try(rig, kind, tries):
    job = rig.submit(script(task("a")))
    for _ in range(tries):
        rig.finish(rig.take(), problem=kind)
        rig.settle(10)
    assert rig.jobs.get(job).result["a"]["problem"]["kind"] == kind


def test_a_retry_waits_for_another_worker_and_holds_nothing_up(rig):
    rig.submit(script(task("unlucky")))
    failing = rig.take()
    rig.join("other", offers=("more",))
    rig.submit(script(task("long", needs=["more"])))
    long = rig.take()
    rig.finish(failing, problem="fault")
    rig.settle(10)
    rig.submit(script(task("later")))
    assert rig.work() == ["later"]
    rig.finish(long)
    assert [(each.id, each.worker) for each in rig.sent] == [(failing.id, "other")]


def test_what_was_committed_but_never_sent_goes_out_after_a_restart(rig):
    inbox.send(rig.redis, rig.order(script(task("a"))))
    rig.turn()
    rig.restart()
    rig.settle()
    assert rig.work() == ["a"]


def test_what_a_departed_worker_had_not_claimed_goes_to_another_at_once(rig):
    rig.submit(script(task("claimed"), task("offered")))
    claimed, offered = rig.take(), rig.sent.pop()
    rig.join("other")
    workers.leave(rig.redis, "worker")
    rig.settle()
    rig.settle(1)
    assert [(each.id, each.worker) for each in rig.sent] == [(offered.id, "other")]
    assert rig.finish(claimed)


MISHAPS = ("none", "twice", "lost", "restart", "crash before sending", "die")


@settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(mishaps=st.lists(st.sampled_from(MISHAPS), max_size=25))
def test_every_event_counts_once_whatever_goes_wrong(redis, mishaps):
    redis.flushall()
    rig = Rig(redis)
    rig.join(verify=2)
    plan = script(task("a"), task("b", share="b"), a=[child("c", script(task("d"), task("e")))])
    jobs = [rig.submit(plan, repository=name) for name in "xyx"]
    while rig.sent:
        mishap, sent = mishaps.pop() if mishaps else "none", rig.sent.pop(0)
        if mishap == "twice":
            rig.sent.append(sent)
        if mishap == "lost":
            rig.lapse(sent)
        elif rig.leases.claim(sent.token) is None:
            continue
        elif mishap == "die" and sent.failures < 2:
            rig.lapse(sent)
        else:
            assert rig.leases.release(inbox.Outcome(token=sent.token))
        if mishap == "crash before sending":
            rig.turn()
        if mishap in ("restart", "crash before sending"):
            rig.restart()
        rig.settle()
    for job in map(rig.jobs.get, jobs):
        assert (job.result["events"], job.result["c"]["result"]["events"]) == (4, 3)
        assert {job.result[key]["type"] for key in "ab"} == {"task_done"}
        assert [event.name for event in rig.jobs.events(job.id)].count("ended") == 1
    assert not redis.exists(TASKS, ARGUMENTS)
