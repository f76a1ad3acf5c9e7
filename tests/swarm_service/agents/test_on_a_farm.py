"""A run on a farm, whose workers share no files with the caller, into a remote."""

import base64
import json
import subprocess

import pytest

from swarm_service.client import Client, Refused
from swarm_service.store.checkpoints import Checkpoints
from swarm_service.store.tokens import Tokens
from swarm_service.submitting.checkout import Checkout
from tests.support.agents import add_agent, quick_policy, writing
from tests.support.farm import TOKEN, Farm, free_port
from tests.support.merging import clone_of, feature, quick_repo, with_origin
from tests.support.repos import CALC, FIX, NEW_TEST, encoded
from tests.support.stack import wait_until

_HALF_THEN_HANG = f"""
case "$prompt" in *"You were interrupted"*) mv half.txt calc.py; exit;; esac
{writing({"half.txt": FIX["calc.py"]})}sleep 3600
"""


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    """The bare repository, and its URL."""
    origin = with_origin(quick_repo(tmp_path_factory.mktemp("git") / "repo", CALC | NEW_TEST))
    port = free_port()
    serve = ["git", "daemon", "--listen=127.0.0.1", f"--port={port}", "--enable=receive-pack"]
    with subprocess.Popen([*serve, "--export-all", f"--base-path={origin.path.parent}"]) as daemon:
        yield origin, f"git://127.0.0.1:{port}/{origin.path.name}"
        daemon.terminate()


@pytest.fixture(scope="module")
def farm(tmp_path_factory, remote):
    folder = tmp_path_factory.mktemp("farm")
    for worker in ("first", "second"):
        add_agent(folder / worker, "halting", _HALF_THEN_HANG)
    host = remote[1].split("/")[2]
    with Farm(folder, git_hosts=host, plugins="", lease_seconds=5) as started:
        yield started.start(["first"])


def test_another_worker_carries_on_from_the_last_snapshot(farm, remote):
    origin, url = remote
    order = {
        "repository": "calc",
        "target": {"location": url, "branch": "main"},
        "agents": ["halting"],
        "options": {"goal": "Respect low", "fail_to_pass": ["tests/test_low.py"]},
    }
    run = farm.client.post("/v1/runs", order)["id"]
    (agent,) = wait_until(lambda: farm.client.jobs(parent=run, kind="agent"))
    checkpoints = Checkpoints(farm.redis, agent["id"])

    def is_saved():
        checkpoints.ask_for_snapshot()
        progress = checkpoints.load().progress
        return progress and progress.work.files

    wait_until(is_saved, 400)
    farm.kill("first")
    farm.start_worker("second")
    assert farm.client.wait(run, 500)["result"]["outcome"] == "merged"
    assert origin.run("show", "main:calc.py").decode() == FIX["calc.py"]
    assert origin.git("notes", "--ref", "swarm-attestation", "show", "main")


def test_a_submitter_cannot_loosen_the_gate_or_command_an_agent(farm, remote):
    secret = Tokens(farm.redis, TOKEN, local=False).create("ci", "submit")
    target = {"location": remote[1], "branch": "main"}
    merge = {"repository": "calc", "target": target, "head": "a" * 40}
    run = {"repository": "calc", "target": target, "agents": ["halting"], "options": {}}
    for path, order, cause in (
        ("/v1/merges", merge | {"policy": ""}, "admin"),
        ("/v1/merges", merge | {"reference": "AAAA"}, "admin"),
        ("/v1/merges", merge | {"submodules": {"b" * 40: "c" * 40}}, "does not show"),
        ("/v1/merges", merge | {"verified": "a" * 16}, "admin"),
        ("/v1/merges", merge | {"options": {"reviewer": "halting"}}, "admin"),
        ("/v1/merges", merge | {"target": target | {"location": str(remote[0])}}, "not a path"),
        ("/v1/merges", merge, "not been uploaded"),
        ("/v1/runs", run, "admin"),
        ("/v1/attestations", {"repository": "calc", "commit": "a" * 40}, "admin"),
    ):
        with pytest.raises(Refused, match=cause):
            Client(farm.url, secret).post(path, order)


def test_a_submitter_s_own_rules_earn_no_attestation(farm, remote, tmp_path):
    repo = clone_of(remote[0], tmp_path / "clone")
    base, head = repo.git("rev-parse", "HEAD"), repo.commit(feature("increment"))
    checkout = Checkout(str(repo.path))
    checkout.upload(farm.client, [base, head])
    submitter = Client(farm.url, Tokens(farm.redis, TOKEN, local=False).create("pr", "submit"))
    order = {"repository": checkout.name, "base": base, "head": head}
    attest = {"repository": checkout.name, "commit": head}
    (own,) = quick_policy().values()

    def verify(**loosened):
        job = submitter.post("/v1/verifications", order | loosened)["id"]
        assert farm.client.wait(job, 500)["result"]["verdict"] == "accept"

    verify(policy=own.replace('"off"', '"off", "reviewer": "off"', 1))
    verify(reference=encoded(repo.run("diff", base, head)))
    with pytest.raises(Refused, match="own rules"):
        farm.client.post("/v1/attestations", attest)
    verify(options={"agent": "a-trusted-name"})
    signed = base64.b64decode(
        farm.client.post("/v1/attestations", attest)["dsseEnvelope"]["payload"]
    )
    assert json.loads(signed)["predicate"]["buildDefinition"]["internalParameters"]["agent"] is None


def test_a_submitter_cannot_merge_without_a_submodule_s_files(farm, remote, tmp_path):
    repo = clone_of(remote[0], tmp_path / "clone")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'b' * 40},vendor")
    repo.git("commit", "--quiet", "--message=Link")
    head = repo.git("rev-parse", "HEAD")
    farm.client.upload("calc", repo.repository, [head])
    target = {"location": remote[1], "branch": "main"}
    submitter = Client(farm.url, farm.token("linker", "submit"))
    job = submitter.post("/v1/merges", {"repository": "calc", "target": target, "head": head})
    result = farm.client.wait(job["id"], 500)["result"]
    assert (result["outcome"], "submodule vendor" in result["reason"]) == ("error", True)
