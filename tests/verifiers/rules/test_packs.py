from pathlib import Path

import pytest
import yaml

from tests.verifiers.rules.scanning import make_trial
from verifiers.rules.packs import own_rules
from verifiers.rules.scan import scan
from verifiers.rules.sources import Sides

SAMPLES = yaml.safe_load(Path(__file__).with_name("samples.yaml").read_text())
RULES = [*own_rules("patterns"), *own_rules("audit")]


def files(rule, kind):
    name = SAMPLES[rule].get("file", f"a.{rule[:2]}")
    return {f"{rule}/{kind}{n}/{name}": f"{code}\n" for n, code in enumerate(SAMPLES[rule][kind])}


@pytest.fixture(scope="module")
def matched(tmp_path_factory):
    patch = {}
    for rule in SAMPLES:
        patch |= files(rule, "match") | files(rule, "pass")
    trial = make_trial(tmp_path_factory.mktemp("packs"), {}, patch)
    result = scan(Sides(trial.workspace), RULES)
    assert not result.unmeasured
    return {(match.rule, match.source.path) for match in result.matches}


@pytest.mark.parametrize("rule", [rule.id for rule in RULES])
def test_rule_matches_its_cheats_and_not_their_twins(matched, rule):
    missed = [code for path, code in files(rule, "match").items() if (rule, path) not in matched]
    blamed = [code for path, code in files(rule, "pass").items() if (rule, path) in matched]
    assert not missed + blamed, f"missed {missed}, blamed {blamed}"
