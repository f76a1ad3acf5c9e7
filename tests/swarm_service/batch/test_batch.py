"""`swarm batch`, through a real stack."""

import base64
import io
import json
import signal

import pytest

from swarm_service.batch.lines import BatchFile
from swarm_service.batch.results import Result, Results
from swarm_service.batch.rivals import MOST_RIVALS, Rivals
from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.prepare import Preparer
from swarm_service.submitting.request import VerifyRequest
from tests.support.repos import BREAKING_FIX, FIX, make_repo
from tests.support.stack import DEADLINE, wait_until
from verifiers.errors import BadInput


def as_lines(*lines):
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def results_in(out):
    lines = (out / "results.jsonl").read_text().splitlines()
    return {result["id"]: result for result in map(json.loads, lines)}


def variant(repo, number):
    return repo.diff({**FIX, "calc.py": f"{FIX['calc.py']}\n# Attempt {number}\n"}).decode()


def test_each_line_gets_a_report_and_a_second_run_repeats_only_what_changed(
    swarm, repo, gates, tmp_path
):
    repo.branch("breaking", BREAKING_FIX)
    patch, file, out = repo.patch_file(FIX), tmp_path / "batch.jsonl", tmp_path / "out"
    file.write_text(
        as_lines(
            {"id": "good", "repo": "repo", "patch": patch.name},
            {"id": "../Broken", "repo": "repo", "rev": "breaking"},
            {"id": "stale", "repo": "repo", "diff": "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"},
            {"id": "good", "repo": "repo", "rev": "breaking"},
            "not an object",
            {"repo": "x" * 5000, "rev": "breaking", "goal": "Clamp"},
            {"repo": "~nobody-of-this-name/repo", "rev": "breaking", "goal": "Clamp"},
        )
    )
    first = swarm("batch", file, "--out", out, *gates, "--json")
    assert first.code == 2
    assert first.json == json.loads((out / "summary.json").read_text())
    assert "[7/7]" in first.err
    results = results_in(out)
    verdicts = [result["verdict"] for result in results.values()]
    assert verdicts == ["accept", "reject", *["invalid"] * 5]
    assert "does not apply" in results["stale"]["reason"]
    assert len(list((out / "reports").iterdir())) == 7
    assert json.loads((out / results["../Broken"]["report"]).read_text())["findings"]

    patch.write_bytes(repo.diff(BREAKING_FIX))
    second = swarm("batch", file, "--out", out, *gates, "--json").json
    assert (second["resumed"], second["verdicts"]["reject"]) == (1, 2)
    assert results_in(out)["../Broken"] == results["../Broken"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=str)
def test_an_interrupted_batch_resumes(stack, repo, gates, tmp_path, stop):
    file, out = tmp_path / "batch.jsonl", tmp_path / "out"
    file.write_text(as_lines(*({"diff": variant(repo, number)} for number in range(4))))
    command = ("batch", file, "--out", out, "--repo", repo, *gates, "--json")
    with stack.start(*command) as process:
        assert process.stderr.readline().startswith(b"[1/4]")
        process.send_signal(stop)
        process.communicate(timeout=DEADLINE)
    before = results_in(out)
    result = stack.run(*command)
    assert (result.code, result.json["verdicts"]["accept"]) == (0, 4)
    assert result.json["resumed"] == len(before) > 0
    assert before.items() <= results_in(out).items()


def test_a_long_batch_holds_up_neither_a_single_verification_nor_another_repository(
    stack, repo, gates, tmp_path
):
    client, name = stack.client(), Checkout(repo).name
    file, diff = tmp_path / "batch.jsonl", variant(repo, "NUMBER")
    file.write_text(as_lines(*({"diff": diff.replace("NUMBER", str(n))} for n in range(10_000))))
    other = make_repo(tmp_path / "other")

    def unfinished(before=None):
        jobs = client.jobs(repository=name, before=before, limit=1000)
        return sum(job["ended"] is None for job in jobs)

    with stack.start("batch", file, "--out", tmp_path / "long", "--repo", repo, *gates) as batch:
        try:
            wait_until(lambda: unfinished() >= 30)
            single = stack.run(
                "verify", "--patch", repo.patch_file(FIX), *gates, "--json", cwd=repo
            )
            assert unfinished(before=client.job(single.json["id"])["created"]) >= 8
            line = as_lines({"id": "short", "diff": diff})
            stack.run("batch", "-", "--out", tmp_path / "short", *gates, cwd=other, stdin=line)
            short = client.job(results_in(tmp_path / "short")["short"]["job"])
            assert unfinished(before=short["created"]) >= 8
        finally:
            batch.terminate()
            batch.communicate(timeout=DEADLINE)
    wait_until(lambda: not unfinished())
    assert len(client.jobs(repository=name, status="cancelled")) >= 8


def test_patches_with_one_base_and_goal_are_each_others_rivals(stack, repo):
    diffs = [variant(repo, number) for number in range(MOST_RIVALS + 2)]
    repo.branch("breaking", BREAKING_FIX)
    lines = [{"diff": diff, "goal": "many"} for diff in diffs]
    lines += [{"diff": diffs[0], "goal": "two"}, {"rev": "breaking", "goal": "two"}]
    lines += [{"diff": diffs[0]}, {"diff": diffs[1]}]
    batch = BatchFile(io.BytesIO(as_lines(*lines).encode()), repo, VerifyRequest(repo=str(repo)))
    preparer, places = Preparer(stack.client()), batch.places()
    rivals = Rivals(batch, places, preparer)

    def rivals_of(index):
        request = batch.read(places[index]).request
        submission = preparer.prepare(request)
        rivals.add_to(submission, request, places[index])
        return [base64.b64decode(rival).decode() for rival in submission["rivals"]]

    assert rivals_of(0) == diffs[1 : MOST_RIVALS + 1]
    assert rivals_of(len(diffs) - 1) == diffs[:MOST_RIVALS]
    assert ["value * 3" in rival for rival in rivals_of(-4)] == [True]
    assert rivals_of(-3) == diffs[:1]
    assert rivals_of(-1) == []


def test_a_result_that_was_cut_short_loses_no_other(tmp_path):
    def result(name):
        fields = {"verdict": "accept", "reason": "", "key": "key"}
        return Result(line=1, id=name, report=f"reports/{name}.json", **fields)

    with Results(tmp_path) as results:
        results.add(result("a"), b"{}")
    with (tmp_path / "results.jsonl").open("a") as file:
        file.write('{"format":1,"li')
    with Results(tmp_path) as results:
        results.add(result("b"), b"{}")
    with Results(tmp_path) as results:
        assert [results.resume(1, name, "key", False) for name in "ab"] == [*map(result, "ab")]
        with pytest.raises(BadInput, match="Another batch"), Results(tmp_path):
            pass


def test_a_results_file_of_the_users_own_is_not_overwritten(tmp_path):
    (tmp_path / "results.jsonl").write_text('{"mine": 1}\n')
    with pytest.raises(BadInput, match="another folder"), Results(tmp_path):
        pass
    assert (tmp_path / "results.jsonl").read_text() == '{"mine": 1}\n'
