"""A user's repository, which we read and never change."""

import hashlib
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from swarm_service.client import Client
from verifiers.errors import BadInput
from verifiers.git import GitError, Repository

DEEPEN = "Run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`)"

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
# Each of these would have git write into the repository, or run one of its programs.
_SETTINGS = {"core.splitIndex": "false", "core.fsmonitor": "false", "core.hooksPath": os.devnull}


class Checkout:
    """Objects written through `git` go to a temporary folder, which lasts as long as this does."""

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        given = Path(path).expanduser()
        if not given.is_dir():
            raise BadInput(f"--repo {given}: there is no such folder.")
        shallow, hashing, common, index, *top = _locate(Repository(given, users=True))
        if hashing != "sha1":
            raise BadInput(f"{given} names its objects with {hashing}, and only sha1 is supported.")
        self.is_shallow = shallow == "true"
        self.is_bare = not top
        self.root = Path(top[0] if top else common)
        self.common_folder = Path(common)
        self.index = Path(index)
        self.scratch = Path(tempfile.mkdtemp(prefix="swarm-objects-"))
        weakref.finalize(self, shutil.rmtree, self.scratch, ignore_errors=True)
        (self.scratch / "info").mkdir()
        (self.scratch / "info/alternates").write_bytes(os.fsencode(f"{common}/objects\n"))
        self.git = Repository(self.root, users=True)
        self.git.environment["GIT_OBJECT_DIRECTORY"] = str(self.scratch)
        first = int(self.git.environment.get("GIT_CONFIG_COUNT") or 0)
        self.git.environment["GIT_CONFIG_COUNT"] = str(first + len(_SETTINGS))
        for number, (key, value) in enumerate(_SETTINGS.items(), first):
            self.git.environment[f"GIT_CONFIG_KEY_{number}"] = key
            self.git.environment[f"GIT_CONFIG_VALUE_{number}"] = value

    @cached_property
    def name(self) -> str:
        """The name of its mirror. Clones of one origin share it, and so what was learned there."""
        origin = self.git.text("config", "--default=", "--get", "remote.origin.url")
        place = re.sub(r"^(\w+://)?([^/]*@)?", "", origin).replace(":", "/")
        if not origin or origin.startswith("."):
            place = f"{os.uname().nodename}/{self.common_folder}"
        place = place.rstrip("/").removesuffix(".git").rstrip("/")
        label = re.sub(r"[^A-Za-z0-9._-]+", "-", place.rpartition("/")[2]).strip("._-")
        return f"{label[:60] or 'repository'}-{hashlib.sha256(os.fsencode(place)).hexdigest()[:8]}"

    def find(self, revision: str) -> str | None:
        with suppress(GitError, ValueError):
            name = f"{revision}^{{commit}}"
            return self.git.text("rev-parse", "--quiet", "--verify", "--end-of-options", name)
        return None

    def commit(self, revision: str) -> str:
        if found := self.find(revision):
            return found
        if revision == "HEAD":
            raise BadInput(f"{self.root} has no commit yet, so a patch has no base.")
        advice = f" This clone is shallow. {DEEPEN}."
        raise BadInput(f"{self.root} has no commit {revision!r}.{advice * self.is_shallow}")

    def tree(self, commit: str) -> str:
        return self.git.text("rev-parse", f"{commit}^{{tree}}")

    def current_branch(self) -> str | None:
        return self.git.text("branch", "--show-current") or None

    def default_branch(self) -> str:
        if not (refs := self.default_refs()):
            raise BadInput(f"Cannot tell which branch of {self.root} is the default. Name it.")
        return refs[0].removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")

    def default_refs(self) -> list[str]:
        """The default branch, here and at origin."""
        places = ("refs/heads/", "refs/remotes/origin/")
        listing = self.git.text("for-each-ref", "--format=%(refname) %(symref)", *places)
        targets = dict(line.split(" ") for line in listing.split("\n") if line)
        names = [targets.get("refs/remotes/origin/HEAD", "").removeprefix(places[1])]
        names += _USUAL_DEFAULTS
        if len(targets) == 1 and not self.is_shallow:
            names += [ref.removeprefix(places[0]) for ref in targets]
        for name in names:
            if refs := [place + name for place in places if place + name in targets]:
                return refs
        return []

    def upload(self, client: Client, roots: Sequence[str]) -> None:
        """Send trees, or commits with their ancestry, to this repository's mirror."""
        client.upload(self.name, self.git, list(dict.fromkeys(roots)))


def _locate(repository: Repository) -> list[str]:
    questions = ["--is-shallow-repository", "--show-object-format", "--path-format=absolute"]
    questions += ["--git-common-dir", "--git-path", "index"]
    try:
        with suppress(GitError):
            return repository.text("rev-parse", *questions, "--show-toplevel").split("\n")
        return repository.text("rev-parse", *questions).split("\n")
    except GitError as error:
        if "not a git repository" not in error.stderr:
            raise BadInput(error.stderr.removeprefix("fatal: ")) from None
        place = repository.path.absolute()
        raise BadInput(f"{place} is not in a git repository. Name one with --repo.") from None
