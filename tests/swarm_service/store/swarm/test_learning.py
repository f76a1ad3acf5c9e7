from concurrent.futures import ThreadPoolExecutor

import pytest

from swarm_service.fingerprint import patch_fingerprint
from swarm_service.statistics import statistics
from swarm_service.store.learning import HALF_LIFE_SECONDS, Learning
from swarm_service.workflows.verification.lessons import Lessons
from tests.support.repos import make_repo
from verifiers.weighing import Dismissal

NOW = 1_800_000_000


def taught(patch="shop:1", finding="f1"):
    return Lessons(
        repository="shop",
        patch=patch,
        at=NOW,
        context="small",
        seconds={"property": 4},
        finders={finding: "property"},
        agent="codex",
        stopped=True,
        suite_seconds={"python": 70},
    )


def seen(learning, now=NOW):
    belief = learning.beliefs(now)["small"]["property"]
    return pytest.approx((belief.findings, belief.seconds), abs=1e-9)


def test_a_patch_counts_once_and_so_does_each_of_its_findings(redis):
    learning = Learning(redis)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(learning.learn, [taught()] * 8))
    assert seen(learning) == (1, 4)
    learning.learn(taught(finding="f2"))
    assert seen(learning) == (2, 8)
    learning.learn(taught("shop:2"))
    assert seen(learning) == (3, 12)
    assert learning.agents(NOW)["codex"].stopped == pytest.approx(2)
    assert learning.suite_seconds("shop") == {"python": 70}


def test_counts_fade(redis):
    learning = Learning(redis)
    learning.learn(taught())
    assert seen(learning, NOW + HALF_LIFE_SECONDS) == (0.5, 2)


def test_a_dismissal_takes_the_reward_back_once_and_for_good(redis):
    learning = Learning(redis)
    learning.learn(taught())
    learning.learn(taught("shop:2"))
    for by in ("ana", "ben"):
        wish = Dismissal(finding="f1", by=by, reason="meant", at=NOW + 9999)
        assert learning.dismiss("shop", "shop:1", wish).by == "ana"
    learning.learn(taught())
    assert seen(learning) == (1, 8)
    assert (learning.dismissals_made("shop"), learning.dismissals("shop:2")) == (1, {})


def test_statistics_show_a_rewarded_type_gaining(redis):
    learning = Learning(redis)
    for number in range(20):
        learning.learn(taught(f"shop:{number}"))
    learned, unseen = [arm for arm in statistics(learning, NOW).arms if arm.falsifier == "property"]
    assert (learned.context, learned.findings, learned.cpu_seconds) == ("small", 20, 80)
    assert learned.findings_per_minute > unseen.findings_per_minute


def test_a_patch_keeps_its_name_on_a_moved_base_but_not_with_other_indentation(tmp_path):
    filler = "pass\n" * 9
    repo = make_repo(tmp_path / "repo", {"a.py": f"{filler}if x:\n    y\n"})

    def name(ending):
        patched = repo.tree({"a.py": (repo.path / "a.py").read_text() + ending})
        return patch_fingerprint(repo.repository, "shop", "HEAD", patched)

    first = name("z\n")
    repo.commit({"a.py": f"import os\n{filler}if x:\n    y\n"})
    assert name("z\n") == first != name("    z\n")
