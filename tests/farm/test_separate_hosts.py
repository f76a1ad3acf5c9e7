"""Coordinator, Redis and two workers, each in its own network namespace with its own folder."""

import json
import os
import subprocess

import pytest

from tests.support.network import SpreadFarm
from tests.support.repos import BREAKING_FIX, FIX, NO_FIX, make_repo
from tests.support.scripted import marks, script, task
from tests.support.stack import wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with SpreadFarm(tmp_path_factory.mktemp("farm"), slots=1, lease_seconds=5) as farm:
        yield farm.start(workers=("a", "b"))


def test_the_hosts_share_no_network_and_no_folder(farm):
    networks = {os.readlink(f"/proc/{each.pid}/ns/net") for each in farm.processes.values()}
    assert len(networks) == 4
    seen = subprocess.check_output([*farm.wrapper("a"), "ls", farm.folder], text=True)
    assert seen.split() == ["a"]


def test_a_batch_is_verified_by_both_workers_together(farm, tmp_path):
    repo = make_repo(farm.folder / "repo")
    patches = {"fix": FIX, "breaking": BREAKING_FIX, "idle": NO_FIX}
    lines = [{"id": n, "patch": str(repo.patch_file(files, n))} for n, files in patches.items()]
    batch = tmp_path / "batch.jsonl"
    batch.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    only = [f"--only={name}" for name in ("intent", "regression", "mutation", "audit")]

    done = farm.swarm("batch", batch, "--repo", repo, "--out", tmp_path / "out", *only)

    assert done.code == 1, done.out + done.err
    reports = {n: json.loads((tmp_path / f"out/reports/{n}.json").read_text()) for n in patches}
    verdicts = {name: report["verdict"] for name, report in reports.items()}
    assert verdicts == {"fix": "accept", "breaking": "reject", "idle": "reject"}

    # Alone on the farm, a patch has a free worker for each of the two gates.
    repo.branch("again", {**FIX, "README.md": "Clamps.\n"})
    report = farm.swarm("verify", "again", "--repo", repo, "--json", *only[:2]).json
    gates = [span for span in report["timeline"] if span["key"] in ("intent", "regression")]
    assert (report["verdict"], {span["worker"][0] for span in gates}) == ("accept", {"a", "b"})


def test_a_worker_that_is_cut_off_loses_its_task_and_comes_back(farm, tmp_path):
    mark, release = tmp_path / "mark", tmp_path / "release"
    job = farm.submit(script(task("t", mark=mark, until=release)))
    wait_until(lambda: marks(mark))
    [holder] = [each["name"] for each in farm.client.workers() if any(each["busy"].values())]
    farm.cut(holder[0])
    wait_until(lambda: marks(mark).count("start t") > 1)
    release.touch()
    result = farm.client.wait(job, 120)["result"]
    farm.mend(holder[0])
    assert (result["events"], result["t"]["worker"] != holder) == (2, True)

    def takes_a_task():
        return farm.run(script(task("u"), task("v")))["result"]

    wait_until(lambda: holder in (takes_a_task()[key]["worker"] for key in "uv"))
