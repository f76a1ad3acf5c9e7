"""Sending the files of submodules, which a repository's own trees only link to."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from swarm_service.client import Client
from swarm_service.submitting.checkout import Checkout
from verifiers.errors import BadInput

_LINK = re.compile(r"(?:^|\0)160000 commit (\w+)\t([^\0]+)")
_NEW_LINK = re.compile(
    rb"^\+\+\+ b/(.+?)\s*\n@@.*\n(?:-.*\n)?\+Subproject commit (\w+)", re.MULTILINE
)


@dataclass
class Submodules:
    """`trees` maps each linked commit to its tree, which is then in the mirror."""

    client: Client
    mirror: str
    trees: dict[str, str] = field(default_factory=dict)
    commits: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def send(self, checkout: Checkout, trees: Iterable[str], diff: bytes = b"") -> None:
        """Send those that `trees` link to, and those that `diff` moves a link to."""
        if not (checkout.root / ".gitmodules").is_file():
            return
        listings = (checkout.git.text("ls-tree", "-r", "-z", tree) for tree in trees)
        links = {link for listing in listings for link in _LINK.findall(listing)}
        links |= {
            (commit.decode(), path.decode(errors="replace"))
            for path, commit in _NEW_LINK.findall(diff)
        }
        for path in sorted({path for _, path in links}):
            if (checkout.root / path / ".git").exists() and ".." not in path.split("/"):
                commits = [commit for commit, linked in links if linked == path]
                self._send_one(Checkout(checkout.root / path), path, commits)
            else:
                self.notices.append(
                    f"The submodule {path} is not checked out, so the tests ran without it. "
                    "Run `git submodule update --init --recursive`."
                )

    def _send_one(self, inner: Checkout, path: str, commits: list[str]) -> None:
        for commit in sorted(commits):
            if not inner.find(commit):
                raise BadInput(
                    f"The submodule {path} lacks commit {commit[:12]}. "
                    f"Run `git -C {path} fetch origin {commit}`."
                )
            self.trees[commit] = inner.tree(commit)
            content = inner.git.run("--no-replace-objects", "cat-file", "commit", commit)
            self.commits.append(base64.b64encode(content).decode())
        if inner.git.text("status", "--porcelain", "--untracked-files=no"):
            self.notices.append(
                f"Uncommitted work in the submodule {path} was not verified. Commit it there first."
            )
        trees = sorted({self.trees[commit] for commit in commits})
        self.client.upload(self.mirror, inner.git, trees)
        self.send(inner, trees)
