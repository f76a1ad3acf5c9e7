"""The page in Chromium, against a real stack."""

import json
import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from swarm_service.formats import render
from swarm_service.store.reports import save_report
from tests.support.browser import serving
from tests.support.reports import MARKUP, sample_diff, sample_report
from tests.support.repos import FIX, make_repo
from verifiers.report import Report

UNSAFE = {"calc.py": "def clamp(text):\n    return eval(text)\n"}
TABS = ("Batches", "Runs", "Merges", "Plans", "Board", "SWE-bench", "Learning", "Farm")


def unique():
    return os.urandom(6).hex()


def audited(swarm, repo, files=UNSAFE, title="Change"):
    return swarm("verify", repo.commit(files, title), "--only", "audit", "--json", cwd=repo).json


@pytest.fixture(scope="module")
def full_report(stack, tmp_path_factory):
    """A real job and patch, whose report and log have markup in every text."""
    repo = make_repo(tmp_path_factory.mktemp("repo"))
    files = {"calc.py": f"def clamp():\n    # {MARKUP}\n    pass\n", "<img src=x>.txt": MARKUP}
    real = Report.model_validate(audited(stack.run, repo, files, MARKUP))
    subject = real.subject.model_copy(update={"goal": MARKUP})
    save_report(stack.home / "coordinator", sample_report(MARKUP, id=real.id, subject=subject))
    stack.client().append_log(real.id, MARKUP, MARKUP)
    return real.id


def sign_in(page, address, token):
    page.goto(address)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def new_token(stack, scope):
    name = unique()
    return name, stack.client().post("/v1/tokens", {"name": name, "scope": scope})["secret"]


def test_it_needs_a_login_and_ends_with_its_token(stranger, site, stack):
    assert stranger.request.get(f"{site}view").status == 401
    sign_in(stranger, site, "wrong")
    expect(stranger.locator("#login")).to_contain_text("unknown")
    name, token = new_token(stack, "read")
    sign_in(stranger, site, token)
    expect(stranger.locator(".who")).to_contain_text(name)
    stack.client().send("DELETE", f"/v1/tokens/{name}")
    expect(stranger.get_by_label("Token")).to_be_visible()
    expect(stranger.locator("main")).to_have_count(0)


def test_a_link_signs_in_once(signed_in, stranger, link):
    stranger.goto(link)
    expect(stranger.locator("#login")).to_contain_text("has been used")


def test_ui_opens_a_job_and_takes_its_token_back(stranger, stack, full_report):
    before = stack.client().get("/v1/tokens")
    with serving(stack, full_report[:8]) as link:
        stranger.goto(link)
        expect(stranger.locator(".verdict")).to_contain_text(full_report)
        assert "code" not in stranger.url
    assert stack.client().get("/v1/tokens") == before


