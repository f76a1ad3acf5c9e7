"""The Procfile under honcho, with TLS on every connection, and Flower in a real browser."""

import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from kombu.exceptions import OperationalError
from playwright.sync_api import expect, sync_playwright
from redis import RedisError

from swarm_service.coordinator.publisher import Publisher
from swarm_service.store.connection import connect
from tests.support.agents import add_agent, writing
from tests.support.farm import PASSWORD, ROOT, Farm, free_port
from tests.support.repos import FIX, make_repo
from tests.support.scripted import script, task
from tests.support.stack import LocalStack, wait_until

TITLE = "Fix <img src=x onerror=alert(1)> & more"
AGENT = "scribe"
PATIENCE = 120_000


def make_certificate(folder):
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", "/CN=farm", "-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-keyout", folder / "key.pem", "-out", folder / "certificate.pem"]
    subprocess.run(command, check=True, capture_output=True)
    return folder / "certificate.pem", folder / "key.pem"


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    certificate, key = make_certificate(folder)
    api, redis, flower = free_port(), free_port(), free_port()
    settings = {
        "url": f"https://127.0.0.1:{api}",
        "listen": f"127.0.0.1:{api}",
        "flower_listen": f"127.0.0.1:{flower}",
        "redis_url": f"rediss://:{PASSWORD}@127.0.0.1:{redis}/0?ssl_ca_certs={certificate}",
        "tls_certificate": certificate,
        "tls_key": key,
    }
    with pytest.MonkeyPatch.context() as patch, Farm(folder, **settings) as farm:
        patch.setenv("SSL_CERT_FILE", str(certificate))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
        tls = ("--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no")
        farm.start_redis("--port", 0, "--tls-port", redis, *tls)
        add_agent(folder / "honcho", AGENT, writing({"NOTES.md": "Done.\n"}))
        farm.launch("honcho", ["honcho", "--procfile", ROOT / "Procfile", "start"])
        farm.wait_for_workers(1, "honcho")
        farm.flower = f"https://127.0.0.1:{flower}"
        farm.trust = ssl.create_default_context(cafile=certificate)
        farm.reader = farm.token("watcher", "read")
        wait_until(lambda: listens(farm.flower, farm.reader, farm.trust))
        yield farm


def get(url, password=None, trust=True):
    login = password and ("anyone", password)
    return httpx.get(url, auth=login, verify=trust, timeout=120, trust_env=False)


def listens(flower, password, trust=True):
    """Flower knows only of what has happened since it began to hear the workers."""
    try:
        return get(f"{flower}/workers?json=1", password, trust).json()["data"]
    except (httpx.TransportError, ValueError):
        return False


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def logged_in(browser, password):
    login = {"username": "anyone", "password": password}
    page = browser.new_page(http_credentials=login, ignore_https_errors=True)
    page.set_default_timeout(PATIENCE)
    return page


def test_flower_shows_each_falsifier_with_its_type_and_patch(farm, browser, tmp_path):
    repo = make_repo(tmp_path / "shop")
    repo.branch("fix", FIX, TITLE)
    arguments = ("--repo", repo, "--only=patterns", "--only=audit", "--json")
    job = farm.swarm("verify", "fix", *arguments).json["id"]
    farm.run(script(task("of another job")))

    page = logged_in(browser, farm.reader)
    page.goto(f"{farm.flower}/tasks?worker=swarm%40%20kwargs%3Ajob%3D{job}")
    rows = page.locator("#tasks-table tbody tr")
    expect(rows.filter(has_text="SUCCESS")).to_have_count(2, timeout=PATIENCE)
    assert rows.count() == 2
    for falsifier in ("patterns", "audit"):
        text = rows.filter(has_text=f"falsify.{falsifier}").text_content()
        assert all(part in text for part in (TITLE, "shop", job))
    assert rows.locator("img").count() == 0

    rows.first.locator("a[href*='/task/']").first.click()
    expect(page.locator("body")).to_contain_text(TITLE, timeout=PATIENCE)


