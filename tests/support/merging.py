"""Repositories and reports for tests of merges and attestations."""

from swarm_service.store.reports import save_report
from tests.support.agents import quick_policy
from tests.support.repos import CALC, Repo, make_repo
from tests.support.verification import Play, a_case


def quick_repo(path, files=CALC):
    return make_repo(path, {**files, **quick_policy()})


def feature(name, body="return value + 1", check="== 3"):
    """A new module, with a test of `name(2)`."""
    return {
        f"{name}.py": f"def {name}(value):\n    {body}\n",
        f"tests/test_{name}.py": f"from {name} import {name}\n\n\n"
        f"def test_{name}():\n    assert {name}(2) {check}\n",
    }


def with_origin(repo):
    """A bare clone, which becomes the repository's `origin`."""
    origin = Repo(repo.path.with_name(f"{repo.path.name}-origin.git"))
    repo.git("clone", "--quiet", "--bare", ".", origin.path)
    repo.git("remote", "add", "origin", origin.path)
    repo.git("fetch", "--quiet", "origin")
    return origin


def clone_of(origin, path):
    origin.git("clone", "--quiet", ".", path)
    return Repo(path)


def stored_report(home, repo, base, commit, **changes):
    """Store a report that accepts `commit` against `base`, but for `changes`."""
    report = Play(a_case()).run()
    trees = {"base": repo.git("rev-parse", f"{base}:"), "tree": repo.git("rev-parse", f"{commit}:")}
    subject = report.subject.model_copy(update=trees)
    report = report.model_copy(update={"id": commit[:16], "subject": subject, **changes})
    save_report(home, report)
    return report
