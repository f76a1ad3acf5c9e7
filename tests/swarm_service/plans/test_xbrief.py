import json

import pytest
import yaml

from swarm_service.plans.documents import read_document
from swarm_service.plans.handover import continued, handover
from swarm_service.plans.xbrief import load_plan
from tests.support.plans import Simulation, item, work, xbrief
from verifiers.errors import BadInput

TWO = [item("a"), item("b")]


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (xbrief(TWO, status="draft"), "not final: its status is 'draft'"),
        (xbrief([item("a"), item("b", verify_commands=[])]), "eligible.*b: it has no verify_comm"),
        (xbrief([item("a"), item("b", files_scope_confidence="low")]), "b: its scope has low"),
        (xbrief([item(n, status="blocked") for n in "ab"]), "no item .* can start now"),
        (xbrief([*TWO, item("c")], ["ab", "bc", "cb"]), "cycle: b -> c -> b"),
        (xbrief(TWO, ["aa"]), "cycle: a -> a"),
        (xbrief(TWO, [("a", "ghost")]), "unknown id: ghost"),
        (xbrief([*TWO, item("a")]), "More than one item has the id a"),
        (xbrief([*TWO, item("c", status="later")]), r"items\.2\.status.*not 'later'"),
        (xbrief([*TWO, item("c", "../up")]), "Item c: the scope '../up'"),
        ({"plan": xbrief(TWO)["plan"]}, "xBRIEFInfo is missing"),
        (xbrief(TWO) | {"xBRIEFInfo": {"version": "2.0"}}, "version"),
        ([], "must hold keys and values"),
    ],
)
def test_a_refusal_says_why(document, reason):
    with pytest.raises(BadInput, match=reason):
        load_plan(document)


def test_older_names_and_unknown_keys_are_read():
    first = item("a", kind="Refactor", own_key=1) | {
        "narrative": {"Action": "Do it."},
        "subItems": [{"id": "a.1", "title": "It works"}],
        "status": "Pending",
    }
    edges = [
        {"from": "b", "to": "a", "type": "informs"},
        {"from": "a", "to": "b", "type": "blocks"},
    ]
    document = xbrief([first, item("b")], edges=edges, status="proposed", sequence=3)
    document["vBRIEFInfo"] = document.pop("xBRIEFInfo")
    a, b = load_plan(document).items
    assert (a.action, a.criteria, a.refactor, a.blockers) == ("Do it.", ("It works",), True, ())
    assert b.blockers == ("a",)


def test_a_scope_in_one_line_and_a_setting_one_level_up_still_count():
    plan = load_plan(xbrief([item("a", files_scope="a.{c,h}, b"), item("b")], autoAdvance=False))
    assert (plan.items[0].scope, plan.auto_advance) == (("a.c", "a.h", "b"), False)


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_and_yaml_as_people_save_them(tmp_path, dump, encoding):
    document = xbrief([item("1.10"), item("é", agent=None)], metadata={"autoAdvance": False})
    file = tmp_path / "plan"
    file.write_bytes(f"\n{dump(document)}\n".replace("\n", "\r\n").encode(encoding))
    document["plan"]["items"][1]["metadata"].pop("agent")
    assert load_plan(read_document(str(file))) == load_plan(document)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.json", '{"plan": 1,}', "not valid JSON.*line 1"),
        ("a.json", '{"plan": 1, "plan": 2}', "duplicate key 'plan'"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.yaml", "plan:\n\t- x", "line 2"),
    ],
    ids=["comma", "twice", "deep", "tab"],
)
def test_a_broken_file_is_named(tmp_path, name, text, reason):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput, match=reason):
        read_document(str(tmp_path / name))


def test_a_new_plan_takes_over_from_the_record():
    document = xbrief([*TWO, item("c")], ["ac"])
    old = Simulation(document, "builtin", capacity=1)
    old.settle()
    old.end_agent(*old.keys("agent"), work(1))
    old.end_merge(*old.keys("merge"), "merged")
    old.gate("note", reason="Cents, not floats.")
    old.gate("note", reason="Then c.", kind="resume", slot="c")
    old.gate("freeze", reason="Moving house.")
    record = json.loads(json.dumps(handover(old.state)))
    assert record["resumePoint"] == {"description": "Then c.", "itemId": "c"}
    assert record["items"]["b"]["status"] == "in_progress"

    fresh, has_commit = Simulation(document).request, old.state.tip.__eq__
    with pytest.raises(BadInput, match=r"has a completed at .* not on feature/shop"):
        continued(fresh, record, fresh.tip.__eq__, named=True)
    request = continued(fresh, record, has_commit, named=True)
    assert request.hold.reason == "Moving house."
    assert [each.status for each in request.plan.items] == ["completed", "running", "pending"]
    assert [note.text for note in request.notes] == ["Cents, not floats.", "Then c."]
    with pytest.raises(BadInput, match="is for other"):
        continued(request, record | {"issueId": "other"}, has_commit, named=True)
    with pytest.raises(BadInput, match="cannot be used"):
        continued(request, {"version": "1"}, has_commit, named=False)
