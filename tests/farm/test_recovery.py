"""Nothing is lost when processes are killed, stopped or starved."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from kombu.exceptions import OperationalError

from swarm_service.broker import celery_app
from swarm_service.client import ApiError, Busy
from swarm_service.store import ledger
from tests.support.farm import Farm, free_port
from tests.support.repos import FIX
from tests.support.scripted import marks, script, task
from tests.support.stack import wait_until


class Held:
    """A job whose first task runs until it is released."""

    def __init__(self, farm, folder):
        self._farm, self.mark, self._release = farm, folder / "mark", folder / "release"
        first = task("first", mark=self.mark, until=self._release)
        self.job = farm.submit(script(first, first=[task("second")]))
        self.wait_for_start(1)

    def wait_for_start(self, count):
        wait_until(lambda: marks(self.mark).count("start first") >= count)

    def release(self):
        self._release.touch()

    def finish(self):
        self.release()
        result = self._farm.client.wait(self.job, 120)["result"]
        assert (result["first"]["type"], result["second"]["type"]) == ("task_done",) * 2
        assert result["events"] == 3
        return result


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("farm"), lease_seconds=3, agent_slots=0) as farm:
        yield farm.start()


@pytest.fixture
def held(farm, tmp_path):
    return Held(farm, tmp_path)


def test_a_task_ends_while_the_coordinator_is_dead(farm, held):
    farm.kill("coordinator")
    held.release()
    wait_until(lambda: "end first" in marks(held.mark))
    farm.start_coordinator()
    held.finish()


def test_redis_is_killed_during_a_task(farm, held):
    farm.kill("redis")
    farm.start_redis()
    held.finish()


def test_redis_comes_back_empty(farm, held):
    farm.kill("redis")
    shutil.rmtree(farm.folder / "redis")
    farm.start_redis()
    held.wait_for_start(2)
    held.finish()


def test_another_worker_takes_over_from_a_killed_one(farm, held):
    [dead] = farm.client.workers()
    farm.kill("worker")
    farm.start_worker()
    held.wait_for_start(2)
    assert held.finish()["first"]["worker"] != dead["name"]


def test_a_task_that_kills_its_process_fails_after_three_tries(farm, tmp_path):
    mark = tmp_path / "mark"
    problem = farm.run(script(task("t", mark=mark, do="die")))["result"]["t"]["problem"]
    assert problem["message"] == "the worker that ran work died or lost touch, 3 times"
    assert marks(mark) == ["start t"] * 3


def test_sigterm_lets_the_running_task_finish_and_takes_no_other(farm, held):
    [old] = farm.client.workers()
    process = farm.processes["worker"]
    process.terminate()
    wait_until(lambda: [worker["draining"] for worker in farm.client.workers()] == [True])
    held.release()
    assert process.wait(120) == 0
    farm.start_worker()
    result = held.finish()
    assert result["first"]["worker"] == old["name"] != result["second"]["worker"]


def test_sigint_hands_the_running_task_back(farm, held):
    assert farm.kill("worker", signal.SIGINT) == 0
    assert marks(held.mark)[-2:] == ["cancelled first", "end first"]
    farm.start_worker()
    held.wait_for_start(2)
    held.finish()


def test_a_worker_whose_token_is_revoked_stops_and_fails_no_task(farm):
    process = farm.start_worker("leaver", token=farm.token("leaver", "worker"), offers="badge")
    farm.wait_for_workers(2)
    farm.client.send("DELETE", "/v1/tokens/leaver")
    job = farm.submit(script(task("t", do="store", needs=["badge"])))
    process.wait(120)
    assert "unknown, expired or revoked" in farm.log("leaver")
    wait_until(lambda: farm.client.job(job)["note"] == "no worker offers badge")
    assert [each.failures for each in ledger.load(farm.redis).tasks] == [0]
    farm.client.cancel(job)


def test_a_draining_coordinator_refuses_jobs_and_exits_after_the_last(farm, held):
    farm.client.drain()
    with pytest.raises(Busy, match="draining"):
        farm.submit(script())
    held.release()
    assert farm.processes["coordinator"].wait(120) == 0
    farm.start_coordinator()
    held.finish()


class SmallDisks(Farm):
    def wrapper(self, name):
        mount = 'mount -t tmpfs -o size=64m none "$PWD" && cd "$PWD" && exec "$@"'
        private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
        return [] if name == "redis" else private


def test_a_full_disk_is_an_error_and_never_a_result(tmp_path, repo):
    with SmallDisks(tmp_path / "farm", min_free_disk="32MiB", unmatched_seconds=0) as farm:
        farm.start()
        filling = farm.submit(script(task("t", do="fill", bytes=40 * 2**20), stays=True))
        wait_until(lambda: farm.client.workers()[0]["refusal"])
        verified = farm.swarm("verify", "--repo", repo, "--patch", repo.patch_file(FIX), "--json")
        assert (verified.json["verdict"], "disk is full" in verified.out) == ("error", True)
        state = f"swarm:job:{filling}", "state"
        wait_until(lambda: b"task_failed" in farm.redis.hget(*state))
        farm.client.signal(filling, "finish")
        ended = farm.client.wait(filling, 120)["result"]["t"]
        assert "disk is full" in ended["problem"]["message"]
        wait_until(lambda: farm.run(script(task("t")))["result"]["t"]["type"] == "task_done")

        with pytest.raises(ApiError, match="the disk is full") as refusal:
            farm.client.put_blob(bytes(40 * 2**20))
        assert refusal.value.status == 507


def test_a_full_temporary_folder_counts_as_a_full_disk(tmp_path):
    check = "from swarm_service.disk import *; check_room_for_tests(Path.cwd(), 2**20)"
    mount = 'mount -t tmpfs -o "$0" none "$TMPDIR" && head -c 900k /dev/zero > "$TMPDIR/f" && "$@"'

    def complaint(options):
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, options]
        variables = os.environ | {"TMPDIR": str(tmp_path)}
        done = subprocess.run(
            [*command, sys.executable, "-c", check], env=variables, capture_output=True, text=True
        )
        return done.stderr

    assert "the temporary folder's disk is full: 0 MiB" in complaint("size=950k")
    assert "has inodes for only" in complaint("size=2m,nr_inodes=10")
    assert not complaint("size=2m")


def test_a_long_outage_does_not_lengthen_the_pause_between_tries(monkeypatch):
    monkeypatch.setattr("kombu.utils.functional.sleep", lambda _: None)
    connection, pauses = celery_app(f"redis://127.0.0.1:{free_port()}").connection(), []
    with pytest.raises(OperationalError):
        connection.ensure_connection(lambda _, pause: pauses.append(pause), 30)
    assert (len(pauses), max(pauses)) == (30, 2)
