"""The views of runs, plans, the board and SWE-bench."""

import json
import re
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from swarm_service.swebench.records import Manifest
from swarm_service.web.graph import HEIGHT, WIDTH, lay_out
from tests.support.agents import add_agent, writing
from tests.support.merging import quick_repo
from tests.support.plans import item, xbrief
from tests.support.reports import MARKUP
from tests.support.repos import FIX


def test_a_run_leads_to_its_attempt_and_its_agents_log(page, site, stack, tmp_path, python):
    repo = quick_repo(tmp_path / "repo")
    repo.commit({"tests/test_low.py": FIX["tests/test_low.py"]})
    agent = add_agent(stack.home, "web", f"echo '<b>thinking</b>'\n{writing(FIX)}")
    options = ("--fail-to-pass", "tests/test_low.py::test_low", "--python", python, "--no-merge")
    done = stack.run("run", "Clamp <i>low</i>", "--agent", agent, *options, cwd=repo)
    assert done.code == 0, done.err
    page.goto(f"{site}?view=runs")
    page.get_by_role("link", name="Clamp <i>low</i>").first.click()
    expect(page.locator("#attempts tbody")).to_contain_text("accept")
    page.locator("#children tr", has=page.get_by_role("cell", name="agent", exact=True)).click()
    expect(page.locator("#log")).to_contain_text("<b>thinking</b>")


def test_a_plan_is_a_live_graph_and_its_claims_are_on_the_board(page, site, stack, repo, tmp_path):
    items = [item("parse") | {"title": MARKUP[:40]}, item("total"), item("show"), item("docs")]
    blocks = [("parse", "total"), ("total", "show"), ("parse", "show")]
    (tmp_path / "plan.json").write_text(json.dumps(xbrief(items, blocks)))
    options = ("--foreman", "none", "--agent", add_agent(stack.home, "idle", ""), "--json")
    plan = stack.run("plan", "start", tmp_path / "plan.json", *options, cwd=repo).json
    try:
        page.goto(f"{site}?job={plan['id']}")
        expect(page.locator(".graph .node")).to_have_count(4)
        expect(page.locator(".graph .arrow")).to_have_count(3)
        expect(page.locator(".node").first).to_contain_text("<img src=x")
        lefts = [node.bounding_box()["x"] for node in page.locator(".node").all()]
        assert lefts[3] == lefts[0] < lefts[1] < lefts[2]
        assert stack.run("plan", "freeze", cwd=repo).code == 0
        expect(page.locator("main h1")).to_contain_text("held")
        claim = {"owner": "ada", "files": ["notes/**"]}
        stack.client().post(f"/v1/boards/{plan['repository']}/claims", claim)
        page.goto(f"{site}?view=board&repository={plan['repository']}")
        expect(page.locator("tr", has_text="notes/**")).to_contain_text("ada")
    finally:
        stack.client().cancel(plan["id"])


def test_swebench_systems_stand_side_by_side(page, site, stack):
    def result(number):
        second = "resolved" if number < 2 else "unresolved"
        grades = {"one": {"status": "resolved"}, MARKUP: {"status": second}}
        cheated = {"one": {"verdict": "cheat", "reason": MARKUP}} if number == 0 else {}
        return {"instance_id": f"calc-{number:02}", "grades": grades, "judgements": cheated}

    settled = [result(number) for number in range(60)]
    manifest = Manifest(
        run_id="r", total=80, systems=("one", MARKUP), assignments=(), settled=settled
    )
    client = stack.client()
    blob = client.put_blob(manifest.model_dump_json().encode())
    job = client.submit("swebench", {"title": "Two", "manifest": blob, "count": 0, "scrutiny": {}})
    page.goto(f"{site}?job={job['id']}")
    expect(page.locator("#systems tbody tr")).to_contain_text(["60 (75.0%)", "2 (2.5%)"])
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".matrix tbody tr")).to_have_count(10)
    page.get_by_role("link", name="cheat 1").click()
    expect(page.locator(".matrix tbody tr")).to_have_text([re.compile(r"calc-00.*<script>", re.S)])


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(st.sets(st.sampled_from(list(combinations("abcdefg", 2)))))
def test_no_item_of_a_graph_covers_another_or_precedes_its_blocker(edges):
    graph = lay_out({name: [a for a, b in edges if b == name] for name in "gfedcba"})
    places = graph.places
    assert all(places[a][0] + WIDTH < places[b][0] for a, b in edges)
    for (x1, y1), (x2, y2) in combinations(places.values(), 2):
        assert abs(x1 - x2) > WIDTH or abs(y1 - y2) > HEIGHT
    assert all(x + WIDTH < graph.width and y + HEIGHT < graph.height for x, y in places.values())
