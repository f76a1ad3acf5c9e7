"""Keeping a person's checkout in step with a branch that we move, without touching their work."""

import os
from pathlib import Path

from verifiers.errors import BadInput
from verifiers.git import GitError, Repository

_OPERATIONS = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


def open_repository(path: Path, *settings: tuple[str, str]) -> Repository:
    """A repository under the user's git settings, less those that run the repository's code."""
    repository = Repository(path, users=True)
    variables = repository.environment
    quiet = (("core.hooksPath", os.devnull), ("core.fsmonitor", "false"), ("gc.auto", "0"))
    for key, value in (*settings, *quiet, ("submodule.recurse", "false")):
        count = int(variables.get("GIT_CONFIG_COUNT", 0))
        variables[f"GIT_CONFIG_KEY_{count}"], variables[f"GIT_CONFIG_VALUE_{count}"] = key, value
        variables["GIT_CONFIG_COUNT"] = str(count + 1)
    return repository


def checkouts_of(repository: Repository, ref: str) -> list[Repository]:
    """The work trees that have `ref` checked out. Raises if one is midway through changing it."""
    found = []
    for record in repository.text("worktree", "list", "--porcelain", "-z").split("\0\0"):
        first, *attributes = record.split("\0")
        path = Path(first.removeprefix("worktree "))
        on_branch = f"branch {ref}" in attributes
        if (on_branch or "detached" in attributes) and (path / ".git").exists():
            checkout = open_repository(path)
            if operation := _operation(checkout, ref, on_branch=on_branch):
                raise BadInput(f"A {operation} is under way in {path}. Finish or abort it first.")
            if on_branch:
                found.append(checkout)
    return found


def check_can_follow(checkout: Repository, old: str, new: str) -> None:
    """Raise if going from `old` to `new` would overwrite anything that is not committed."""
    checkout.run("update-index", "-q", "--refresh")
    try:
        checkout.run("read-tree", "--dry-run", "-m", "-u", old, new)
    except GitError as error:
        raise _in_the_way(checkout, error.stderr.removeprefix("error: ")) from None
    # Git itself overwrites ignored files without a word.
    changed = checkout.text("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", old, new)
    for path in changed.split("\0")[:-1]:
        for part in (Path(path), *Path(path).parents[:-1]):
            file = checkout.path / part
            blocks = os.path.lexists(file) and (part == Path(path) or not file.is_dir())
            if blocks and checkout.run("ls-files", "--others", "--", f":(literal){part}"):
                raise _in_the_way(checkout, f"{part} is not tracked.")


def follow(checkout: Repository, old: str, new: str) -> None:
    """Update the files that differ between the commits. Doing it twice changes nothing."""
    checkout.run("update-index", "-q", "--refresh")
    checkout.run("read-tree", "-m", "-u", old, new)


def _operation(checkout: Repository, ref: str, *, on_branch: bool) -> str | None:
    folder = Path(checkout.text("rev-parse", "--absolute-git-dir"))
    for head_name in folder.glob("rebase-*/head-name"):
        if os.fsdecode(head_name.read_bytes()).strip() == ref:
            return "rebase"
    marked = (name for file, name in _OPERATIONS.items() if (folder / file).exists())
    return next(marked, None) if on_branch else None


def _in_the_way(checkout: Repository, cause: str) -> BadInput:
    return BadInput(
        f"The merge would overwrite uncommitted work in {checkout.path}, so nothing was changed. "
        f"Commit or stash it, and merge again. {cause}"
    )
