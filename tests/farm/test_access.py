"""What a caller on another machine may do, and what it may not."""

import base64
import http.server
import json
import os
import threading

import httpx
import pytest

from swarm_service.client import Busy, Client, Refused, Unreachable
from swarm_service.submitting.prepare import prepare
from swarm_service.submitting.request import VerifyRequest
from swarm_service.version import VERSION_HEADER
from tests.support.farm import TOKEN, Farm, free_port
from tests.support.repos import FIX, make_repo
from tests.support.scripted import script

GIT_PASSWORD = "the-forge-password"
MAX_JOBS = 20


class Forge(http.server.SimpleHTTPRequestHandler):
    """Git over plain HTTP, behind a login."""

    def do_GET(self):
        self.server.paths.append(self.path)
        login = base64.b64encode(f"farm:{GIT_PASSWORD}".encode()).decode()
        if self.path.startswith("/moved"):
            self._answer(302, "Location", self.path.replace("/moved", "/app"))
        elif self.headers.get("Authorization") != f"Basic {login}":
            self._answer(401, "WWW-Authenticate", 'Basic realm="forge"')
        else:
            super().do_GET()

    def _answer(self, status, *header):
        self.send_response(status)
        self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forge")
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), lambda *request: Forge(*request, directory=folder)
    ) as server:
        server.repo, server.paths = make_repo(folder / "app"), []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class FarmWithLogin(Farm):
    def environment(self, name, **settings):
        config = self.folder / "gitconfig"
        helper = f"!f() {{ echo username=farm; echo password={GIT_PASSWORD}; }}; f"
        config.write_text(f'[credential]\nhelper = "{helper}"\n')
        login = {"GIT_CONFIG_GLOBAL": str(config) if name == "coordinator" else os.devnull}
        return super().environment(name, **settings) | login | {"no_proxy": "127.0.0.1"}


@pytest.fixture(scope="module")
def farm(tmp_path_factory, forge):
    limits = {"max_request": "1MiB", "max_upload": "2MiB", "max_jobs": MAX_JOBS}
    with FarmWithLogin(tmp_path_factory.mktemp("farm"), git_hosts=forge.host, **limits) as farm:
        yield farm.start(workers=())


@pytest.fixture(autouse=True)
def _no_open_jobs(farm):
    yield
    for job in farm.client.jobs():
        farm.client.cancel(job["id"])


@pytest.fixture(scope="module")
def call(farm):
    with httpx.Client(base_url=farm.url, timeout=120, trust_env=False) as client:

        def call(method, path, token=None, headers=(), **more):
            login = {"Authorization": f"Bearer {token}"} if token else {}
            return client.request(method, path, headers=login | dict(headers), **more)

        yield call


@pytest.fixture(scope="module")
def submitter(farm):
    return Client(farm.url, farm.token("ci", "submit"))


def pushed(forge, branch, files):
    commit = forge.repo.branch(branch, files)
    forge.repo.git("update-server-info")
    return commit, {"url": f"http://{forge.host}/app/.git", "base": "main", "head": branch}


def test_every_route_but_the_public_ones_needs_a_token(call):
    paths = call("GET", "/openapi.json", TOKEN).json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    for token in (None, "wrong"):
        passed = {path for method, path in routes if call(method, path, token).status_code != 401}
        assert {"/health"} <= passed <= {"/health", "/", "/login"}
    assert len(routes) > 25


@pytest.mark.parametrize(
    ("scope", "allowed"),
    [
        ("read", {"list"}),
        ("submit", {"list", "submit"}),
        ("worker", {"shelve"}),
        ("admin", {"list", "submit", "shelve", "tokens"}),
    ],
)
def test_a_token_opens_only_its_scope(farm, call, scope, allowed):
    token = farm.token(f"a-{scope}", scope)
    answers = {
        "list": call("GET", "/v1/jobs", token),
        "submit": call("POST", "/v1/jobs", token, json={"kind": "script", "request": {}}),
        "shelve": call("PUT", "/v1/shelf?key=k", token, content=b"result"),
        "tokens": call("GET", "/v1/tokens", token),
    }
    assert {name for name, answer in answers.items() if answer.is_success} == allowed
    assert {answers[name].status_code for name in answers.keys() - allowed} <= {403}


def test_a_token_is_created_used_and_revoked_from_the_command_line(farm):
    secret = farm.swarm("token", "create", "build@ci", "--scope", "Read", "--days", 3).out.strip()
    assert farm.swarm("list", token=f" {secret}\r\n").code == 0
    listing = farm.swarm("token", "list").out
    assert ("build@ci" in listing, secret in listing) == (True, False)
    assert secret.encode() not in b"".join(farm.redis.hgetall("swarm:tokens").values())
    assert farm.swarm("token", "revoke", "build@ci").code == 0
    refused = farm.swarm("list", token=secret)
    assert (refused.code, "unknown, expired or revoked" in refused.err) == (2, True)


