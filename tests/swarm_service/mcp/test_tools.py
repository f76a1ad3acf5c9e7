import asyncio
import json
import shlex
from pathlib import Path

import pytest

from tests.support.agents import add_agent, writing
from tests.support.mcp_client import connected
from tests.support.merging import quick_repo
from tests.support.repos import BREAKING_FIX, FIX

PEER = Path(__file__).with_name("peer.py").read_text()
SUITE = "python -m pytest -q"


@pytest.fixture
def repo(tmp_path):
    return quick_repo(tmp_path / "repo")


def test_two_workers_review_each_other_and_one_is_promoted(stack, repo):
    for name, files in (("careful", FIX), ("hasty", BREAKING_FIX)):
        add_agent(stack.home, name, shlex.join(["python", "-c", PEER, json.dumps(files)]))

    async def chair():
        async with connected(stack, repo) as tools:
            work = {"prompt": "clamp ignores low", "acceptance_criteria": [SUITE, "It reads well"]}
            for name, agent in (("ada", "careful"), ("bob", "hasty")):
                started = await tools.call("dispatch_worker", agent=agent, name=name, **work)
                assert started["status"] in ("running", "starting")
            assert "still at work" in await tools.refusal("worktree_promote", session="ada")
            assert "in use" in await tools.refusal(
                "dispatch_worker", agent="hasty", name="Bob", **work
            )
            sent = await tools.call("msg_send", to_role="builder", kind="go", body="Begin.")
            assert {each["to"] for each in sent["delivery"]} == {"ada", "bob"}

            handoffs = []
            while len(handoffs) < 2:
                handoffs += (await tools.call("msg_read", wait_sec=200))["messages"]
            said = {each["sender"]: each["body"] for each in handoffs if each["kind"] == "handoff"}
            assert said["ada"].endswith("bob: Looks right. accept"), said
            assert said["bob"].endswith("ada: You broke double. unverified"), said

            bob = await tools.call("worker_status", session="bob", wait_sec=200)
            seen = bob["verification"]
            assert (bob["exit"], seen["claims"]["tests"]) == (0, ["all pass"])
            assert [each["status"] for each in seen["guardrails"]] == ["failed", "unchecked"]
            assert (seen["files"], seen["audit"]["status"]) == (sorted(FIX), "clean")
            assert repo.git("show", f"{bob['worktree']}:calc.py") == BREAKING_FIX["calc.py"].strip()

            assert (await tools.call("worktree_promote", session="bob"))["outcome"] == "rejected"
            merged = await tools.call("worktree_promote", session="ada")
            assert (merged["outcome"], merged["commit"]) == (
                "merged",
                repo.git("rev-parse", "main"),
            )
            assert await tools.call("worktree_promote", session="ada") == merged
            rows = (await tools.call("board"))["rows"]
            assert {row["id"]: row["state"] for row in rows} == {"ada": "merged", "bob": "rejected"}

    asyncio.run(chair())
    assert (repo.path / "calc.py").read_text() == FIX["calc.py"]
    assert stack.run("attest", "verify", cwd=repo).code == 0
    assert not [each for each in stack.client().get("/v1/tokens") if each["scope"] == "agent"]


def test_tasks_claims_and_the_ledger(stack, repo):
    gates = repo.path / ".swarm/gates.yaml"
    repo.commit({gates: json.dumps(json.loads(gates.read_text()) | {"clarify_before_spawn": True})})
    add_agent(stack.home, "fixer", writing(FIX) + 'echo "$prompt" | grep Answer')
    add_agent(stack.home, "idle", "exit 7")

    def swarm(*arguments):
        return stack.run(*arguments, cwd=repo)

    async def chair():
        async with connected(stack, repo) as tools:
            task = await tools.call(
                "task_add", title="Fix clamp", agent="fixer", acceptance_criteria=[SUITE]
            )
            assert swarm("board", "claim", task["id"], "--as", "Grace").code == 0
            assert "claimed by Grace" in await tools.refusal("board_claim", work=task["id"])
            assert "claimed by Grace" in await tools.refusal("task_run", id=task["id"])
            assert swarm("board", "release", task["id"], "--as", "grace").code == 0

            assert swarm("ledger", "add", "Is low inclusive?").out == "Added q1.\n"
            assert swarm("ledger", "check").code == 1
            assert "q1: Is low inclusive?" in await tools.refusal("task_run", id=task["id"])
            forced = await tools.call(
                "dispatch_worker", agent="idle", prompt="x", force=True, wait=True
            )
            assert (forced["exit"], forced["verification"]["audit"]) == (7, None)
            assert "changed nothing" in await tools.refusal("worktree_promote", session="idle-1")
            async with connected(stack, repo, SWARM_FORCE_DISPATCH="1") as forcing:
                refusal = await forcing.refusal("dispatch_worker", agent="nobody", prompt="x")
                assert "There is no agent 'nobody'" in refusal
            assert (
                swarm("ledger", "answer", "q1", "Yes.").code == swarm("ledger", "check").code == 0
            )

            ran = await tools.call("task_run", id=task["id"], wait=True)
            assert (ran["task"], ran["exit"]) == (task["id"], 0)
            assert ran["note"] == "- Is low inclusive? Answer: Yes."
            assert ran["verification"]["guardrails"][0]["status"] == "passed"

            repo.write(BREAKING_FIX)
            report = await tools.call("verify_patch", goal="clamp ignores low")
            assert (report["verdict"], report["findings"][0]["falsifier"]) == (
                "reject",
                "regression",
            )

    asyncio.run(chair())
