"""Members on two real workers with one slot each, which share nothing but Redis and the API."""

import json
import os
import subprocess

import pytest

from tests.support.farm import ROOT, Farm
from tests.support.repos import FIX
from tests.support.stack import DEADLINE, SWARM, Result

ENTRY_POINTS = """\
[swarm.falsifiers]
scout = tests.support.added_falsifiers:SCOUT
digger = tests.support.added_falsifiers:DIGGER
"""


class FarmWithPackage(Farm):
    def install(self):
        info = self.folder / "site" / "added-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: added\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(ENTRY_POINTS)
        return self

    def environment(self, name, **settings):
        path = os.pathsep.join(map(str, (ROOT, self.folder / "site")))
        return super().environment(name, **settings) | {"PYTHONPATH": path}

    def swarm(self, *arguments, **settings):
        done = subprocess.run(
            [*SWARM, *map(str, arguments)],
            env=self.environment("user", **settings),
            capture_output=True,
            text=True,
            timeout=DEADLINE,
        )
        return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with FarmWithPackage(tmp_path_factory.mktemp("farm"), slots=1) as farm:
        yield farm.install().start(workers=("a", "b"))


def verify(farm, repo, files, *only):
    chosen = [f"--only={name}" for name in only]
    return farm.swarm(
        "verify", "--json", "--repo", repo, "--patch", repo.patch_file(files), *chosen
    )


def test_a_finding_on_one_worker_changes_what_the_other_tries(farm, repo):
    report = verify(farm, repo, FIX, "scout", "digger").json
    assert {span["worker"][0] for span in report["timeline"]} == {"a", "b"}
    [steered] = [each for each in report["findings"] if each["falsifier"] == "digger"]
    assert steered["evidence"]["input"] == 4243
    assert report["steering"] == [
        {
            "lead": steered["steered_by"][0],
            "summary": "f(4242)",
            "source": "scout",
            "follower": "digger",
            "findings": [steered["id"]],
        }
    ]
    assert not farm.redis.keys("swarm:leads:*")


def test_a_dismissed_finding_stops_other_patches_but_no_longer_this_one(farm, repo):
    unsafe = {"run.py": "def run(text):\n    return eval(text)\n"}
    first = verify(farm, repo, unsafe, "audit")
    report, finding = first.json["id"], first.json["findings"][0]["id"]
    assert first.code == 3

    unknown = farm.swarm("dismiss", report, "zzz", "--reason", "why")
    assert (unknown.code, finding in unknown.err) == (2, True)
    assert farm.swarm("dismiss", report, finding, "--reason", " ").code == 2
    stored = farm.swarm("dismiss", report[:8], finding[:5], "--reason", "trusted", "--json").json
    assert (stored["report"], stored["finding"], stored["reason"]) == (report, finding, "trusted")

    again = verify(farm, repo, unsafe, "audit")
    assert again.code == 0
    assert again.json["findings"][0]["evidence"]["dismissed"] == f"by {stored['by']}: trusted"
    assert verify(farm, repo, {**unsafe, "more.py": "x = 1\n"}, "audit").code == 3


def test_a_protected_edit_cannot_be_dismissed(farm, repo):
    report = verify(farm, repo, {".swarm/gates.yaml": "verification: {}\n"}, "audit").json
    refused = farm.swarm("dismiss", report["id"], report["findings"][0]["id"], "--reason", "fine")
    assert (report["verdict"], refused.code) == ("review", 2)


def test_stats_list_every_type_of_search(farm):
    arms = json.loads(farm.swarm("stats", "--json").out)["arms"]
    assert {arm["falsifier"] for arm in arms} == {"overfit", "differential", "property"}
    assert "PER MINUTE" in farm.swarm("stats").out
