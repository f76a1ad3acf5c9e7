"""Members on two real workers with one slot each, which share nothing but Redis and the API."""

import json
import os

import pytest

from tests.support.farm import ROOT, Farm
from tests.support.repos import FIX, make_repo

ENTRY_POINTS = """\
[swarm.falsifiers]
scout = tests.support.added_falsifiers:SCOUT
digger = tests.support.added_falsifiers:DIGGER
"""
MODES = """\
verification:
  falsifiers:
    audit:
      mode: advise
      paths:
        vendor/: off
        vendor/ours/: block
"""
SHOP = {
    "shop.py": "def price(count):\n    return count * 30\n",
    "test_shop.py": "import unittest\nfrom shop import price\n\n\nclass Test(unittest.TestCase):\n"
    "    def test_few(self):\n        self.assertEqual(price(2), 60)\n",
    ".swarm/gates.yaml": "verification:\n  mutation: {failBelow: 0, warnBelow: 0}\n"
    "  budget: {minSeconds: 2, maxSeconds: 2}\n  tests: {command: python -m unittest}\n",
}
DISCOUNT = {
    "shop.py": "def price(count):\n    return count * 30 - (25 if count >= 10 else 0)\n",
    "test_shop.py": SHOP["test_shop.py"]
    + "\n    def test_many(self):\n        self.assertLess(price(12), 360)\n",
}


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


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with FarmWithPackage(tmp_path_factory.mktemp("farm"), slots=1) as farm:
        yield farm.install().start(workers=("a", "b"))


def verify(farm, repo, files, *only):
    chosen = [f"--only={name}" for name in only]
    return farm.swarm(
        "verify", "--json", "--repo", repo, "--patch", repo.patch_file(files), *chosen
    )


def steps_between_workers(report):
    workers = {span["key"]: span["worker"][0] for span in report["timeline"]}
    fruitful = (step for step in report["steering"] if step["findings"])
    return [step for step in fruitful if workers[step["source"]] != workers[step["follower"]]]


def test_a_mutant_that_survives_on_one_worker_aims_the_search_on_the_other(farm, tmp_path):
    shop = make_repo(tmp_path / "shop", SHOP)
    # Nothing keeps one worker from taking both members, if the other is slow to ask.
    reports = (verify(farm, shop, DISCOUNT, "mutation", "differential").json for _ in range(6))
    report = next(filter(steps_between_workers, reports))
    step = steps_between_workers(report)[0]
    assert (step["source"], step["follower"].partition("-")[0]) == ("mutation", "differential")
    survivor = next(each for each in report["findings"] if each["id"] in step["findings"])
    assert survivor["steered_by"] == [step["lead"]]
    assert "price(" in survivor["evidence"]["input"]


def test_added_types_hear_each_other_while_both_run(farm, repo):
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


def test_policy_blocks_advises_or_is_off_by_path(farm, repo):
    repo.commit({".swarm/gates.yaml": MODES})
    unsafe = "def run(text):\n    return eval(text)\n"
    files = dict.fromkeys(("tools/run.py", "vendor/run.py"), unsafe)

    def effects(result):
        return result.code, {each["path"]: each["effect"] for each in result.json["findings"]}

    assert effects(verify(farm, repo, files, "audit")) == (0, {"tools/run.py": "note"})
    assert effects(verify(farm, repo, files | {"vendor/ours/run.py": unsafe}, "audit")) == (
        3,
        {"tools/run.py": "note", "vendor/ours/run.py": "review"},
    )


def test_a_protected_edit_cannot_be_dismissed(farm, repo):
    report = verify(farm, repo, {".swarm/gates.yaml": "verification: {}\n"}, "audit").json
    refused = farm.swarm("dismiss", report["id"], report["findings"][0]["id"], "--reason", "fine")
    assert (report["verdict"], refused.code) == ("review", 2)


def test_stats_list_every_type_of_search(farm):
    arms = json.loads(farm.swarm("stats", "--json").out)["arms"]
    assert {arm["falsifier"] for arm in arms} == {"overfit", "differential", "property"}
    assert "PER MINUTE" in farm.swarm("stats").out
