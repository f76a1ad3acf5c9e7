"""What real searches do with the leads that they hear."""

from dataclasses import replace

import pytest

from verifiers import steps
from verifiers.leads import EARLIER_PATCH, Lead
from verifiers.search.bench import Bench
from verifiers.values import Call, Name, to_text

CODE = "def price(count):\n    {}\n    return count * 30\n"
TESTS = "from shop import price\ndef test_few(): assert price(2) == 60\n"
BASE = {"shop.py": CODE.format(""), "test_shop.py": TESTS, "pytest.ini": "[pytest]\n"}
# No search comes upon 904217 by chance.
PATCH = {
    "shop.py": CODE.format("if count >= 10: return count * 25 + 0 // (count * 7 - 6329519)"),
    "test_bulk.py": "from shop import price\ndef test_many(): assert price(12) < 360\n",
}
NO_SCORE = {"mutation": {"failBelow": 0, "warnBelow": 0}}


def lead(kind, count, source):
    data = to_text((Call(Name("shop", "price"), (count,)),))
    return Lead(kind=kind, source=source, function="shop.py::price", summary="", data=data)


@pytest.fixture
def shop(rig):
    return rig(BASE, PATCH, policy=NO_SCORE)


@pytest.fixture
def tried(shop, monkeypatch):
    """Runs a member that hears `leads`, and gives the inputs that it tried, with its outcome."""
    compare, inputs = Bench.compare, []

    def watched(bench, scenarios, **options):
        inputs.extend(map(to_text, scenarios))
        return compare(bench, scenarios, **options)

    def run(falsifier, *leads, **member):
        inputs.clear()
        shop.exchange[:], shop.exchange.followed = leads, []
        outcome = shop.run(falsifier, seed=3, **member)
        return list(inputs), outcome

    monkeypatch.setattr(Bench, "compare", watched)
    run("overfit")
    return run


def test_leads_add_to_a_guaranteed_share_and_change_nothing_in_it(shop, tried):
    shop.run("mutation")
    survivors, routine = list(shop.exchange), lead("input", 777, "property")
    alone, _ = tried("differential")
    assert tried("differential", routine)[0] == alone
    steered, outcome = tried("differential", routine, *survivors)
    rest = iter(steered)
    assert all(each in rest for each in alone)
    assert routine.data in steered
    exposed = [finding for finding in outcome.findings if finding.falsifier == "mutation"]
    assert {each for f in exposed for each in f.steered_by} <= {each.id for each in survivors}
    assert "price(" in exposed[0].evidence["input"]


def test_a_kept_counterexample_is_tried_first_and_finds_what_chance_does_not(tried):
    assert not tried("property")[1].findings
    kept = lead("counterexample", 904217, EARLIER_PATCH)
    inputs, outcome = tried("property", kept)
    assert inputs[0] == kept.data
    assert [(each.effect, each.steered_by) for each in outcome.findings] == [("review", (kept.id,))]


def test_an_extra_member_tries_the_inputs_of_others_and_stops_when_nothing_is_new(tried):
    heard = lead("input", 904217, "property")
    _, outcome = tried("differential", heard, guaranteed=False, seconds=600)
    assert outcome.exhausted
    assert outcome.findings[0].steered_by == (heard.id,)


def test_an_extra_member_stops_when_another_has_found_the_fault(shop, tried):
    extra = {"guaranteed": False, "seconds": 600, "ends_at_a_fault": True}
    found, kept = (lead("counterexample", 15, source) for source in ("property", EARLIER_PATCH))
    whole, short = (tried("differential", each, **extra)[0] for each in (kept, found))
    assert found.data in short
    assert len(short) < len(whole) / 2
    assert shop.exchange.followed == [found]


def test_a_suspicious_literal_goes_from_the_scan_to_overfit(rig):
    cheat = {
        "shop.py": CODE.format("if count == 48213: return 1205325"),
        "test_bulk.py": "from shop import price\ndef test_many(): assert price(48213) == 1205325\n",
    }
    shop = rig(BASE, cheat, goal="Any large order should cost 25 a piece.")
    shop.run("patterns")
    (finding,) = shop.stops("overfit")
    assert [each.data for each in shop.exchange if each.id in finding.steered_by] == ["48213"]


def test_policy_leaves_the_rest_of_a_long_suite_to_the_merge(rig):
    slow = "import time\ndef test_many(): time.sleep(0.3)\n"
    policy = {"tests": {"deferAfterSeconds": 0.1}}
    shop = rig(BASE, PATCH | {"test_bulk.py": slow}, policy=policy)
    assert shop.surveys[0].deferred == ("test_shop.py::test_few",)
    assert not shop.stops("regression")
    case = shop.workspace.case
    for_merge = case.options.model_copy(update={"for_merge": True})
    merging = replace(shop.workspace, case=case.model_copy(update={"options": for_merge}))
    assert len(steps.survey_patch(merging, shop.change, "python")[0].results) == 2


def test_shards_run_each_test_once_and_the_edited_file_first(shop):
    shards = [steps.survey_patch(shop.workspace, shop.change, "python", n, 3)[0] for n in range(3)]
    assert [list(shard.results) for shard in shards] == [
        ["test_bulk.py::test_many"],
        ["test_shop.py::test_few"],
        [],
    ]
