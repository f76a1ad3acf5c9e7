"""The caller's side of a merge or a run: name the target, and upload what it lacks."""

import getpass
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarm_service.client import Client
from swarm_service.submitting.checkout import Checkout
from swarm_service.submitting.prepare import prepare
from swarm_service.submitting.request import VerifyRequest
from verifiers.errors import BadInput
from verifiers.git import Repository

Json = dict[str, Any]


def find_target(client: Client, checkout: Checkout, into: str | None, remote: str | None) -> Json:
    """A `Target` as JSON. `into` may be `origin/main`, and `remote` a name or a URL."""
    remotes = checkout.git.text("remote").split()
    branch = (into or checkout.default_branch()).removeprefix("refs/heads/")
    first, _, rest = branch.partition("/")
    if remote is None and rest and first in remotes and not checkout.find(f"refs/heads/{branch}"):
        remote, branch = first, rest
    if remote is not None and remote not in remotes:
        if ":" not in remote and not os.path.isdir(remote):
            raise BadInput(f"--remote {remote} is neither a remote of {checkout.root} nor a URL.")
        return {"location": remote if ":" in remote else os.path.abspath(remote), "branch": branch}
    if client.is_local:
        return {"location": str(checkout.root), "branch": branch, "remote": remote}
    if remote is None:
        raise BadInput(
            f"A farm cannot reach this checkout. Name a branch on a remote: --into origin/{branch}"
        )
    return {"location": checkout.git.text("remote", "get-url", "--push", remote), "branch": branch}


def merge_order(
    client: Client, request: VerifyRequest, into: str | None, remote: str | None
) -> Json:
    """A `MergeOrder` as JSON."""
    if request.only:
        raise BadInput("A report made with --only never allows a merge.")
    if request.patch is None and (request.base or ".." in (request.rev or "")):
        raise BadInput(
            "A merge is compared with its branch. --base only says where a --patch applies."
        )
    checkout = Checkout(request.repo)
    target = find_target(client, checkout, into, remote)
    tip = _known_tip(checkout, target)
    if request.patch is None:
        name = request.rev or checkout.current_branch() or "HEAD"
        sent = _send(client, request, name)
        subject = checkout.git.text("log", "-1", "--format=%s", sent["base"], "--")
        title = f"{name}: {subject}" if checkout.find(f"refs/heads/{name}") else subject
        sent |= {"patch": None, "title": title.encode(errors="replace").decode()}
    else:
        sent = prepare(client, replace(request, base=request.base or tip), history=True)
        sent["title"] = sent["options"]["goal"].partition("\n")[0][:72] or sent["title"] or "Patch"
    if tip and (checkout.root / ".gitmodules").exists():
        of_tip = _send(client, VerifyRequest(repo=request.repo), tip)
        sent["submodules"] |= of_tip["submodules"]
        sent["submodule_commits"] += of_tip["submodule_commits"]
    kept = ("repository", "title", "patch", "tests", "reference", "rivals", "policy", "options")
    order = {
        name: sent[name] for name in (*kept, "submodules", "submodule_commits", "fixes_by_path")
    }
    return {**order, "head": sent["base"], "target": target}


def run_order(client: Client, request: VerifyRequest, into: str | None, remote: str | None) -> Json:
    """The fields of a `RunRequest` that come from the repository and the options of `verify`."""
    checkout = Checkout(request.repo)
    target = find_target(client, checkout, into or checkout.current_branch(), remote)
    sent = _send(client, request, _known_tip(checkout, target) or "HEAD")
    kept = ("repository", "policy", "options", "submodules")
    return {**{name: sent[name] for name in kept}, "target": target}


def person(repo: str) -> str:
    """Who is at the keyboard, as git knows them."""
    git = Repository(Path(repo), users=True)
    name, email = (git.text("config", "--default=", f"user.{key}") for key in ("name", "email"))
    return f"{name} <{email}>".strip() if email else name or getpass.getuser()


def _known_tip(checkout: Checkout, target: Json) -> str | None:
    branch, remote = target["branch"], target.get("remote") or "origin"
    refs = [f"refs/remotes/{remote}/{branch}", f"refs/heads/{branch}"]
    is_here = target["location"] == str(checkout.root) and not target.get("remote")
    return next(filter(None, map(checkout.find, refs[1:] if is_here else refs)), None)


def _send(client: Client, request: VerifyRequest, revision: str) -> Json:
    """Upload a commit with its history, as the base of an empty diff."""
    return prepare(client, replace(request, rev=None, patch=b"", base=revision), history=True)
