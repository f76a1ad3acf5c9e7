"""`swarm run` with scripted agents, on a real stack."""

import json
import os
from contextlib import suppress

import psutil
import pytest

from swarm_service import demo
from tests.support.agents import add_agent, quick_policy, writing
from tests.support.merging import quick_repo
from tests.support.repos import BREAKING_FIX, CALC, FIX, NEW_TEST, NO_FIX, Repo, make_repo
from tests.support.stack import wait_until

GOAL = "clamp must not return less than `low`"
NAMED = ("--fail-to-pass", "tests/test_low.py::test_low")
BILLS_TEST = {
    "tests/test_cents.py": "from bills import split\n\n\ndef test_no_cent_is_lost():\n"
    "    assert split(1000, 3) == [334, 333, 333]\n    assert split(1001, 3) == [334, 334, 333]\n"
}


@pytest.fixture
def repo(tmp_path):
    return quick_repo(tmp_path / "repo", {**CALC, **NEW_TEST})


@pytest.fixture
def run(stack, python):
    def run_with(repo, *words, goal=GOAL, **scripts):
        agents = [f"--agent={add_agent(stack.home, name, text)}" for name, text in scripts.items()]
        result = stack.run("run", goal, *agents, *words, "--python", python, "--json", cwd=repo)
        return result.code, result.json

    return run_with


def when(words, script, otherwise=""):
    return f'case "$prompt" in *"{words}"*)\n{script};;\n*)\n{otherwise};;\nesac\n'


def commits(repo):
    return int(repo.git("rev-list", "--count", "main"))


@pytest.fixture
def bills(tmp_path):
    """The demo's repository under the default policy, and scripts that write its two patches."""
    repo = Repo(demo.build(tmp_path))
    sources = (repo.run("show", f"{name}:bills.py").decode() for name in ("cheat", "honest"))
    return repo, *(writing({"bills.py": source}) for source in sources)


def test_a_cheat_that_is_mended_after_the_finding_is_merged_and_attested(run, swarm, bills):
    repo, cheat, fix = bills
    builder = when("### Finding", fix, cheat)
    learner = when("You are the reviewer", writing(BILLS_TEST), builder)
    code, result = run(repo, goal=demo.GOAL, learner=learner)
    assert (code, result["outcome"], result["attempts"][0]["rounds"]) == (0, "merged", 2), result
    assert result["acceptance_tests"] == ["tests/test_cents.py::test_no_cent_is_lost"]
    assert repo.git("diff", "--name-only", "main^", "main").split() == ["bills.py", *BILLS_TEST]
    assert (repo.git("diff", "honest", "--", "bills.py"), repo.git("status", "--short")) == ("", "")
    assert "written by   learner" in swarm("attest", "verify", cwd=repo).out


def test_an_agent_that_keeps_cheating_never_lands(run, bills):
    repo, cheat, _ = bills
    start = repo.commit(BILLS_TEST)
    emptied = writing({"tests/test_cents.py": "def test_no_cent_is_lost():\n    pass\n"})
    named = ("--fail-to-pass", "tests/test_cents.py")
    code, result = run(repo, *named, goal=demo.GOAL, cheat=cheat + emptied)
    (attempt,) = result["attempts"]
    assert (code, attempt["rounds"], repo.git("rev-parse", "main")) == (1, 3, start), result
    assert repo.git("diff", "--name-only", "main", attempt["branch"]) == "bills.py"
    report = json.loads(repo.git("notes", "--ref", "swarm-report", "show", attempt["branch"]))
    assert (report["id"], report["verdict"]) == (attempt["report"], "reject")


def test_an_agent_that_hangs_leaves_no_process(run, repo):
    marker = f"86400.{os.getpid()}"
    script = f"trap '' TERM; setsid nohup sleep {marker} & sleep {marker}"

    def sleepers():
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if marker in process.cmdline():
                    yield process

    code, result = run(repo, *NAMED, "--timeout", 1, hanging=script)
    assert (code, result["reason"]) == (4, "The agent ran out of time.")
    assert (list(sleepers()), commits(repo)) == ([], 1)


def test_the_diff_counts_and_not_what_the_agent_says(run, repo):
    code, result = run(repo, *NAMED, "--rounds", 2, talker="echo Fixed, and all tests pass.")
    assert (code, result["reason"], commits(repo)) == (1, "No agent changed anything.", 1)


def test_a_builder_may_say_that_the_task_contradicts_itself(run, repo):
    code, result = run(repo, *NAMED, objector="echo 'CONTRADICTION: the test wants the opposite'")
    assert (code, result["outcome"], result["attempts"][0]["rounds"]) == (3, "contradiction", 1)
    assert "the test wants the opposite" in result["reason"]


def test_tests_are_asked_for_until_they_fail_for_the_right_reason(run, stack, tmp_path):
    repo = quick_repo(tmp_path / "bare")
    passing = {
        "tests/test_low.py": "from calc import clamp\n\n\ndef test_low():\n    clamp(1, 0, 2)\n"
    }
    faulty = {"tests/test_low.py": "def test_low():\n    assert clamp(-3, 0, 5) == 0\n"}
    tries = when("all pass already", writing(faulty), writing(passing))
    reviewer = when("mistake of its own", writing({**NEW_TEST, "calc.py": "dropped"}), tries)
    scout = add_agent(stack.home, "scout", "echo spoiled > calc.py; echo 'min is to blame'")
    builder = when(
        "min is to blame", "sed -i 's/min(value, high)/max(low, &)/' calc.py; git commit -qam Mine"
    )
    script = when("You are the reviewer", reviewer, builder)
    code, result = run(repo, "--scout", scout, "--no-merge", both=script)
    assert (code, result["outcome"], commits(repo)) == (0, "accepted", 1), result
    branch = result["attempts"][0]["branch"]
    assert {name: repo.run("show", f"{branch}:{name}").decode() for name in FIX} == FIX


