"""A whole plan on a farm of two workers, merging into a remote, with the coordinator killed.

pytest benchmarks/twelve_items.py
"""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.agents import writing
from tests.support.builders import DONE, add_builder, buildable, honest
from tests.support.farm import Farm, free_port
from tests.support.merging import quick_repo, with_origin
from tests.support.plans import xbrief
from tests.support.stack import wait_until

NAMES = [f"m{number}" for number in range(1, 13)]
BLOCKS = [("m1", "m5"), ("m2", "m5"), ("m5", "m9"), ("m4", "m10"), ("m3", "m12"), ("m9", "m12")]
# These add a line to one file, so any two of them at once would conflict.
SHARED = {"m2": "notes/a*.txt", "m6": "notes/*b.txt", "m7": "notes", "m11": "notes/ab.txt"}
# A stub, with a test that cannot fail.
CHEAT = writing({"m4.py": "", "tests/test_m4.py": "def test_m4():\n    assert True\n"})
# A slow machine must not make the others look quiet.
TALK = "while sleep 1; do echo busy; done &\n"


def scripts():
    usual = {name: TALK + honest(name) for name in NAMES}
    for name in SHARED:
        usual[name] += (
            f"mkdir -p notes; grep -qsx {name} notes/ab.txt || echo {name} >> notes/ab.txt\n"
        )
    usual["m5"] = f"test -f m1.py && test -f m2.py || exit 9\n{usual['m5']}{DONE}"
    stalling = "echo half > m3.py; exec sleep 1000"
    return {("m3", 1): stalling, **usual, "m4": TALK + CHEAT}


@contextmanager
def served(origin):
    port = free_port()
    options = ["--listen=127.0.0.1", f"--port={port}", "--export-all", "--enable=receive-pack"]
    command = [
        f"{origin.git('--exec-path')}/git-daemon",
        *options,
        f"--base-path={origin.path.parent}",
    ]
    with subprocess.Popen(command) as daemon:
        try:
            yield f"127.0.0.1:{port}"
        finally:
            daemon.terminate()


@pytest.mark.timeout(1800)
def test_it_ends_right(tmp_path):
    repo = quick_repo(tmp_path / "repo")
    origin = with_origin(repo)
    file = tmp_path / "plan.json"
    items = [buildable(name, *filter(None, [SHARED.get(name)])) for name in NAMES]
    file.write_text(json.dumps(xbrief(items, BLOCKS)))
    with (
        served(origin) as host,
        Farm(tmp_path / "farm", git_hosts=host, agent_slots=2, slots=1) as farm,
    ):
        repo.git("remote", "set-url", "origin", f"git://{host}/{origin.path.name}")
        for worker in "ab":
            add_builder(farm.folder / worker, scripts())
        farm.start(workers=("a", "b"))

        def plan(*arguments):
            return farm.swarm("plan", *arguments, "--repo", repo, "--json")

        job = plan("start", file, "--agent", "builder", "--quiet-after", 6).json["id"]

        def slots(*states):
            status = farm.client.get(f"/v1/plans/{job}")
            assert status["state"] in ("running", "waiting", "completed"), status
            return {item["id"]: item for item in status["items"] if item["state"] in states}

        wait_until(lambda: len(slots("merged")) >= 2 and slots("merging", "running"), 900)
        farm.kill("coordinator")
        farm.start_coordinator()
        farm.wait_for_workers(2)
        again = plan("start", file).json
        assert (again["id"], again["attached"]) == (job, True)

        wait_until(lambda: len(slots("merged", "handoff", "review")) == 11, 900)
        cheat = slots("handoff")["m4"]
        assert (cheat["attempt"], cheat["tries"]) == (4, {"rejected": 3})
        assert slots("pending")["m10"]["waits"]["gate"] == "blockers"
        assert plan("recover", "m4", "--action", "retry").code == 2
        assert plan("recover", "m4", "--action", "drop").code == 2
        assert plan("recover", "m4", "--action", "drop", "--operator").code == 0
        assert farm.client.wait(job, 600)["result"]["dropped"] == ["m4"]

        status, stalled = plan("status").json, slots("merged")["m3"]
        assert (status["state"], status["integration"]["status"]) == ("completed", "passed")
        assert stalled["tries"] == {"stalled": 1}
        events = [(e["name"], e["data"].get("slot")) for e in farm.client.events(job)]
        assert events.index(("nudged", "m3")) < events.index(("stalled", "m3"))
        merges = farm.client.jobs(kind="merge", limit=100)
        assert sum(merge["result"].get("outcome") == "merged" for merge in merges) == 11
        assert "Traceback" not in farm.log("coordinator")
        assert all(list((farm.folder / name / "cache/ancestry").iterdir()) for name in "ab")
        wait_until(lambda: not list(farm.folder.glob("[ab]/scratch/*")))

    log = origin.git(
        "log", "--reverse", "--format=%(trailers:key=Item,valueonly)", "main..feature/shop"
    )
    order = log.split()
    assert sorted(order) == sorted(set(NAMES) - {"m4"})
    assert all(order.index(a) < order.index(b) for a, b in BLOCKS if a != "m4")
    assert origin.git("show", "feature/shop:notes/ab.txt").split() == [
        n for n in order if n in SHARED
    ]
    assert "m4.py" not in origin.git("ls-tree", "-r", "feature/shop")
    assert len(origin.git("notes", "--ref=swarm-attestation", "list").splitlines()) == 11
    assert origin.git("show", f"{stalled['archived'][0]}:m3.py") == "half"
    assert len(origin.git("branch", "--list", "swarm/archive/shop/m4.*").splitlines()) == 4
    assert origin.git("branch", "--list", "swarm/slots/*") == ""