def test_another_site_cannot_ask_or_frame_and_is_sent_no_cookie(page, site, stack, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{site}"></iframe>')
    headers = {"Authorization": f"Bearer {new_token(stack, 'read')[1]}"}
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        with page.context.new_page() as foreign:
            foreign.goto(f"http://127.0.0.1:{other.server_port}/")
            assert not foreign.frames[1].url.startswith(site)
            ask = "([url, headers]) => fetch(url, {headers}).then(() => 'read', () => 'refused')"
            assert foreign.evaluate(ask, [f"{site}v1/jobs", headers]) == "refused"
        other.shutdown()
    assert not page.context.cookies()
    assert page.request.get(f"{site}view", headers=headers).status == 200
    headers["Sec-Fetch-Site"] = "cross-site"
    assert page.request.get(f"{site}view", headers=headers).status == 403


def test_markup_stays_text_under_a_strict_policy(page, site, full_report):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    policy = page.goto(f"{site}?q={full_report}").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|http", policy)
    expect(page.locator("a.title")).to_contain_text("<img src=x")
    page.locator("a.title").click()
    page.locator("#logs a").click()
    for part in ("h1", ".reason", ".diff", "#goal", "#log", ".paste", "#steering", ".worker"):
        expect(page.locator(part).first).to_contain_text("<script>alert(2)</script>")
    expect(page.locator("#view img, #view script")).to_have_count(0)
    assert all(url.startswith(site) for url in requests)


def test_a_verification_shows_findings_on_their_lines_and_what_steered_what(
    page, site, full_report
):
    page.goto(f"{site}?job={full_report}")
    above = page.locator(".diff tr:has(+ .remark)")
    expect(above).to_contain_text(["# <img", "pass"])
    expect(page.locator(".remark")).to_contain_text(["audit", "-max"])
    expect(page.locator(".timeline .arrow")).to_have_count(1)
    expect(page.locator("#steering")).to_contain_text("mutation-0 steered property-0")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("def t():\n <img")
    with page.expect_download() as download:
        page.get_by_role("button", name="SARIF").click()
    assert json.loads(download.value.path().read_text())["version"] == "2.1.0"


def test_clean_unmeasured_and_broken_layers_differ_without_color(page, site, full_report):
    page.goto(f"{site}?job={full_report}")
    looks = "e => [getComputedStyle(e).borderStyle, e.querySelector('.mark').textContent]"
    states = ("pass", "unmeasured", "error")
    borders, marks = zip(
        *(page.locator(f".layer.{s}").first.evaluate(looks) for s in states), strict=True
    )
    assert len(set(borders)) == len(set(marks)) == 3


def test_every_view_fits_a_phone_in_light_and_dark(page, site, full_report):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(f"{site}?job={full_report}")
    expect(page.locator(".diff").first).to_be_visible()
    for tab in ("Verifications", *TABS):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
        page.get_by_role("navigation", name="Sections").get_by_role("link", name=tab).click()
        expect(page.locator("main h1")).to_have_text(tab)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_list_is_live_and_works_by_keyboard(page, site, swarm, repo):
    word = unique()
    page.goto(f"{site}?q=none-such")
    expect(page.locator(".empty")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.press("Control+a")
    page.keyboard.type(word.upper())
    audited(swarm, repo, title=f"{word} first")
    expect(page.locator("tbody .badge")).to_contain_text(["review"])
    page.get_by_role("link", name=word).focus()
    audited(swarm, repo, {"a.py": "A = 1\n"}, f"{word} second")
    expect(page.locator("tbody .badge")).to_contain_text(["accept", "review"])
    expect(page.get_by_role("link", name="first")).to_be_focused()
    page.keyboard.press("k")
    page.keyboard.press("Enter")
    expect(page.locator("main h1")).to_contain_text(f"{word} second")
    page.go_back()
    page.get_by_role("link", name="review 1").press("Enter")
    expect(page.locator("a.title")).to_have_text([f"{word} first"])
    page.get_by_role("link", name="Verifications").click()
    expect(page.get_by_label("Filter")).to_have_value("")


def test_only_an_admin_can_dismiss(page, stranger, site, stack, swarm, repo):
    address = f"{site}?job={audited(swarm, repo)['id']}"
    sign_in(stranger, address, new_token(stack, "submit")[1])
    expect(stranger.locator(".finding")).to_be_visible()
    expect(stranger.locator("[data-act]")).to_have_count(0)
    page.goto(address)
    page.get_by_role("button", name="Dismiss").press("Enter")
    page.keyboard.type("The text is ours")
    page.keyboard.press("Enter")
    expect(page.locator(".dismissed")).to_contain_text("The text is ours")
    assert swarm("verify", "HEAD", "--only", "audit", cwd=repo).code == 0


def test_a_running_verification_shows_progress_and_can_be_cancelled(
    page, site, stack, repo, python
):
    word = unique()
    endless = {"tests/test_wait.py": "import time\n\ndef test_wait():\n    time.sleep(900)\n"}
    commit = repo.commit(UNSAFE | endless, word)
    with stack.start("verify", commit, "--python", python, cwd=repo) as process:
        try:
            page.goto(f"{site}?q={word}")
            page.get_by_role("link", name=word).click()
            expect(page.locator(".reason")).to_contain_text("Running the tests")
            page.get_by_role("button", name="Cancel verification").click()
            page.get_by_role("dialog").get_by_role("button", name="Cancel verification").click()
            expect(page.locator("main h1")).to_contain_text("cancelled")
            assert process.wait(120) == 4
        finally:
            process.terminate()


def test_a_merge_in_review_is_approved_from_its_verification(page, site, swarm, repo, python):
    word = unique()
    repo.branch("work", {".swarm/README.md": "Gates live here.\n"}, word)
    asked = swarm("merge", "work", "--python", python, "--budget", "0.1", cwd=repo)
    assert asked.code == 3, asked.err
    page.goto(f"{site}?view=merges&q={word}")
    page.get_by_role("link", name=word).click()
    page.get_by_role("link", name="The deciding verification").click()
    expect(page.locator(".layers")).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    page.get_by_label("Reason").fill("Only a note")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Part of the merge").click()
    expect(page.locator("main h1")).to_contain_text("merged")
    expect(page.locator(".notice")).to_contain_text("Only a note")
    assert repo.git("show", "main:.swarm/README.md") == "Gates live here."


def test_a_batch_shows_its_tally_and_its_verifications(page, site, swarm, repo, tmp_path):
    file = tmp_path / f"{unique()}.jsonl"
    patches = {"unsafe": UNSAFE, "fine": FIX}
    lines = [{"id": n, "patch": str(repo.patch_file(files, n))} for n, files in patches.items()]
    file.write_text("".join(f"{json.dumps(line)}\n" for line in [*lines, {"patch": "missing"}]))
    swarm("batch", file, "--out", tmp_path / "out", "--repo", repo, "--only", "audit")
    page.goto(f"{site}?view=batches&q={file.stem}")
    expect(page.locator("tbody")).to_contain_text("3 of 3 · 1 accept · 1 invalid · 1 review")
    page.get_by_role("link", name=file.name).click()
    expect(page.locator("a.title")).to_have_text(["fine", "unsafe"])


def test_an_unknown_job_is_said_to_be(page, site):
    page.goto(f"{site}?job=nothing")
    expect(page.locator("#trouble")).to_contain_text("there is no job 'nothing'")


def test_the_html_report_stands_alone(stranger, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(render(sample_report(MARKUP), "html", sample_diff(MARKUP)))
    requests = []
    stranger.on("request", lambda request: requests.append(request.url))
    stranger.goto(file.as_uri())
    expect(stranger.locator(".layer.unmeasured")).to_have_css("border-style", "dashed")
    expect(stranger.locator("img, script")).to_have_count(0)
    assert requests == [file.as_uri()]
