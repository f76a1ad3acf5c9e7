"""A repository whose branches we read and move: one on this machine, or a remote."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from swarm_service.attestation import notes
from swarm_service.merging import checkouts
from swarm_service.workflows.merge.request import Target
from verifiers.errors import BadInput, SwarmError
from verifiers.git import EMPTY_TREE, GitError, Repository
from verifiers.record import digest
from verifiers.secrets import mask

_LOCKS: dict[str, threading.RLock] = {}
_STALLED = (("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60"))


@dataclass(frozen=True)
class Update:
    """None is a ref that does not exist."""

    ref: str
    old: str | None
    new: str | None


class Destination(ABC):
    """Hold `lock` from reading a ref to moving it, so that our own jobs never race."""

    def __init__(self, mirror: Repository, address: str) -> None:
        self.mirror = mirror
        self.address = address
        self.lock = _LOCKS.setdefault(address, threading.RLock())

    def read(self, ref: str) -> str | None:
        """The ref's commit, which is then in the mirror with its ancestry."""
        tracking = f"refs/destinations/{digest(self.address, ref)[:32]}"
        try:
            with self.lock:
                found = notes.fetch_ref(self.mirror, self.address, ref, tracking)
                return notes.resolve(self.mirror, tracking) if found else None
        except GitError as error:
            raise SwarmError(f"The target cannot be read: {mask(error.stderr)}") from None

    def move(self, updates: Sequence[Update]) -> bool:
        """Move all the refs or none. False if one was no longer where it was expected."""
        with self.lock:
            try:
                self._move(updates)
            except GitError as error:
                found = [self.read(update.ref) for update in updates]
                if found == [update.new for update in updates]:
                    return True
                if found != [update.old for update in updates]:
                    return False
                raise SwarmError(f"The target refused the update: {mask(error.stderr)}") from None
        return True

    @abstractmethod
    def settle(self, update: Update) -> str:
        """Bring checkouts up to a branch that has moved. Returns a notice, if one could not be."""

    @abstractmethod
    def _move(self, updates: Sequence[Update]) -> None: ...


class _Remote(Destination):
    def settle(self, update: Update) -> str:
        return ""

    def _move(self, updates: Sequence[Update]) -> None:
        leases = [f"--force-with-lease={update.ref}:{update.old or ''}" for update in updates]
        refspecs = [f"{update.new or ''}:{update.ref}" for update in updates]
        options = ("--quiet", "--atomic", "--no-follow-tags", "--recurse-submodules=no")
        self.mirror.run("push", *options, *leases, "--", self.address, *refspecs)


class _Local(Destination):
    def __init__(self, mirror: Repository, repository: Repository) -> None:
        super().__init__(mirror, str(repository.path))
        self.repository = repository

    def settle(self, update: Update) -> str:
        try:
            for checkout in checkouts.checkouts_of(self.repository, update.ref):
                checkouts.follow(checkout, update.old or EMPTY_TREE, update.new or EMPTY_TREE)
        except SwarmError as error:
            return (
                f"The checkout could not follow ({error}). "
                f"Run `git read-tree -m -u {update.old} {update.new}` in it."
            )
        return ""

    def _move(self, updates: Sequence[Update]) -> None:
        if wanted := [update.new for update in updates if update.new]:
            options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            self.repository.run("fetch", *options, "--no-auto-gc", str(self.mirror.path), *wanted)
        for update in updates:
            if update.ref.startswith("refs/heads/"):
                self._check_checkouts(update)
        null = "0" * len(updates[0].old or updates[0].new or "")
        script = "".join(f"update {u.ref}\0{u.new or null}\0{u.old or null}\0" for u in updates)
        self.repository.run(
            "update-ref",
            "-m",
            "swarm",
            "-z",
            "--stdin",
            stdin=os.fsencode(script),
            env=notes.AS_SWARM,
        )

    def _check_checkouts(self, update: Update) -> None:
        for checkout in checkouts.checkouts_of(self.repository, update.ref):
            if update.new is None:
                raise BadInput(f"{update.ref} is checked out in {checkout.path}, so it stays.")
            # If someone has just committed, the update itself is about to fail.
            if notes.resolve(checkout, "HEAD") == update.old:
                checkouts.check_can_follow(checkout, update.old or EMPTY_TREE, update.new)


def open_destination(mirror: Repository, target: Target) -> Destination:
    if not os.path.isabs(target.location):
        # A redirect could lead to a host that the operator has not allowed.
        direct = (("http.followRedirects", "false"), *_STALLED)
        return _Remote(checkouts.open_repository(mirror.path, *direct), target.location)
    repository = checkouts.open_repository(Path(target.location))
    try:
        folder = repository.text("rev-parse", "--path-format=absolute", "--git-common-dir")
        url = target.remote and repository.text("remote", "get-url", "--push", "--", target.remote)
    except GitError as error:
        raise BadInput(f"{target.location} cannot be merged into: {error.stderr}") from None
    if not url:
        if Path(folder, "shallow").exists():
            raise BadInput(f"{target.location} is shallow. Run `git fetch --unshallow` in it.")
        return _Local(checkouts.open_repository(mirror.path), repository)
    if ":" not in url:
        url = os.path.join(target.location, url)
    settings = (("include.path", f"{folder}/config"), ("core.bare", "true"), *_STALLED)
    return _Remote(checkouts.open_repository(mirror.path, *settings), url)


def branch_ref(mirror: Repository, branch: str) -> str:
    ref = f"refs/heads/{branch}"
    try:
        mirror.run("check-ref-format", ref)
    except (GitError, ValueError):
        raise BadInput(f"{branch!r} is not a valid name for a branch.") from None
    return ref


def read_tip(mirror: Repository, target: Target) -> str:
    tip = open_destination(mirror, target).read(branch_ref(mirror, target.branch))
    if tip is None:
        raise BadInput(f"There is no branch {target.branch} to merge into.")
    return tip
