"""The tree of a user's uncommitted work, made without writing to their repository."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from swarm_service.submitting.checkout import Checkout
from verifiers.errors import BadInput

_BY_PRODUCTS = ("__pycache__", "*.egg-info", "node_modules", ".coverage", ".DS_Store", ".tox")


@dataclass(frozen=True)
class Snapshot:
    tree: str
    untracked: tuple[str, ...]


def take_snapshot(checkout: Checkout, *, untracked: bool, leave: Collection[Path] = ()) -> Snapshot:
    """Untracked files are listed, and with `untracked` included, except those to `leave`."""
    if checkout.is_bare:
        raise BadInput(f"{checkout.root} has no work tree. Name a revision, or give --patch.")
    if unmerged := checkout.git.text("ls-files", "--unmerged", "-z"):
        path = unmerged.split("\0")[0].partition("\t")[2]
        raise BadInput(f"There is an unresolved conflict in {path}. Resolve it, and `git add` it.")
    index = {"GIT_INDEX_FILE": str(checkout.scratch / "index")}
    with suppress(FileNotFoundError):
        # Git compares each file's time with the index's own, so the copy must keep it.
        shutil.copy2(checkout.index, index["GIT_INDEX_FILE"])
    checkout.git.run("add", "--update", env=index)
    paths = _untracked_work(checkout, index, leave)
    if untracked and paths:
        listing = os.fsencode("\0".join(paths))
        checkout.git.run("update-index", "--add", "-z", "--stdin", stdin=listing, env=index)
    return Snapshot(checkout.git.text("write-tree", env=index), paths)


def _untracked_work(
    checkout: Checkout, index: dict[str, str], leave: Collection[Path]
) -> tuple[str, ...]:
    excluded = [f"--exclude={pattern}" for pattern in _BY_PRODUCTS]
    listing = checkout.git.text("ls-files", "-z", "-o", "--exclude-standard", *excluded, env=index)
    paths = listing.split("\0")[:-1]
    environments = [path[: -len("pyvenv.cfg")] for path in paths if path.endswith("/pyvenv.cfg")]
    named = {os.path.relpath(os.path.realpath(path), checkout.root) for path in leave}
    folders = (*environments, *(f"{name}/" for name in named))
    return tuple(
        path
        for path in paths
        # A name that ends in a slash is another repository.
        if not (path in named or path.startswith(folders) or path.endswith("/"))
        and not _is_our_output(checkout.root / path)
    )


def _is_our_output(path: Path) -> bool:
    """Whether this is the file of `swarm verify > report.json`."""
    with suppress(OSError):
        status = path.lstat()
        return any(os.path.samestat(status, os.fstat(descriptor)) for descriptor in (1, 2))
    return False
