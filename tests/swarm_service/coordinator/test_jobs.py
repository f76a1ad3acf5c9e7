"""What the loop does with a workflow's actions and a caller's commands."""

import pytest

from swarm_service.store import inbox
from swarm_service.store.connection import ARGUMENTS, INBOX, TASKS, TIMERS
from swarm_service.workflows.protocol import child_id
from tests.support.engine import Rig
from tests.support.scripted import child, effect, script, task


@pytest.fixture
def rig(redis):
    rig = Rig(redis)
    rig.join(verify=4)
    return rig


def timer(key, seconds):
    return "SetTimer", {"key": key, "seconds": seconds}


def test_each_result_reaches_its_job_and_starts_the_next_step(rig):
    job = rig.submit(script(task("first"), first=[task("second")]))
    rig.finish(rig.take(), 1)
    assert rig.status(job) == "running"
    rig.finish(rig.take(), 2)
    result = rig.jobs.get(job).result
    assert [result[key]["result"]["value"] for key in ("first", "second")] == [1, 2]
    assert result["second"]["worker"] == "worker"
    assert [event.name for event in rig.jobs.events(job)] == ["started", "ended"]
    assert not rig.redis.exists(TASKS, ARGUMENTS)


def test_a_command_that_arrives_twice_acts_once(rig):
    order = rig.order(script(stays=True, poke=[("Reply", {"data": {"said": "ouch"}})]))
    job = rig.ask(order).job
    assert rig.ask(order).job == job
    answers = [rig.signal(job, "poke", nonce="same") for _ in range(2)]
    assert [answer.data for answer in answers] == [{"said": "ouch"}] * 2
    rig.signal(job, "finish")
    assert rig.jobs.get(job).result["events"] == 3
    assert len(rig.jobs.list()) == 1


def test_the_same_work_is_the_same_job_while_it_runs_and_after(rig):
    first = rig.submit(script(task("a")), key="work")
    assert rig.ask(rig.order(script(task("a")), key="work")).reused
    assert rig.work() == ["a"]
    assert rig.submit(script(task("a")), key="work") == first
    assert rig.submit(script(task("a")), key="work", repository="other") != first


@pytest.mark.parametrize(
    "ending",
    [
        ("Finish", {"result": {"verdict": "error"}}),
        ("Finish", {"problem": {"kind": "fault", "message": "no"}}),
    ],
)
def test_an_error_is_never_the_answer_to_a_later_caller(rig, ending):
    assert rig.submit(script(ending), key="work") != rig.submit(script(ending), key="work")


def test_a_new_push_cancels_the_one_before_and_stops_its_task(rig):
    old = rig.submit(script(task("old")), series="pull/1", key="old")
    running = rig.take()
    other = rig.submit(script(stays=True), series="pull/2")
    elsewhere = rig.submit(script(stays=True), series="pull/1", repository="other")
    new = rig.submit(script(task("new")), series="pull/1", key="new")
    assert (rig.status(old), rig.jobs.get(old).note) == ("cancelled", f"superseded by job {new}")
    assert not rig.leases.renew(running.token)
    assert [rig.status(job) for job in (other, elsewhere, new)] == ["running"] * 3


def test_a_push_that_is_sent_again_does_not_cancel_itself(rig):
    job = rig.submit(script(stays=True), series="pull/1", key="same")
    assert rig.submit(script(stays=True), series="pull/1", key="same") == job
    assert rig.status(job) == "running"


def test_a_full_queue_refuses_new_work_only(redis):
    rig = Rig(redis, max_jobs=1)
    job = rig.submit(script(stays=True), key="work")
    assert rig.ask(rig.order(script())).refusal == "full"
    assert rig.submit(script(stays=True), key="work") == job


def test_cancelling_ends_children_tasks_and_timers(rig):
    job = rig.submit(script(child("c", script(task("deep"))), timer("t", 50)))
    running = rig.take()
    rig.cancel(job)
    assert [rig.status(each) for each in (job, child_id(job, "c"))] == ["cancelled"] * 2
    assert not rig.finish(running)
    assert not rig.redis.exists(TASKS, TIMERS)
    assert rig.signal(job, "poke").refusal == "ended"


def test_a_child_reports_to_its_parent_across_a_restart(rig):
    job = rig.submit(script(child("c", script(task("deep")))), priority="low", repository="r")
    running = rig.take()
    rig.restart()
    rig.finish(running, 7)
    ended = rig.jobs.get(job).result["c"]
    assert (ended["ending"], ended["result"]["deep"]["result"]) == ("done", {"value": 7})
    [listed] = rig.jobs.list(parent=job)
    assert (listed.priority, listed.repository) == ("low", "r")


def test_a_timer_fires_once_at_its_latest_setting_even_after_a_restart(rig):
    job = rig.submit(script(timer("t", 10), poke=[timer("t", 30)]))
    rig.signal(job, "poke")
    rig.restart()
    rig.settle(20)
    assert rig.status(job) == "running"
    rig.settle(11)
    assert rig.jobs.get(job).result["events"] == 3


def test_a_shared_task_runs_once_and_outlives_the_job_that_began_it(rig):
    jobs = [rig.submit(script(task("base", share="one base"))) for _ in range(3)]
    running = rig.take()
    rig.cancel(jobs[0])
    assert rig.finish(running, "shared")
    assert not rig.sent
    assert [rig.jobs.get(job).result["base"]["result"]["value"] for job in jobs[1:]] == [
        "shared"
    ] * 2


def test_a_refused_signal_leaves_the_state_as_it_was(rig):
    job = rig.submit(script(stays=True))
    assert rig.signal(job, "refused").problem.kind == "bad_input"
    rig.signal(job, "finish")
    assert rig.jobs.get(job).result["events"] == 2


def test_a_bug_in_a_workflow_fails_its_job_alone(rig):
    broken, sound = rig.submit(script(task("bug"))), rig.submit(script(task("a")))
    rig.work()
    assert rig.jobs.get(broken).problem.message == "ZeroDivisionError: a bug"
    assert rig.status(sound) == "done"


def test_an_action_that_cannot_be_stored_fails_its_job_alone(rig):
    broken, sound = rig.submit(script(timer("garble", 1))), rig.submit(script(timer("t", 1)))
    rig.settle(2)
    assert (rig.status(broken), rig.status(sound)) == ("failed", "done")


def test_a_message_that_cannot_be_read_is_dropped(rig):
    rig.redis.xadd(INBOX, {"message": '{"type": "from the future"}'})
    with pytest.raises(ValueError, match="from the future"):
        rig.turn()
    rig.restart()
    assert rig.status(rig.submit(script())) == "done"


def test_an_effect_runs_again_after_a_restart_unless_its_outcome_had_arrived(rig):
    job = rig.submit(script(effect("lost"), effect("arrived")))
    lost, arrived = rig.effects.started
    inbox.send(rig.redis, inbox.Outcome(token=arrived))
    rig.restart()
    rig.settle()
    assert rig.effects.started == [lost]
    inbox.send(rig.redis, inbox.Outcome(token=lost))
    rig.settle()
    assert rig.status(job) == "done"


def test_jobs_are_listed_newest_first_in_pages(rig):
    jobs = [rig.submit(script(stays=n % 2 == 0), repository="r") for n in range(5)]
    page = rig.jobs.list(repository="r", limit=2)
    rest = rig.jobs.list(repository="r", before=page[-1].created)
    assert [job.id for job in page + rest] == jobs[::-1]
    assert [job.id for job in rig.jobs.list(status="done")] == [jobs[3], jobs[1]]
    assert rig.jobs.get(jobs[0][:10].upper()).id == jobs[0]
