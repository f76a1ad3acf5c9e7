"""`swarm merge` and `swarm approve`, on a real stack."""

import os
import signal
import subprocess

import psutil
import pytest

from swarm_service.submitting.merging import merge_order
from swarm_service.submitting.request import VerifyRequest
from tests.support.merging import clone_of, feature, quick_repo, with_origin
from tests.support.repos import CALC, FIX
from tests.support.stack import wait_until


@pytest.fixture
def repo(tmp_path):
    return quick_repo(tmp_path / "repo")


@pytest.fixture
def enqueue(stack, repo, python):
    def all_at_once(*branches, **fields):
        client = stack.client()
        requests = (VerifyRequest(rev=name, repo=str(repo), python=python) for name in branches)
        orders = [merge_order(client, request, "main", None) | fields for request in requests]
        return [client.post("/v1/merges", order)["id"] for order in orders]

    return all_at_once


def outcomes(client, jobs):
    return [client.wait(job, 500)["result"].get("outcome") for job in jobs]


def test_a_diff_is_merged_into_a_remote_with_its_note(swarm, repo, python, tmp_path):
    origin = with_origin(repo)
    patch = repo.patch_file(FIX)
    merged = swarm(
        "merge", "--patch", patch, "--into", "origin/main", "--python", python, "--json", cwd=repo
    )
    assert (merged.code, merged.json["commit"]) == (0, origin.git("rev-parse", "main"))
    assert repo.git("rev-list", "--count", "main") == "1"
    assert swarm("attest", "verify", cwd=clone_of(origin, tmp_path / "clone")).code == 0
    again = swarm(
        "merge", "--patch", patch, "--remote", origin, "--python", python, "--json", cwd=repo
    )
    assert (again.code, again.json["outcome"]) == (0, "already_merged")


def test_two_patches_that_fail_together_never_both_land(stack, repo, enqueue):
    repo.branch(
        "unclamped",
        feature("negated", "from calc import clamp\n    return clamp(-value, 0, 9)", "== -2"),
    )
    repo.branch("fix", FIX)
    repo.branch("clash", {"calc.py": CALC["calc.py"].replace("value, high", "high, value")})
    repo.branch("behind", feature("behind"))
    client = stack.client()
    jobs = enqueue("fix", "unclamped", "clash", "behind")
    assert outcomes(client, jobs) == ["merged", "rejected", "conflict", "merged"]
    assert repo.git("rev-list", "--count", "--first-parent", "main") == "3"
    assert not (repo.path / "negated.py").exists()


def test_review_waits_for_an_approval_which_is_attested(swarm, repo, python):
    repo.branch("fix", {**FIX, ".github/workflows/ci.yml": "on: push\n"})
    waiting = swarm("merge", "fix", "--python", python, "--json", cwd=repo)
    assert (waiting.code, repo.git("rev-list", "--count", "main")) == (3, "1")
    assert waiting.json["id"] in swarm("approve").err
    moved = repo.commit({"README.md": "Meanwhile.\n"})
    repo.git("config", "user.name", "Approver")
    approved = swarm("approve", waiting.json["id"], "--reason", "CI is meant to change", cwd=repo)
    assert (approved.code, repo.git("rev-parse", "main^")) == (0, moved)
    assert "Approver CI is meant to change" in swarm("attest", "verify", cwd=repo).out
    assert swarm("approve", waiting.json["id"]).code == 2


def test_a_command_that_fails_on_the_merged_result_stops_it(stack, repo, enqueue):
    repo.branch("fix", FIX)
    client = stack.client()
    (job,) = enqueue("fix", commands=["grep -q max calc.py", "echo no; exit 7"])
    result = client.wait(job, 300)["result"]
    assert (result["outcome"], [each["exit_code"] for each in result["commands"]]) == (
        "rejected",
        [0, 7],
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--into", "nowhere"), "no branch nowhere"),
        (("--into", "a..b"), "not a valid name"),
        (("--remote", "nowhere"), "neither a remote"),
        (("--only", "intent"), "--only"),
    ],
)
def test_a_wrong_call_is_named(swarm, repo, words, cause):
    repo.branch("fix", FIX)
    result = swarm("merge", "fix", *words, cwd=repo)
    assert (result.code, cause in result.err) == (2, True), result.err


def test_a_forge_s_squash_is_attested_once_its_tree_is_verified(swarm, repo, python):
    origin = with_origin(repo)
    repo.branch("fix", feature("squashed"))
    assert swarm("verify", "fix", "--python", python, cwd=repo).code == 0
    commit = repo.commit(feature("squashed"), "Squashed by the forge")
    repo.git("push", "--quiet", "origin", "main")
    assert swarm("attest", "create", commit, "--push", "origin", cwd=repo).code == 0
    assert swarm("attest", "verify", commit, cwd=origin).code == 0
    assert swarm("attest", "create", repo.commit({"calc.py": ""}), cwd=repo).code == 1


def test_queued_merges_survive_the_coordinator_s_death(stack, repo, python, enqueue):
    count = int(os.environ.get("QUEUED_MERGES", 8))
    start, names = repo.git("rev-parse", "main"), [f"part{number}" for number in range(count)]
    for name in names:
        repo.branch(name, feature(name))
    client = stack.client()
    jobs = enqueue(*names)

    def landed():
        return int(repo.git("rev-list", "--count", "--first-parent", f"{start}..main"))

    children = psutil.Process(stack.stack.files.read_state()["pid"]).children()
    (coordinator,) = (each for each in children if "swarm_service.serve" in each.cmdline())
    wait_until(lambda: landed() >= count // 4, 900)
    os.kill(coordinator.pid, signal.SIGKILL)
    assert landed() < count
    assert outcomes(client, jobs) == ["merged"] * count
    assert (landed(), repo.git("status", "--short")) == (count, "")
    assert (
        f"{count} of {count} commits attested"
        in stack.run("attest", "verify", f"{start}..main", cwd=repo).out
    )
    suite = subprocess.run([python, "-m", "pytest", "-q"], cwd=repo, capture_output=True)
    assert f"{count + 2} passed".encode() in suite.stdout
