"""Which commits a request means, and what their history tells."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from swarm_service.submitting.checkout import DEEPEN, Checkout
from verifiers.errors import BadInput
from verifiers.git import GitError

_RECENT_COMMITS = 300
_MOST_FIXED_PATHS = 500
_FIX = re.compile(r"\b((bug|hot)?fix(e[sd])?|bugs?|regression|revert)\b", re.IGNORECASE)
_DEEPEN = f"{DEEPEN}, or give --base."


@dataclass(frozen=True)
class Ancestor:
    commit: str
    tree: str
    subject: str


def recent_history(checkout: Checkout, commit: str, count: int = _RECENT_COMMITS) -> list[Ancestor]:
    """The commit and its nearest ancestors."""
    output = checkout.git.run("rev-list", f"-{count}", "--format=%T %s", commit, "--")
    lines = output.decode(errors="replace").split("\n")
    return [
        Ancestor(header.split()[1], *details.split(" ", 1))
        for header, details in zip(lines[::2], lines[1::2], strict=False)
    ]


def fixes_by_path(checkout: Checkout, history: list[Ancestor]) -> dict[str, int]:
    """How many of these commits were fixes to each file."""
    fixes = "".join(f"{ancestor.commit}\n" for ancestor in history if _FIX.search(ancestor.subject))
    if not fixes:
        return {}
    options = ("--stdin", "-r", "-z", "--name-only", "--no-commit-id")
    listing = checkout.git.run("diff-tree", *options, stdin=fixes.encode())
    paths = Counter(listing.decode(errors="replace").split("\0")[:-1])
    return dict(paths.most_common(_MOST_FIXED_PATHS))


def base_of_work(checkout: Checkout, head: str) -> str:
    """Where the current branch left the default branch."""
    return _fork_from_default(checkout, head, checkout.current_branch()) or head


def base_of_revision(checkout: Checkout, name: str, head: str) -> str:
    """Where a revision left the default branch, or its parent if it is on that branch."""
    fork = _fork_from_default(checkout, head, checkout.current_branch() if name == "HEAD" else name)
    if fork and fork != head:
        return fork
    if parent := checkout.find(f"{head}^"):
        return parent
    if checkout.is_shallow:
        raise BadInput(f"This shallow clone lacks the parent of {name}. {_DEEPEN}")
    raise BadInput(f"{name} is the first commit, so there is no base to compare it with.")


def merge_base(checkout: Checkout, commit: str, *others: str) -> str | None:
    with suppress(GitError):
        return checkout.git.text("merge-base", commit, *others)
    return None


def _fork_from_default(checkout: Checkout, head: str, branch: str | None) -> str | None:
    """None if `branch` is itself the default branch, and has no remote twin."""
    defaults = checkout.default_refs()
    if not defaults:
        raise BadInput(
            "Cannot tell which branch is the default. Name the base with --base"
            + (", after `git fetch --unshallow origin BRANCH`." if checkout.is_shallow else ".")
        )
    others = [ref for ref in defaults if ref != f"refs/heads/{branch}"]
    if not others:
        return None
    if fork := merge_base(checkout, head, *others):
        return fork
    advice = f"This clone is shallow. {_DEEPEN}" if checkout.is_shallow else "Give --base."
    raise BadInput(f"The patch shares no history with {checkout.default_branch()}. {advice}")
