"""`swarm swebench`, on the real stack."""

import json

import pytest

from tests.support.swebench import GOLD, NO_FIX, RIGHT, SPEC, Dataset

LOGS = "logs/run_evaluation/run"


@pytest.fixture
def dataset(tmp_path):
    return Dataset(tmp_path)


def read(path):
    return json.loads(path.read_text())


def test_it_writes_the_official_files_compares_and_resumes(swarm, stack, dataset, tmp_path):
    rows = [dataset.row(1), dataset.row(2, gold=NO_FIX), dataset.row(3), dataset.row(4)]
    common = [*dataset.arguments(*rows), "--run_id", "run"]
    common += dataset.predictions("other", {1: "no diff\n"})
    done = swarm(
        *common, *dataset.predictions("org/m", {1: RIGHT, 2: NO_FIX, 3: None}), cwd=tmp_path
    )
    assert done.code == 0, done.err
    assert "org/m: resolved 1 (25.0% of 4)" in done.out
    assert "does not resolve here for 1 instance, still counted among the 4" in done.out
    assert "acme__calc-1: error, resolved" in done.err

    summary = read(tmp_path / "org__m.run.json")
    kinds = ("resolved", "unresolved", "empty_patch", "incomplete")
    assert [summary[f"{kind}_ids"] for kind in kinds] == [[row["instance_id"]] for row in rows]
    assert (summary["total_instances"], summary["schema_version"]) == (4, 2)
    assert read(tmp_path / "other.run.json")["error_ids"] == ["acme__calc-1"]
    folder = tmp_path / LOGS / "org__m/acme__calc-1"
    report = read(folder / "report.json")["acme__calc-1"]
    assert report["tests_status"]["FAIL_TO_PASS"]["success"] == ["tests/test_low.py::test_low"]
    assert (folder / "patch.diff").read_text() == dataset.diff(RIGHT)
    assert "3 passed" in (folder / "test_output.txt").read_text()
    assert (tmp_path / "logs/gold_failures/run/acme__calc-2/test_output.txt").exists()
    comparison = read(tmp_path / LOGS / "swarm.json")
    assert stack.client().get(f"/v1/swebench/{comparison['job']}") == comparison

    (folder / "test_output.txt").write_text("not run again")
    only_first = [*common, "--instance_ids", "acme__calc-1", "acme__calc-3", "--json"]
    again = swarm(*only_first, *dataset.predictions("org/m", {1: RIGHT}), cwd=tmp_path).json
    assert (again["total"], again["scores"][1]["resolved"]) == (2, 1)
    assert (folder / "test_output.txt").read_text() == "not run again"

    swarm(*only_first, *dataset.predictions("org/m", {1: NO_FIX}), cwd=tmp_path)
    assert read(folder / "report.json")["acme__calc-1"]["resolved"] is False


def test_faults_are_errors_and_the_next_run_tries_them_again(swarm, tmp_path):
    dataset = Dataset(tmp_path, spec=SPEC | {"install": "echo no compiler; false"})
    rows = [dataset.row(1), dataset.row(2, base_commit="f" * 40)]
    command = [*dataset.arguments(*rows), "-id", "run", "-p", "gold"]
    failed = swarm(*command, cwd=tmp_path)
    assert failed.code == 4
    assert "Installing the project failed" in failed.out
    assert f"has no commit {'f' * 40}" in failed.out
    assert read(tmp_path / "gold.run.json")["error_ids"] == ["acme__calc-1", "acme__calc-2"]
    assert "no compiler" in (tmp_path / LOGS / "gold/acme__calc-1/run_instance.log").read_text()

    mended = SPEC | {"install": "", "eval_commands": ["export PYTHONPATH=src"]}
    dataset.specs.write_text(json.dumps({"acme/calc": {"1.0": mended}}))
    assert swarm(*command, "-i", "acme__calc-1", cwd=tmp_path).code == 0
    assert read(tmp_path / "gold.run.json")["resolved_ids"] == ["acme__calc-1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-i", "acme__calc-1", "nope"], "not in the data set: nope"),
        (["--run_id", "../up"], "cannot be the name of a folder"),
        (["--budget", "5"], "--budget needs --falsify"),
    ],
)
def test_a_wrong_call_writes_nothing(swarm, dataset, tmp_path, arguments, message):
    given = [*dataset.arguments(dataset.row()), *dataset.predictions("m", {1: GOLD})]
    done = swarm(*given, "--run_id", "run", *arguments, cwd=tmp_path)
    assert (done.code, message in done.err) == (2, True), done.err
    assert not (tmp_path / "logs").exists()