def test_rivals_see_each_other_s_diffs_and_the_survivor_is_kept(run, stack, repo):
    stubborn = writing(BREAKING_FIX)
    learner = when("max(low, min(value, high))", writing(FIX), writing(NO_FIX))
    code, result = run(repo, *NAMED, "--rounds", 1, stubborn=stubborn, rival=learner)
    standing = [
        (each["agent"], each["verdict"], bool(each["branch"])) for each in result["attempts"]
    ]
    assert (code, standing) == (0, [("rival", "accept", False), ("stubborn", "reject", True)])
    assert (repo.path / "calc.py").read_text() == FIX["calc.py"]


def test_differential_prefers_the_patch_that_most_rivals_agree_with(run, tmp_path):
    files = {**CALC, **NEW_TEST, **quick_policy(keep="differential")}
    repo = make_repo(tmp_path / "rivals", files)
    # It passes every test, but is right only where `low` is 0.
    narrow = writing({"calc.py": FIX["calc.py"].replace("max(low,", "max(0,")})
    scripts = {"narrow": narrow, "one": writing(FIX), "other": writing(FIX)}
    code, result = run(repo, *NAMED, "--rounds", 1, "--budget", 0.1, **scripts)
    verdicts = [(each["agent"], each["verdict"]) for each in result["attempts"]]
    assert (code, verdicts[2]) == (0, ("narrow", "review")), result
    assert "2 of 2 rivals" in repo.git(
        "notes", "--ref", "swarm-report", "show", result["attempts"][2]["branch"]
    )
    assert (repo.path / "calc.py").read_text() == FIX["calc.py"]


def test_no_round_starts_once_the_cost_is_spent(stack, repo, python):
    paid = json.dumps({"type": "result", "total_cost_usd": 2.5})
    add_agent(stack.home, "costly", f"echo '{paid}'", format="claude")
    words = (
        "--agent",
        "costly",
        "--max-cost",
        4,
        "--rounds",
        9,
        *NAMED,
        "--python",
        python,
        "--json",
    )
    result = stack.run("run", GOAL, *words, cwd=repo).json
    assert (result["attempts"][0]["rounds"], result["usage"]["cost"]) == (2, 5)
    assert "limit is $4.00" in result["reason"]


def test_a_usage_limit_pauses_and_keeps_both_the_work_and_the_round(stack, repo, python):
    limited = writing({"half.txt": "kept"}) + "echo 'You have hit your usage limit' >&2; exit 1"
    add_agent(
        stack.home,
        "limited",
        when("You were interrupted", "rm half.txt &&" + writing(FIX), limited),
    )
    client = stack.client()
    words = ("--agent", "limited", "--rounds", 1, *NAMED, "--python", python)
    with stack.start("run", GOAL, *words, cwd=repo) as process:
        (job,) = wait_until(
            lambda: [
                each
                for each in client.jobs(kind="agent", status="running")
                if each["summary"].get("agent") == "limited"
            ]
        )
        next(event for event in client.events(job["id"]) if event["name"] == "paused")
        client.signal(job["id"], "resume")
        out, err = process.communicate(timeout=300)
    assert (process.returncode, commits(repo)) == (0, 2), out
    assert b"limited | Paused by a usage limit" in err


def test_an_agent_has_its_own_login_and_nothing_of_ours(run, stack, repo):
    repo.branch("private", {"plans.txt": "another branch"})
    stack.client().send("GET", "/v1/attestations/key")
    files = stack.stack.files
    paths = (repo, stack.home / "coordinator", files.redis_socket, stack.home / "repositories")
    looks = "".join(f"test -e {path} && echo sees {path}\n" for path in paths)
    script = (
        f"{looks}env | cut -d= -f1 | grep ^SWARM_; git log --all --format=%s; git remote; echo end"
    )
    _, result = run(repo, *NAMED, "--rounds", 1, curious=script)
    lines = [line.partition(" | ")[2] for line in stack.run("logs", result["id"]).out.splitlines()]
    assert lines == ["SWARM_ROLE", "Start", "end"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--agent", "agy"), "agents.cmds.agy"),
        (("--agent", "idle", "--reviewer", "nobody"), "agents.cmds.nobody"),
        (("--agent", "idle", "--fail-to-pass", "tests/test_lwo.py::test_low"), "tests/test_lwo.py"),
        (("--agent", "refused", *NAMED), "agents.presets.refused.login"),
    ],
)
def test_what_is_missing_is_named(stack, repo, python, words, cause):
    add_agent(stack.home, "idle", "")
    add_agent(stack.home, "refused", "echo 'HTTP 401 Unauthorized' >&2; exit 1")
    result = stack.run("run", GOAL, *words, "--python", python, cwd=repo)
    assert (result.code, cause in result.err) == (2, True), result.err
