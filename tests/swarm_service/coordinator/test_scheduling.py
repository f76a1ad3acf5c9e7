"""Which task goes next, and to whom."""

import pytest

from swarm_service.store import workers
from tests.support.engine import Rig
from tests.support.scripted import script, task


@pytest.fixture
def rig(redis):
    return Rig(redis, unmatched_seconds=60)


def test_one_verification_overtakes_a_batch(rig):
    rig.join()
    for number in range(30):
        rig.submit(script(task(f"batch {number}"), task(f"batch {number} too")), priority="low")
    rig.submit(script(task("single"), single=[task("single again")]))
    assert rig.work()[:4] == ["batch 0", "single", "single again", "batch 0 too"]


@pytest.mark.parametrize(
    ("priority", "first", "then"), [("low", "a1 b1", "a2"), ("normal", "a1 a2", "a3")]
)
def test_a_batch_gives_each_slot_a_job_of_its_own(rig, priority, first, then):
    for name in "abc":
        rig.submit(script(*(task(f"{name}{n}") for n in (1, 2, 3))), priority=priority)
    rig.join(verify=2)
    assert [each.waits[0][1] for each in rig.sent] == first.split()
    rig.finish(rig.take())
    assert rig.sent[-1].waits[0][1] == then
    assert len(rig.work()) == 8


def test_the_last_job_of_a_batch_takes_every_slot(rig):
    rig.join(verify=3)
    rig.submit(script(*map(task, "abc")), priority="low")
    assert len(rig.sent) == 3


def test_asking_for_a_waiting_line_of_a_batch_brings_it_forward(rig):
    rig.join()
    for number in range(10):
        rig.submit(script(task(str(number))), priority="low", key=str(number))
    rig.submit(script(task("9")), key="9")
    assert rig.work() == list("0912345678")


def test_repositories_take_turns(rig):
    rig.join()
    for name, count in (("greedy", 20), ("modest", 2), ("small", 2)):
        for _ in range(count):
            rig.submit(script(task(name)), repository=name)
    assert rig.work()[:7] == [*["greedy", "modest", "small"] * 2, "greedy"]


def test_the_repository_with_least_running_gets_the_free_slot(rig):
    rig.join(verify=3)
    for name in ("slow",) * 6 + ("quick",) * 6:
        rig.submit(script(task(name)), repository=name)
    rig.finish(rig.take())
    del rig.sent[:2]
    assert rig.work()[:6] == ["quick"] * 6


def test_a_worker_gets_no_more_than_its_slots_and_jobs_wait_unstarted(rig):
    rig.join(verify=2)
    jobs = [rig.submit(script(task("a"))) for _ in range(10)]
    rig.restart()
    rig.settle()
    assert len({each.token for each in rig.sent}) == 2
    assert [rig.status(job) for job in jobs].count("waiting") == 8


def test_agents_do_not_take_the_slots_of_verification(rig):
    rig.join(verify=1, agents=1)
    rig.submit(script(*(task(f"agent {n}", queue="agents") for n in range(3)), task("check")))
    assert sorted(each.waits[0][1] for each in rig.sent) == ["agent 0", "check"]


def test_with_many_repositories_jobs_end_one_after_another(rig):
    jobs = [rig.submit(script(task("a"), a=[task("b")]), repository=str(n)) for n in range(30)]
    rig.join()
    for _ in range(20):
        rig.finish(rig.take())
    statuses = [rig.status(job) for job in jobs]
    assert statuses.count("running") <= 4
    assert statuses[:8] == ["done"] * 8


def test_a_cancelled_job_leaves_the_line(rig):
    rig.join()
    jobs = [rig.submit(script(task(name)), repository=name) for name in "abc"]
    rig.cancel(jobs[1])
    assert rig.work() == ["a", "c"]


def test_a_task_goes_only_to_a_worker_that_offers_what_it_needs(rig):
    rig.join("plain", verify=4)
    rig.join("node", offers=("language:javascript",))
    rig.submit(script(*(task(key, needs=["language:javascript"]) for key in "ab"), task("c")))
    assert [(each.waits[0][1], each.worker) for each in rig.sent] == [("a", "node"), ("c", "plain")]


def test_a_job_that_no_worker_can_take_says_so_and_fails_in_the_end(rig):
    rig.join()
    job = rig.submit(script(task("a", needs=["agent:claude"])))
    rig.settle(1)
    assert rig.jobs.get(job).note == "no worker offers agent:claude"
    rig.settle(61)
    problem = rig.jobs.get(job).result["a"]["problem"]
    assert problem == {"kind": "cannot_verify", "message": "no worker offers agent:claude"}


def test_jobs_that_no_worker_can_take_hold_up_the_rest_only_once(rig):
    rig.join()
    for _ in range(10):
        rig.submit(script(task("a", needs=["language:javascript"])))
    job = rig.submit(script(task("b")))
    for seconds in (1, 61, 1, 1):
        rig.settle(seconds)
    rig.work()
    assert rig.status(job) == "done"


def test_without_any_worker_a_job_waits_for_the_first(rig):
    job = [rig.submit(script(task("a"))) for _ in range(10)][-1]
    for _ in range(3):
        rig.settle(1000)
    assert rig.jobs.get(job).note == "no worker is connected"
    rig.join()
    rig.work()
    assert (rig.status(job), rig.jobs.get(job).note) == ("done", "")


def test_a_worker_of_another_version_gets_nothing_and_is_named(rig):
    rig.join("old", version="0.0.1")
    job = rig.submit(script(task("a")))
    rig.settle(1)
    assert not rig.sent
    assert "the worker old takes no task: it runs Swarm 0.0.1" in rig.jobs.get(job).note


def test_a_draining_worker_finishes_its_task_and_gets_no_other(rig):
    rig.join()
    job = rig.submit(script(task("a"), task("b")))
    running = rig.take()
    rig.join(draining=True)
    assert rig.finish(running)
    assert not rig.sent
    workers.leave(rig.redis, "worker")
    rig.join("next")
    assert (rig.work(), rig.status(job)) == (["b"], "done")
