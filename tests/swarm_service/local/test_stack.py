"""The local stack's life: its start, its replacement and its end."""

import json
import os
import shutil
import stat

import pytest

from swarm_service.client import Client, Refused
from swarm_service.local.identity import identify, stack_environment
from tests.support.repos import BREAKING_FIX, ENDLESS, FIX, NO_FIX
from tests.support.stack import DEADLINE, LocalStack, is_alive, wait_until


@pytest.fixture
def own(tmp_path):
    with LocalStack(tmp_path / "home") as stack:
        yield stack


def supervisor_of(stack):
    return stack.stack.files.read_state().get("pid")


def test_simultaneous_commands_share_one_stack_and_down_leaves_no_process(own, repo, gates):
    patches = [repo.patch_file(files, n) for n, files in enumerate((FIX, BREAKING_FIX, NO_FIX))]
    commands = [
        own.start("verify", "--patch", patch, *gates, "--json", cwd=repo)
        for patch in (*patches, patches[0])
    ]
    # Reading to the end shows that the stack holds none of the callers' streams.
    reports = [json.loads(command.communicate(timeout=DEADLINE)[0]) for command in commands]
    assert [report["verdict"] for report in reports] == ["accept", "reject", "reject", "accept"]
    assert reports[0]["id"] == reports[3]["id"]
    assert own.stack.files.log("coordinator").read_text().count("listening on") == 1

    processes = own.processes()
    assert len(processes) > 4
    assert own.run("down").out == "Stopped the local stack.\n"
    assert list(filter(is_alive, processes)) == []
    assert own.run("down").out == "The local stack is not running.\n"
    assert own.run("show", reports[1]["id"], "--json").json == reports[1]


def test_down_ends_running_tests_and_their_work_resumes_at_the_next_start(own, repo, gates):
    own.client()
    with own.start("verify", "--patch", repo.patch_file(ENDLESS), *gates, cwd=repo) as command:
        wait_until(own.endless_tests)
        processes = own.processes()
        own.stop()
        assert list(filter(is_alive, processes)) == []
        _, err = command.communicate(timeout=DEADLINE)
    assert command.returncode == 4
    assert b"`swarm down` stopped" in err
    assert supervisor_of(own) is None
    assert own.run("list", "--json").json["jobs"][0]["ended"] is None
    wait_until(own.endless_tests)


def test_its_sockets_are_private_and_need_the_secret(stack):
    stack.client()
    files = stack.stack.files
    assert stat.S_IMODE(files.sockets.stat().st_mode) == 0o700
    with pytest.raises(Refused):
        Client(files.url, "wrong").jobs()
    services = stack.processes()[0].children()
    assert [each for process in services for each in process.net_connections("inet")] == []


def test_a_changed_setting_replaces_it_unless_the_command_only_reads(own):
    own.client()
    first = own.processes()
    other = LocalStack(own.home, SWARM_SLOTS="1")
    assert other.run("list").out == "No jobs.\n"
    assert supervisor_of(own) == first[0].pid
    (worker,) = wait_until(other.client().workers)
    assert worker["slots"]["verify"] == 1
    wait_until(lambda: not any(map(is_alive, first)))


def test_it_ends_when_idle(own):
    assert own.run("list", env={"SWARM_IDLE_SECONDS": "2"}).code == 0
    os.close(wait_until(own.stack.files.take_lock))
    assert own.stack.health() is None
    assert not own.stack.files.failure.exists()


def test_it_recovers_when_its_supervisor_is_killed_and_ends_when_its_home_is_deleted(tmp_path):
    with LocalStack(tmp_path / f"a home too long for a socket {'é' * 60}") as own:
        wait_until(own.client().workers)
        first = own.processes()
        first[0].kill()
        assert own.run("list").out == "No jobs.\n"
        wait_until(lambda: not any(map(is_alive, first)))
        wait_until(own.client().workers)
        second = own.processes()
        own.home.rename(tmp_path / "trash")
        shutil.rmtree(tmp_path / "trash")
        wait_until(lambda: not any(map(is_alive, second)))
        assert not own.stack.files.sockets.exists()


def test_a_wrong_setting_is_named(own):
    result = own.run("list", env={"SWARM_SLOTS": "many"})
    assert result.code == 2
    assert "SWARM_SLOTS" in result.err


def test_a_worker_that_cannot_run_ends_the_command_with_its_cause(own, repo):
    settings = {"SWARM_SLOTS": "0", "SWARM_AGENT_SLOTS": "0"}
    result = own.run("verify", "--patch", repo.patch_file(FIX), cwd=repo, env=settings)
    assert result.code == 4
    assert "a worker needs a slot" in result.err


def test_the_callers_own_project_does_not_reach_the_stack_or_replace_it(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "pyvenv.cfg").touch()
    plain = {"PATH": os.defpath}
    inside = {"PATH": f"{tmp_path}/bin:.:{os.defpath}", "PYTHONPATH": str(tmp_path), "GIT_DIR": "x"}
    assert not stack_environment(inside).keys() & {"PYTHONPATH", "GIT_DIR"}
    assert identify(stack_environment(inside)) == identify(stack_environment(plain))
    assert identify(plain | {"HTTPS_PROXY": "http://localhost:1"}) != identify(plain)
