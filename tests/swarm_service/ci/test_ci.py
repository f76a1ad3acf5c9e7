"""The Action, the GitLab job and the hook, run as their systems would run them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from swarm_service.ci.occasions import Occasion
from swarm_service.submitting.request import VerifyRequest
from tests.support.repos import CALC, FIX
from verifiers.conda import program

ROOT = Path(__file__).parents[3]
BIN = Path(sys.executable).parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
UNSAFE = {"calc.py": "def clamp(text):\n    return eval(text)\n"}


@pytest.fixture
def env(stack):
    outside = ("GITHUB_", "GITLAB_", "CI_", "PRE_COMMIT")
    variables = {name: text for name, text in stack.env.items() if not name.startswith(outside)}
    return variables | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


def run(*command, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, timeout=300, **streams, **options)


@pytest.fixture
def action(repo, env, tmp_path):
    """Runs the Action's second step, on a runner where the first has installed this Swarm."""
    (tmp_path / "swarm-venv").symlink_to(BIN.parent)
    (tmp_path / "step").write_text(ACTION["runs"]["steps"][1]["run"])

    def start(name, commit, event, args="--only audit"):
        (tmp_path / "event.json").write_text(json.dumps(event))
        variables = {
            "ARGUMENTS": args,
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_REF_NAME": "main",
            "GITHUB_SHA": commit,
            "GITHUB_OUTPUT": str(tmp_path / "output"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        }
        return run(sys.executable, "-I", tmp_path / "step", cwd=repo, env=env | variables)

    return start


def subject(folder):
    return json.loads((folder / "swarm-reports/swarm.json").read_text())["subject"]


def test_a_pull_request_is_annotated_against_todays_base(action, repo, tmp_path):
    head = repo.branch("work", UNSAFE)
    base = repo.commit({"later.py": "eval(input())\n"})
    repo.git("merge", "--no-edit", head)
    pull = {"number": 7, "title": "Clamp $(true)\n::error::forged", "body": None}
    done = action("pull_request", repo.git("rev-parse", "HEAD"), {"pull_request": pull})
    assert done.returncode == 3, done.stdout
    first, *rest = done.stdout.splitlines()
    resumed = rest.index(f"::{first.removeprefix('::stop-commands::')}::")
    (annotation,) = rest[resumed + 1 :]
    assert annotation.startswith(
        "::warning title=Swarm review%3A audit/py-eval,file=calc.py,line=2"
    )
    assert (subject(tmp_path)["base_commit"], subject(tmp_path)["goal"]) == (base, pull["title"])
    assert "verdict=review\n" in (tmp_path / "output").read_text()
    assert "Swarm: review" in (tmp_path / "summary").read_text()
    assert len(list((tmp_path / "swarm-reports").iterdir())) == 5


def test_annotations_are_on_the_heads_lines_when_the_base_has_moved_them(action, repo, tmp_path):
    source = CALC["calc.py"]
    head = repo.branch("work", {"calc.py": source.replace("value * 2", "eval(value)")})
    repo.commit({"calc.py": None, "sums.py": f"import os\n\n\n{source}"})
    repo.git("merge", "--no-edit", head)
    pull = {"number": 8, "title": "Double", "body": ""}
    done = action("pull_request", repo.git("rev-parse", "HEAD"), {"pull_request": pull})
    assert "file=calc.py,line=6::" in done.stdout
    assert "sums.py" in (tmp_path / "swarm-reports/swarm.sarif").read_text()


def test_jobs_of_one_pull_request_cancel_only_those_with_their_own_options():
    series = Occasion("HEAD", series="pull/7").series_of
    assert series(VerifyRequest(goal="Old")) == series(VerifyRequest(goal="New", base="main"))
    assert series(VerifyRequest(policy="web.yaml")) != series(VerifyRequest(policy="api.yaml"))


def test_a_merge_group_is_verified_against_the_entry_ahead(action, repo, tmp_path):
    ahead, head = repo.commit(UNSAFE), repo.commit({"other.py": "A = 1\n"})
    group = {"base_sha": ahead, "head_sha": head, "head_commit": {"message": "Add A\n\nWhy."}}
    done = action("merge_group", head, {"merge_group": group})
    assert done.returncode == 0, done.stdout
    assert (subject(tmp_path)["base_commit"], subject(tmp_path)["title"]) == (ahead, "Add A")


@pytest.mark.parametrize(("known", "code"), [(True, 3), (False, 0)])
def test_a_push_covers_all_its_commits_if_the_old_tip_is_known(action, repo, known, code):
    before = repo.git("rev-parse", "HEAD") if known else "0" * 40
    repo.commit(UNSAFE)
    event = {"before": before, "repository": {"default_branch": "main"}}
    assert action("push", repo.commit({"other.py": "A = 1\n"}), event).returncode == code


def test_a_job_with_the_repositorys_secrets_is_refused(action, repo):
    done = action("pull_request_target", repo.commit(UNSAFE), {})
    assert done.returncode == 2
    assert "Use `pull_request`" in done.stdout


def test_args_that_cannot_be_read_are_no_verdict(action):
    done = action("push", "HEAD", {}, args="--goal it's")
    assert done.returncode == 2
    assert "`args` cannot be read: No closing quotation" in done.stdout


def test_the_default_checkout_is_told_its_depth(action, repo):
    commit = repo.commit(UNSAFE)
    repo.write({".git/shallow": f"{commit}\n"})
    done = action("pull_request", commit, {"pull_request": {"number": 1, "title": "", "body": ""}})
    assert done.returncode == 2
    assert "fetch-depth: 0" in done.stdout


def test_an_empty_change_passes(action, repo):
    done = action("workflow_dispatch", repo.commit(), {})
    assert done.returncode == 0
    assert "empty" in done.stdout


def test_the_gitlab_job_leaves_its_artifacts(repo, env):
    job = yaml.safe_load((ROOT / "docs/examples/gitlab-ci.yml").read_text())["swarm"]
    variables = {
        "GITLAB_CI": "true",
        "CI_MERGE_REQUEST_IID": "3",
        "CI_MERGE_REQUEST_TITLE": "Clamp from below",
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": repo.git("rev-parse", "HEAD"),
        "CI_COMMIT_SHA": repo.commit(UNSAFE),
    }
    command = [*shlex.split(job["script"][0]), "--only", "audit"]
    done = run(*command, cwd=repo, env=env | variables)
    assert done.returncode == 3, done.stdout
    assert "calc.py:2" in (repo.path / job["artifacts"]["reports"]["junit"]).read_text()
    assert "Clamp from below" in (repo.path / job["artifacts"]["paths"][0]).read_text()


def test_the_hook_stops_a_bad_push_and_lets_a_good_one_through(repo, env, tmp_path):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    installed = hook | {"language": "system", "args": ["--only", "audit"]}
    config = {"repos": [{"repo": "local", "hooks": [installed]}]}
    repo.commit({".pre-commit-config.yaml": yaml.safe_dump(config)})
    repo.git("clone", "--bare", ".", tmp_path / "origin.git")
    repo.git("remote", "add", "--fetch", "origin", tmp_path / "origin.git")
    repo.branch("good", FIX)
    repo.commit(UNSAFE)
    repo.commit({"other.py": "A = 1\n"})
    place = {"cwd": repo, "env": env | {"PRE_COMMIT_HOME": str(tmp_path / "pre-commit")}}
    run("pre-commit", "install", "--hook-type", "pre-push", check=True, **place)
    refused = run("git", "push", "origin", "main", **place)
    assert refused.returncode == 1
    assert "calc.py:2" in refused.stdout
    passed = run("git", "push", "origin", "good", **place)
    assert passed.returncode == 0, passed.stdout


def test_outside_ci_it_says_what_to_use(repo, env):
    done = run("swarm", "ci", cwd=repo, env=env)
    assert done.returncode == 2
    assert "swarm verify" in done.stdout


@pytest.mark.parametrize(
    "command",
    [
        "check-jsonschema --builtin-schema github-actions action.yml",
        "check-jsonschema --builtin-schema gitlab-ci docs/examples/gitlab-ci.yml",
        "pre-commit validate-manifest .pre-commit-hooks.yaml",
    ],
)
def test_files_are_valid(command, env, tmp_path):
    done = run(*command.split(), cwd=ROOT, env=env | {"PRE_COMMIT_HOME": str(tmp_path)})
    assert done.returncode == 0, done.stdout


def test_actionlint_accepts_the_example_and_the_actions_steps(repo, tmp_path):
    example = (ROOT / "docs/examples/github.yml").read_text().replace("OWNER/swarm@REV", "./swarm")
    # actionlint reads an action's inputs and outputs, but checks steps only in a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = [dict(step) for step in ACTION["runs"]["steps"]]
    steps[1]["shell"] = "python"
    job = {"runs-on": "ubuntu-24.04", "steps": steps}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    repo.write(
        {
            "swarm/action.yml": (ROOT / "action.yml").read_text(),
            ".github/workflows/example.yml": example,
            ".github/workflows/steps.yml": yaml.safe_dump(workflow),
        }
    )
    done = run(program("actionlint", "actionlint", tmp_path), cwd=repo)
    assert done.returncode == 0, done.stdout