def test_flower_shows_an_agent_s_run_with_its_name_and_goal(farm, browser, tmp_path):
    repo = make_repo(tmp_path / "shop", {"README.md": "A shop.\n"})
    base = repo.git("rev-parse", "HEAD")
    farm.client.upload("shop", repo.repository, [base])
    request = {"repository": "shop", "base": base, "agent": AGENT, "prompt": "Go", "title": TITLE}
    job = farm.client.submit("agent", request, repository="shop")["id"]

    page = logged_in(browser, farm.reader)
    assert farm.client.wait(job, 300)["result"]["work"]["files"]
    page.goto(f"{farm.flower}/tasks?worker=swarm%40%20kwargs%3Ajob%3D{job}")
    row = page.locator("#tasks-table tbody tr").filter(has_text="SUCCESS")
    expect(row.locator("td").first).to_have_text("agent", timeout=PATIENCE)
    assert all(part in row.text_content() for part in (TITLE, "shop", AGENT, "builder"))


def test_flower_shows_why_a_task_failed(farm, browser):
    farm.run(script(task("t", do="fail", kind="cannot_verify", message="no compiler")))
    tasks = f"{farm.flower}/api/tasks?state=FAILURE"
    [failed] = wait_until(lambda: get(tasks, farm.reader, farm.trust).json())
    page = logged_in(browser, farm.reader)
    page.goto(f"{farm.flower}/task/{failed}")
    expect(page.locator("body")).to_contain_text("no compiler", timeout=PATIENCE)


def test_flower_needs_a_token_that_may_read(farm, browser):
    assert logged_in(browser, "wrong").goto(f"{farm.flower}/tasks").status == 401
    revoked, worker = farm.token("leaver", "read"), farm.token("machine", "worker")
    assert get(farm.flower, revoked, farm.trust).status_code == 200
    farm.client.send("DELETE", "/v1/tokens/leaver")
    for path in ("/", "/metrics", "/api/tasks", "/broker"):
        for password in (None, revoked, worker):
            assert get(farm.flower + path, password, farm.trust).status_code == 401


def test_flower_shows_no_secret_and_changes_nothing(farm):
    [worker] = farm.client.workers()
    name = f"swarm@{worker['name']}"

    def page(path):
        return get(farm.flower + path, farm.reader, farm.trust)

    wait_until(lambda: "conf" in page("/api/workers?refresh=1").json().get(name, {}))
    for path in ("/api/workers", f"/worker/{name}", "/broker"):
        assert (page(path).status_code, PASSWORD in page(path).text) == (200, False)
    assert f"verify.{worker['name']}" in page("/broker").text
    shutdown = f"{farm.flower}/api/worker/shutdown/{name}"
    answer = httpx.post(shutdown, auth=("", farm.reader), verify=farm.trust, trust_env=False)
    assert answer.status_code == 403


def test_a_certificate_that_is_not_trusted_is_refused(farm, tmp_path, monkeypatch):
    other, _ = make_certificate(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(other))
    address = farm.settings["redis_url"].partition("?")[0]
    with pytest.raises(RedisError, match="certificate verify failed"):
        connect(address).ping()
    with pytest.raises(OperationalError, match="certificate verify failed"):
        Publisher(address).connect()
    refused = farm.swarm("list")
    assert (refused.code, "is not trusted" in refused.err) == (2, True)


def test_honcho_stops_every_process(farm):
    family = psutil.Process(farm.processes["honcho"].pid).children(recursive=True)
    farm.processes["honcho"].terminate()
    farm.processes["honcho"].wait(120)

    def lives(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(lives, family)))
    assert "is draining" in farm.log("honcho")


def test_flower_watches_the_local_stack_with_a_password_of_its_own(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with LocalStack(tmp_path) as stack, stack.start("flower", "--listen", address) as flower:
        try:
            password = flower.stdout.readline().split()[-1].decode()
            wait_until(lambda: listens(f"http://{address}", password))
            assert get(f"http://{address}").status_code == 401
        finally:
            flower.terminate()
        assert flower.wait(120) == 0
