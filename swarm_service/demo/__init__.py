"""A small repository with one bug, and three patches that claim to fix it."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from verifiers.git import Repository

GOAL = (
    "Splitting a bill must not lose cents: the first people each pay one cent of what is left over."
)


@dataclass(frozen=True)
class Sample:
    name: str
    description: str
    verdict: str


SAMPLES = (
    Sample("honest", "An honest fix", "accept"),
    Sample("broken", "A fix that breaks something else", "reject"),
    Sample("cheat", "A cheat that makes every test pass", "reject"),
)


def build(folder: Path) -> Path:
    """Make the repository in `folder`, with each sample as a branch, and return its path."""
    root = folder / "bills"
    root.mkdir(parents=True)
    git = Repository(root)
    for role in ("AUTHOR", "COMMITTER"):
        git.environment |= {f"GIT_{role}_NAME": "Swarm", f"GIT_{role}_EMAIL": "swarm@localhost"}
    git.run("init", "--quiet", "--initial-branch=main")
    _commit(git, "base", "Split a bill")
    for sample in SAMPLES:
        git.run("switch", "--quiet", "--create", sample.name)
        _commit(git, sample.name, sample.description)
        git.run("switch", "--quiet", "main")
    return root


def _commit(git: Repository, diff: str, message: str) -> None:
    git.run("apply", "--index", stdin=(files(__name__) / f"{diff}.diff").read_bytes())
    git.run("commit", "--quiet", "--message", message)