def test_a_browser_s_login_may_only_read(call):
    assert call("GET", "/v1/jobs", auth=("anyone", TOKEN)).status_code == 200
    assert call("POST", "/v1/drain", auth=("anyone", TOKEN)).status_code == 401


def test_another_version_is_refused_by_name(call):
    answer = call("GET", "/v1/jobs", TOKEN, headers={VERSION_HEADER: "0.0.1"})
    assert answer.status_code == 409
    assert "this is Swarm 0.0.1, and the coordinator runs" in answer.json()["detail"]


@pytest.mark.parametrize(
    "options", [{"python": "/usr/bin/python3"}, {"checkout": "/srv/app"}, {"sandbox": "none"}]
)
def test_not_even_an_admin_reaches_outside_the_sandbox(farm, options):
    with pytest.raises(Refused, match="farm's"):
        farm.client.verify({"repository": "app", "base": "main", "options": options})
    with pytest.raises(Refused, match="farm's"):
        farm.submit({"options": options})


def test_a_case_of_one_s_own_making_needs_an_admin(submitter):
    with pytest.raises(Refused, match="scope admin"):
        submitter.submit("verification", {})


def test_a_submitter_cancels_verifications_and_no_other_work(farm, submitter, forge):
    verification = farm.client.verify(pushed(forge, "cancelled", FIX)[1])["id"]
    assert submitter.cancel(verification)["status"] == "cancelled"
    with pytest.raises(Refused, match="scope admin"):
        submitter.cancel(farm.submit(script(stays=True)))


def test_a_submitter_cannot_choose_a_submodule_s_files(submitter, repo, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.py": "VALUE = 1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
    repo.commit()
    honest = prepare(submitter, VerifyRequest(repo=str(repo), patch=repo.diff(FIX)))
    assert submitter.verify(honest)["id"]
    [commit] = honest["submodules"]
    with pytest.raises(Refused, match="does not show"):
        submitter.verify(honest | {"submodules": {commit: honest["base"]}})


def test_only_an_allowed_host_is_fetched_from(submitter, forge):
    forge.paths.clear()
    for url in (f"http://localhost:{forge.server_port}/app/.git", str(forge.repo)):
        with pytest.raises(Refused) as refusal:
            submitter.verify({"url": url, "base": "main", "head": "main"})
        assert refusal.value.status == 403
    assert not forge.paths


def test_a_redirect_is_not_followed(submitter, forge):
    forge.paths.clear()
    with pytest.raises(Refused, match="cannot fetch"):
        submitter.verify({"url": f"http://{forge.host}/moved/.git", "base": "main", "head": "main"})
    assert {path.split("/")[1] for path in forge.paths} == {"moved"}


def test_the_coordinator_s_git_login_is_used_and_kept_nowhere(farm, submitter, forge):
    commit, submission = pushed(forge, "fix", FIX)
    job = submitter.verify(submission)
    request = json.loads(farm.redis.hget(f"swarm:job:{job['id']}", "request"))
    assert request["case"]["head_commit"] == commit
    assert submitter.verify(submission)["id"] == job["id"]
    files = [path for path in farm.folder.rglob("*") if path.is_file()]
    assert [f.name for f in files if GIT_PASSWORD.encode() in f.read_bytes()] == ["gitconfig"]


def test_a_new_push_to_a_pull_request_cancels_the_one_before(submitter, forge):
    first, second = (
        submitter.verify(pushed(forge, name, {**FIX, name: ""})[1], series="pull/7")["id"]
        for name in ("first", "second")
    )
    assert submitter.job(first)["note"] == f"superseded by job {second}"
    assert submitter.job(second)["ended"] is None


def test_a_request_past_its_limit_is_refused_by_the_setting_s_name(submitter, call):
    with pytest.raises(Refused, match="SWARM_MAX_REQUEST"):
        submitter.put_blob(bytes(20 * 2**20))
    with pytest.raises(Refused, match="SWARM_MAX_UPLOAD"):
        submitter.send("POST", "/v1/repositories/big/objects", bytes(3 * 2**20))
    without_length = call("POST", "/v1/blobs", TOKEN, content=iter([bytes(2**20), b"!"]))
    assert without_length.status_code == 413


def test_a_full_queue_refuses_until_there_is_room(farm):
    jobs = [farm.submit(script(stays=True)) for _ in range(MAX_JOBS)]
    with pytest.raises(Busy, match="SWARM_MAX_JOBS"):
        farm.submit(script())
    farm.client.cancel(jobs[0])
    farm.submit(script())


def test_a_worker_with_a_wrong_token_says_so_and_exits(farm):
    result = farm.swarm("worker", token="wrong")
    assert (result.code, "check SWARM_TOKEN" in result.err) == (2, True), result.err


def test_a_coordinator_that_is_not_there_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(Unreachable, match=url):
        Client(url).health()
