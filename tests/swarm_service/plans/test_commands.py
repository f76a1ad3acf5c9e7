"""A person, and then an agent, as the foreman of a plan on the local stack."""

import json

import pytest
import yaml

from tests.support.agents import PYTHON, add_agent, writing
from tests.support.builders import DONE, add_builder, buildable, honest
from tests.support.merging import feature, quick_repo, with_origin
from tests.support.plans import xbrief
from tests.support.stack import wait_until


class Shop:
    def __init__(self, stack, folder):
        self.stack, self.file = stack, folder / "plan.yaml"
        self.repo = quick_repo(folder / "repo")

    def swarm(self, *arguments):
        return self.stack.run(*arguments, cwd=self.repo)

    def plan(self, *arguments):
        return self.swarm("plan", *arguments, "--json")

    def start(self, document, scripts, *options):
        self.file.write_text(yaml.safe_dump(document))
        agent = add_builder(self.stack.home, scripts)
        self.job = self.plan("start", self.file, "--agent", agent, *PYTHON, *options).json["id"]

    def slot(self, name):
        status = self.stack.client().get(f"/v1/plans/{self.job}")
        return next(item for item in status["items"] if item["id"] == name)

    def reaches(self, name, state):
        return wait_until(
            lambda: (s := self.slot(name))["state"] == state and not s["saving"] and s
        )


@pytest.fixture
def shop(stack, tmp_path):
    shop = Shop(stack, tmp_path)
    yield shop
    if hasattr(shop, "job"):
        stack.client().cancel(shop.job)


def test_a_refused_plan_leaves_nothing_behind(shop):
    shop.file.write_text(json.dumps(xbrief([buildable("a"), buildable("b")], ["ab", "ba"])))
    refused = shop.plan("start", shop.file)
    assert (refused.code, "cycle: a -> b -> a" in refused.err) == (2, True)
    shop.file.write_text(json.dumps(xbrief([buildable("a"), buildable("b")])))
    assert "There is no agent 'nobody'" in shop.plan("start", shop.file, "--agent", "nobody").err
    assert shop.repo.git("branch", "--format=%(refname:short)") == "main"
    assert "has no plan" in shop.plan("status").err


def test_a_person_drives_the_gates(shop):
    unsafe = writing({"stray.py": "import os\n\n\ndef run(name):\n    os.system(f'ls {name}')\n"})
    key = writing({"key.py": f"TOKEN = 'ghp_{'a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8'}'\n"})
    scripts = {"a": honest("a") + DONE, "b": honest("b") + unsafe + key}
    document = xbrief([buildable(name) for name in "abc"], ["ac"])
    shop.start(document, scripts, "--foreman", "none", "--check", "test -f a.py")
    assert shop.swarm("board", "claim", "c", "--as", "Grace").code == 0
    taken = shop.swarm("board", "claim", "--files", "c.*", "--as", "Alan")
    assert (taken.code, "Grace" in taken.err) == (2, True)

    assert shop.plan("dispatch").json["dispatched"] == ["a", "b"]
    assert "only a finished one" in shop.plan("merge", "c").err
    assert "builder (shop/a)" in shop.swarm("board", "claim", "--files", "a.py").err
    assert shop.reaches("a", "finished")["completion"] == "marker"
    assert shop.reaches("b", "finished")["completion"] == "inferred"
    wait_until(lambda: all(shop.slot(name)["audit"]["status"] != "scanning" for name in "ab"))
    assert shop.slot("a")["audit"]["status"] == "clean"
    assert shop.swarm("plan", "status").out.startswith("! The audit of shop/b has a high finding")
    rows = shop.swarm("board", "--json").json["rows"]
    assert [(r["id"], r["owner"]) for r in rows][1:] == [("shop/b", "builder"), ("shop/c", "Grace")]
    changes = shop.plan("wait").json["events"]
    assert {"dispatched", "done", "finished", "audited"} <= {each["name"] for each in changes}
    assert shop.plan("wait", "--timeout", 0).json["events"] == []

    merged = shop.plan("merge", "a")
    assert (merged.code, merged.json["integration"]["status"]) == (0, "passed")
    flagged = shop.plan("merge", "b")
    assert (flagged.code, flagged.json["outside_scope"]) == (3, ["key.py", "stray.py"])
    assert shop.plan("recover", "b", "--action", "drop", "--operator").json["state"] == "dropped"

    shop.repo.git("switch", "--quiet", "--create", "mine", "feature/shop")
    own = shop.repo.commit(feature("c"))
    assert shop.plan("done", "c", "--rev", "mine").json["state"] == "finished"
    assert shop.plan("merge", "c").json["outcome"] == "merged"
    assert shop.stack.client().wait(shop.job, 120)["result"]["outcome"] == "completed"
    assert shop.repo.git("rev-parse", "feature/shop^2") == own
    assert shop.swarm("board", "--json").json["rows"] == []


def test_stop_resume_and_reset_keep_all_work(shop):
    origin = with_origin(shop.repo)
    hanging = "echo more >> a.py; echo working; exec sleep 1000"
    shop.start(xbrief([buildable("a"), buildable("b")], ["ab"]), {"a": hanging})
    client = shop.stack.client()

    def at_work():
        job = shop.reaches("a", "running")["job"]
        wait_until(lambda: b"working" in client.log(job, "work-0"))

    at_work()
    stopped = shop.plan("stop", "--reason", "night").json
    assert (stopped["hold"]["reason"], stopped["items"][0]["state"]) == ("night", "parked")
    shop.repo.git("switch", "--quiet", "swarm/slots/shop/a.1")
    by_hand = shop.repo.commit({"hint.txt": "Try harder."})
    shop.repo.git("switch", "--quiet", "main")
    shop.plan("resume")
    at_work()

    reset = shop.plan("reset", "--reason", "again").json
    first, second = reset["items"][0]["archived"]
    assert (origin.git("rev-parse", first), origin.git("show", f"{second}:a.py")) == (
        by_hand,
        "more\nmore",
    )
    assert shop.repo.git("branch", "--list", "swarm/*") == ""
    assert shop.slot("a")["waits"] == {"gate": "hold", "detail": "the plan is on hold: again"}


def test_a_foreman_agent_takes_over_and_is_woken(shop):
    foreman = """
        grep -q 'Cents only' "$SWARM_CONTINUE" || exit 1
        swarm plan recover b --action drop --operator && exit 1
        swarm plan dispatch | grep -q 'Wave' || swarm plan merge a
    """
    document = xbrief(
        [buildable("a"), buildable("b", readiness="needs_refinement"), buildable("c")], ["bc"]
    )
    shop.start(
        document, {"a": f"swarm plan dispatch && exit 1\n{honest('a')}"}, "--foreman", "none"
    )
    shop.plan("note", "Cents only")
    taken = shop.plan(
        "start", shop.file, "--foreman", add_agent(shop.stack.home, "boss", foreman)
    ).json
    assert (taken["attached"], taken["foreman"]) == (True, "boss")
    shop.reaches("a", "merged")
    assert "You can write to: chair" in shop.swarm("msg", "send", "--to", "a", "Hello.").err
    record = shop.plan("continue").json
    assert (record["items"]["a"]["status"], shop.slot("b")["state"]) == ("completed", "pending")
    assert [each["reason"] for each in record["sessionHistory"]].count("resume") == 2

    shop.stack.client().cancel(shop.job)
    document["plan"]["items"][1] = buildable("b")
    shop.start(document, {}, "--foreman", "none")
    assert (shop.slot("a")["state"], shop.slot("b")["waits"]) == ("merged", None)
