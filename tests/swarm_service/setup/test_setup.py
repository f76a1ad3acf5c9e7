"""`swarm init`, the Stop hook that it installs, and `swarm doctor`."""

import json
import re
import shlex
import subprocess

import pytest

from swarm_service.setup.stop_hook import answer
from tests.support.repos import BREAKING_FIX, FIX
from verifiers.policy import POLICY_PATH, Policy
from verifiers.policy.loading import load_policy

SETTINGS = ".claude/settings.json"


def test_init_writes_the_defaults_and_examples_that_work(swarm, repo):
    assert swarm("init", cwd=repo.path / "tests").code == 0
    text = (repo.path / POLICY_PATH).read_text()
    assert load_policy(text.encode(), POLICY_PATH) == Policy()
    with_examples = re.sub(r"(?m)^  # (?=[a-z ])", "  ", text)
    assert load_policy(with_examples.encode(), POLICY_PATH) != Policy()


def test_init_keeps_what_is_there_and_changes_nothing_the_second_time(swarm, repo):
    mine = {"hooks": [{"type": "command", "command": "true"}]}
    settings = json.dumps({"model": "é", "hooks": {"Stop": [mine]}}, indent=1)
    repo.write({POLICY_PATH: "# Mine\n", SETTINGS: f"\ufeff{settings}\r\n"})
    repo.write({".mcp.json": '{"mcpServers": {"other": {}}}'})
    assert swarm("init", "--claude", cwd=repo).code == 0
    settings = json.loads((repo.path / SETTINGS).read_text())
    servers = json.loads((repo.path / ".mcp.json").read_text())["mcpServers"]
    assert (settings["model"], settings["hooks"]["Stop"][0]) == ("é", mine)
    assert (list(servers), servers["swarm"]["args"][-1]) == (["other", "swarm"], "mcp")
    assert (repo.path / POLICY_PATH).read_text() == "# Mine\n"
    repo.commit()
    assert "Nothing was changed" in swarm("init", "--claude", cwd=repo).out
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("text", ["{", '{"hooks": []}'])
def test_init_writes_nothing_if_it_cannot_read_the_settings(swarm, repo, text):
    repo.commit({SETTINGS: text})
    result = swarm("init", "--claude", cwd=repo)
    assert (result.code, repo.git("status", "--porcelain")) == (2, "")
    assert SETTINGS in result.err


def test_the_installed_hook_hands_findings_back_until_the_work_is_right(stack, repo, gates):
    stack.run("init", "--claude", cwd=repo)
    repo.commit()
    (entry,) = json.loads((repo.path / SETTINGS).read_text())["hooks"]["Stop"]

    def stop(cwd=repo, again=False):
        event = {"session_id": "s", "cwd": str(cwd), "stop_hook_active": again}
        command = f"{entry['hooks'][0]['command']} {shlex.join(gates)}"
        given = json.dumps(event).encode()
        return json.loads(subprocess.check_output(command, shell=True, input=given, env=stack.env))

    assert stop() == {}
    repo.write(BREAKING_FIX)
    blocked = stop()
    assert blocked["decision"] == "block"
    assert "assert 9 == 6" in blocked["reason"]
    assert list(stop(again=True)) == ["systemMessage"]
    repo.write(FIX)
    assert stop(again=True) == {}
    assert "not in a git repository" in stop(repo.path.parent)["systemMessage"]


@pytest.mark.parametrize("words", [("--budget", "0"), ("--rounds", "many"), ("--nothing",)])
def test_a_wrong_option_of_the_hook_does_not_send_claude_back_for_ever(swarm, words):
    result = swarm("hook", "claude-stop", *words, stdin="{}")
    assert result.code == 0
    assert words[0] in result.json["systemMessage"]


def test_the_hook_blocks_a_bounded_number_of_times_in_each_turn(tmp_path):
    def blocks(tree, again, verdict="reject"):
        report = {"id": "1", "verdict": verdict, "reason": "", "subject": {"tree": tree}}
        event = {"session_id": "../s", "stop_hook_active": again}
        return "decision" in answer(tmp_path, event, report, "", rounds=2)

    assert [blocks(tree, tree != "a") for tree in "abcd"] == [True, True, False, False]
    assert blocks("e", False)
    assert not blocks("f", False, "error")


def test_doctor_passes_here_and_names_a_bad_policy(swarm, repo):
    healthy = swarm("doctor", "--json", cwd=repo)
    assert (healthy.code, healthy.json["ok"]) == (0, True), healthy.out
    assert {"redis", "sandbox", "workers"} <= {check["name"] for check in healthy.json["checks"]}
    repo.write({POLICY_PATH: "verification:\n  intnet: {}\n"})
    result = swarm("doctor", cwd=repo)
    assert result.code == 4
    assert re.search(r"fail +policy .*intnet", result.out, re.DOTALL)
