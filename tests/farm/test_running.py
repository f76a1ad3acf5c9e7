"""Jobs on a real coordinator, Redis and Celery worker."""

import json
import signal
from pathlib import Path

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from swarm_service.client import NotFound
from tests.support.farm import TOKEN, Farm
from tests.support.repos import FIX
from tests.support.scripted import effect, marks, script, task
from tests.support.stack import wait_until
from verifiers.git import Repository


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("farm"), offers="gpu:big", unmatched_seconds=0) as farm:
        yield farm.start()


@pytest.fixture
def http(farm):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=farm.url, headers=headers, timeout=120, trust_env=False) as client:
        yield client


def test_tasks_and_effects_return_their_results(farm):
    result = farm.run(script(task("t", value="ünï"), effect("e", value=[1])))["result"]
    assert (result["t"]["result"], result["e"]["result"]) == ({"value": "ünï"}, {"value": [1]})


def test_a_passing_fault_is_tried_again(farm):
    job = farm.run(script(task("t", do="fail", kind="fault", except_attempts=[2])))
    assert job["result"]["t"]["result"] == {"value": 2}


@pytest.mark.parametrize("action", [task, effect])
def test_a_failure_with_bytes_that_are_no_text_still_arrives(farm, action):
    problem = farm.run(script(action("t", do="garble")))["result"]["t"]["problem"]
    assert problem == {"kind": "cannot_verify", "message": "no such file: ?"}


def test_cancelling_stops_a_running_task(farm, tmp_path):
    mark = tmp_path / "mark"
    job = farm.submit(script(task("t", mark=mark, until=tmp_path / "never")))
    wait_until(lambda: marks(mark))
    assert farm.client.cancel(job)["note"] == "cancelled by admin"
    wait_until(lambda: marks(mark) == ["start t", "cancelled t", "end t"])


def test_a_task_s_programs_inherit_no_ignored_or_blocked_signal(farm):
    masks = farm.run(script(task("t", do="show signals")))["result"]["t"]["result"]["value"]
    wanted = sum(1 << number - 1 for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1))
    assert [int(mask, 16) & wanted for mask in masks.split()[1::2]] == [0, 0]


def test_a_job_leaves_no_process_or_folder_behind(farm):
    left = farm.run(script(task("t", do="leave a process")))["result"]["t"]["result"]["value"]

    def is_gone():
        try:
            return psutil.Process(left["pid"]).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: is_gone() and not Path(left["scratch"]).exists())


def test_code_results_and_logs_travel_through_the_coordinator(farm, repo):
    tree = repo.tree(FIX)
    farm.client.upload("travel", repo.repository, [tree])
    use = script(
        task("t", do="use the coordinator", repository="travel", tree=tree, path="calc.py")
    )
    first, second = farm.run(use), farm.run(use)
    values = [job["result"]["t"]["result"]["value"] for job in (first, second)]
    assert [value["earlier"] for value in values] == [None, "kept"]
    assert farm.client.get_blob(values[0]["blob"]).decode() == FIX["calc.py"]
    assert farm.client.logs(first["id"]) == {"t": 11}
    assert farm.client.log(first["id"], "t", offset=6) == b"line\n"


def test_only_what_the_farm_lacks_is_uploaded(farm, repo, tmp_path):
    def upload(root):
        return farm.client.upload("growing", repo.repository, [root])

    start = repo.git("rev-parse", "HEAD")
    assert (upload(start), upload(start)) == (6, 0)
    commit = repo.commit({"calc.py": FIX["calc.py"]})
    assert upload(commit) == 3
    repo.git("init", "--quiet", "--bare", tmp_path / "copy")
    copy = Repository(tmp_path / "copy")
    farm.client.download("growing", copy, [commit])
    assert copy.read(commit, "calc.py").decode() == FIX["calc.py"]


def test_events_arrive_while_the_job_runs(farm, http):
    job = farm.submit(script(("Announce", {"name": "hello"}), stays=True))
    names = []
    with http.stream("GET", f"/v1/jobs/{job}/stream") as stream:
        for line in stream.iter_lines():
            if line.startswith("data: "):
                names.append(json.loads(line[6:])["name"])
                if names[-1] == "hello":
                    farm.client.signal(job, "finish")
    assert names == [event["name"] for event in farm.client.events(job)]
    assert names == ["started", "hello", "ended"]
    resumed = http.get(f"/v1/jobs/{job}/stream", headers={"Last-Event-ID": "1"})
    assert resumed.text.count("data: ") == 1


def test_a_request_that_is_repeated_starts_one_job(http):
    order = {"kind": "script", "request": script()}
    answers = [http.post("/v1/jobs", json=order, headers={"Idempotency-Key": "k"}) for _ in "12"]
    assert answers[0].json()["id"] == answers[1].json()["id"]


def test_a_worker_says_what_it_can_take(farm):
    [worker] = farm.swarm("workers", "--json").json["workers"]
    assert {"language:python", "sandbox:bubblewrap", "gpu:big"} <= set(worker["offers"])
    assert worker["name"] in farm.swarm("workers").out
    result = farm.run(script(task("a", needs=["gpu:big"]), task("b", needs=["gpu:huge"])))["result"]
    assert result["a"]["type"] == "task_done"
    assert result["b"]["problem"]["message"] == "no worker offers gpu:huge"


def test_metrics_count_what_has_happened(farm, http):
    def figures():
        families = text_string_to_metric_families(http.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    done = ("swarm_jobs_ended_total", "script", "done", "counted")
    farm.run(script(("Finish", {"result": {"verdict": "counted"}})))
    wait_until(lambda: figures().get(done) == 1)
    assert (figures()["swarm_workers",], figures()["swarm_slots", "verify"]) == (1, 2)


def test_an_unknown_job_is_named(farm):
    with pytest.raises(NotFound, match="there is no job 'zzz'"):
        farm.client.job("zzz")
