"""From a request to a submission: find both sides, and upload what the farm lacks."""

import base64
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarm_service.client import Client
from swarm_service.home import swarm_home
from swarm_service.submitting import revisions
from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.request import STANDARD_INPUT, VerifyRequest
from swarm_service.submitting.snapshot import take_snapshot
from swarm_service.submitting.submodules import Submodules
from verifiers.errors import BadInput

POLICY_FILE = ".swarm/gates.yaml"

_FALLBACK_IDENTITY = ("-c", "user.name=Swarm", "-c", "user.email=swarm@localhost")


class EmptyPatch(BadInput):
    """There is no work to verify."""


@dataclass(frozen=True)
class _Sides:
    """`base` and `head_commit` are commits, and `head` is a tree."""

    base: str
    title: str
    head: str | None = None
    head_commit: str | None = None
    notices: tuple[str, ...] = ()


def prepare(client: Client, request: VerifyRequest, *, history: bool = False) -> dict[str, Any]:
    """A `Submission` as JSON. With `history`, its sides are commits, sent with their ancestry."""
    return Preparer(client, history=history).prepare(request)


class Preparer:
    """Prepares many requests. Diffs on one base share the work, and see it as it first was."""

    def __init__(self, client: Client, *, history: bool = False) -> None:
        self._client = client
        self._history = history
        self._bases: dict[tuple[str, str | None, bool], dict[str, Any]] = {}

    def prepare(self, request: VerifyRequest) -> dict[str, Any]:
        contents = request.contents()
        diff = base64.b64decode(contents["patch"] or "")
        if request.patch is None or b"Subproject commit " in diff:
            sent = self._send(request, diff)
        else:
            key = (request.repo_path, request.base, request.policy is None)
            sent = self._bases[key] = self._bases.get(key) or self._send(request, diff)
        submission = {**sent, **contents, "options": {**sent["options"], **contents["options"]}}
        if isinstance(request.patch, str) and request.patch != STANDARD_INPUT:
            submission["title"] = _as_text(os.path.basename(request.patch))
        return submission

    def _send(self, request: VerifyRequest, diff: bytes) -> dict[str, Any]:
        checkout = Checkout(request.repo)
        if request.patch is not None:
            sides = _Sides(checkout.commit(request.base or "HEAD"), title="")
        elif request.rev is not None:
            sides = _revision(checkout, request.rev, request.base)
        else:
            sides = _current_work(checkout, request, local=self._client.is_local)
        recent = revisions.recent_history(checkout, sides.base)
        base, head = recent[0].tree, sides.head
        submodules = Submodules(self._client, checkout.name)
        submodules.send(checkout, filter(None, (base, head)), diff)
        notices = [*sides.notices, *submodules.notices]
        if head == base:
            raise EmptyPatch(_nothing_to_verify(request, sides.base, notices))
        notices += _large_file_notices(checkout)
        if request.policy is None:
            notices += _policy_notices(checkout, base)
        if self._history:
            base, head = sides.base, _head_as_commit(checkout, sides)
        checkout.upload(self._client, [base, head or base])
        return {
            "repository": checkout.name,
            "title": _as_text(sides.title),
            "base": base,
            "head": head,
            "base_commit": sides.base,
            "head_commit": head if self._history else sides.head_commit,
            "submodules": submodules.trees,
            "submodule_commits": submodules.commits,
            "fixes_by_path": revisions.fixes_by_path(checkout, recent),
            "notices": [_as_text(notice) for notice in notices],
            "options": {"checkout": str(checkout.root) if self._client.is_local else None},
        }


def _revision(checkout: Checkout, name: str, base: str | None) -> _Sides:
    start, dots, end = name.replace("...", "..").partition("..")
    if dots:
        if base is not None:
            raise BadInput(f"{name} already names a base, so --base is one too many.")
        base, name = start or "HEAD", end or "HEAD"
    head = checkout.commit(name)
    fork, notices = (
        _named_base(checkout, base, head)
        if base is not None
        else (revisions.base_of_revision(checkout, name, head), ())
    )
    tip = revisions.recent_history(checkout, head, 1)[0]
    return _Sides(fork, tip.subject or name, tip.tree, head, notices)


def _current_work(checkout: Checkout, request: VerifyRequest, *, local: bool) -> _Sides:
    head = checkout.commit("HEAD")
    not_work = [swarm_home(), *map(Path, request.files)]
    snapshot = take_snapshot(checkout, untracked=local, leave=not_work)
    fork, notices = (
        _named_base(checkout, request.base, head)
        if request.base is not None
        else (revisions.base_of_work(checkout, head), ())
    )
    count = len(snapshot.untracked)
    if count and local:
        listed = ", ".join(snapshot.untracked[:5]) + (f" and {count - 5} more" * (count > 5))
        notices += (f"Untracked files are part of the patch: {listed}.",)
    elif count:
        # Not even their names go to a farm.
        notices += (f"Untracked files ({count}) were left out. Name one with `git add -N FILE`.",)
    committed = snapshot.tree == checkout.tree(head)
    title = (checkout.current_branch() or head[:12]) + ("" if committed else ", uncommitted work")
    return _Sides(fork, title, snapshot.tree, head if committed else None, notices)


def _named_base(checkout: Checkout, name: str, head: str) -> tuple[str, tuple[str, ...]]:
    """What the base gained since the patch left it must not count as undone by the patch."""
    base = checkout.commit(name)
    if fork := revisions.merge_base(checkout, base, head):
        return fork, ()
    return base, (
        f"This clone has no history in common with {name}, so their files were compared.",
    )


def _nothing_to_verify(request: VerifyRequest, base: str, notices: list[str]) -> str:
    subject = request.rev or "the current branch, with its uncommitted work,"
    advice = () if request.rev else ("To verify the last commit, run `swarm verify HEAD`.",)
    problem = f"The patch is empty: {subject} does not differ from its base {base[:12]}."
    return " ".join((problem, *notices, *advice))


def _head_as_commit(checkout: Checkout, sides: _Sides) -> str | None:
    if checkout.is_shallow:
        raise BadInput(
            "This needs the whole history, and the clone is shallow. Run `git fetch --unshallow`."
        )
    if sides.head is None or sides.head_commit:
        return sides.head_commit
    known = checkout.git.text("config", "--default=", "--get", "user.email")
    identity = () if known else _FALLBACK_IDENTITY
    return checkout.git.text(*identity, "commit-tree", sides.head, "-p", "HEAD", "-m", sides.title)


def _policy_notices(checkout: Checkout, base: str) -> list[str]:
    try:
        on_disk = (checkout.root / POLICY_FILE).read_bytes()
    except OSError:
        return []
    if on_disk.splitlines() == (checkout.git.read(base, POLICY_FILE) or b"").splitlines():
        return []
    return [
        f"Your {POLICY_FILE} was ignored, because it is uncommitted or differs from the base's. "
        f"Commit it to the base branch, or try it with `--policy {POLICY_FILE}`."
    ]


def _large_file_notices(checkout: Checkout) -> list[str]:
    with suppress(OSError):
        if b"filter=lfs" in (checkout.root / ".gitattributes").read_bytes():
            return ["The tests see files in Git LFS as pointers, without their content."]
    return []


def _as_text(text: str) -> str:
    """File names need not be UTF-8, and JSON must be."""
    return text.encode(errors="replace").decode()
