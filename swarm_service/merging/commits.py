"""Making commits in a repository of our own. The same arguments give the same commit."""

import time
from collections.abc import Sequence

from swarm_service.attestation.notes import SWARM_EMAIL, SWARM_NAME
from swarm_service.intake import build_base
from swarm_service.submission import Submission
from verifiers.errors import BadInput
from verifiers.git import GitError, Repository


class Conflict(Exception):
    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = tuple(paths)


def create_commit(
    repository: Repository,
    tree: str,
    parents: Sequence[str],
    message: str,
    at: float,
    *,
    author_of: str | None = None,
) -> str:
    """Swarm is the committer, and also the author unless that of a commit is kept."""
    from git import Actor, Commit, Repo

    swarm, date = Actor(SWARM_NAME, SWARM_EMAIL), f"{int(at)} +0000"
    with Repo(repository.path) as repo:
        return Commit.create_from_tree(
            repo,
            tree,
            message.replace("\0", "").strip() + "\n",
            parent_commits=[Commit(repo, bytes.fromhex(parent)) for parent in parents],
            author=repo.commit(author_of).author if author_of else swarm,
            committer=swarm,
            author_date=date,
            commit_date=date,
        ).hexsha


def commit_of_diff(repository: Repository, base: str, diff: str, message: str) -> str:
    """A child of `base` with the base64 `diff` applied."""
    side = build_base(repository, Submission(base=base))
    tree = side.apply(diff, "The patch")
    if tree == side.submitted:
        raise BadInput("The patch is empty: it changes nothing in the base.")
    return create_commit(repository, tree, [base], message or "Patch", time.time())


def merged_tree(repository: Repository, ours: str, theirs: str) -> str:
    """The tree of a three-way merge. No merge driver of the repository's is run."""
    command = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    try:
        return repository.text(*command).split("\0")[0]
    except GitError as error:
        if error.code == 1 and error.stdout:
            raise Conflict(error.stdout.decode(errors="replace").split("\0")[1:-1]) from None
        if "unrelated histories" in error.stderr:
            raise BadInput("The patch shares no history with the branch.") from None
        if "usage:" in error.stderr:
            raise BadInput("Merging needs git 2.38 or later on the coordinator.") from None
        raise


def tree_of(repository: Repository, commit: str) -> str:
    return repository.text("rev-parse", f"{commit}^{{tree}}")


def is_ancestor(repository: Repository, commit: str, descendant: str) -> bool:
    try:
        repository.run("merge-base", "--is-ancestor", commit, descendant)
    except GitError as error:
        if error.code != 1:
            raise
        return False
    return True
