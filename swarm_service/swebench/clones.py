"""The repositories of a data set, on the caller's machine."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from swarm_service.swebench.instances import Instance, Origin
from verifiers.errors import BadInput, SwarmError
from verifiers.git import GitError, Repository


class Unavailable(SwarmError):
    """A repository or a commit could not be had. It may be there the next time."""


@dataclass
class Clones:
    """The clones in `given`, named `owner__name`, or else our own from GitHub, in `cache`."""

    given: Path | None
    cache: Path
    say: Callable[[str], None]
    _failures: dict[str, str] = field(default_factory=dict)

    def open(self, repo: str, commit: str) -> Repository:
        """A clone of `owner/name` that holds `commit`."""
        name = repo.replace("/", "__")
        if self.given is not None:
            folders = [self.given / name, self.given / f"{name}.git"]
            if (folder := next(filter(Path.is_dir, folders), None)) is None:
                raise Unavailable(f"--repos {self.given} has no clone named {name}.")
            if not _holds(clone := Repository(folder, users=True), commit):
                raise Unavailable(f"The clone {folder} has no commit {commit}.")
            return clone
        (self.cache / name).mkdir(parents=True, exist_ok=True)
        clone = Repository(self.cache / name, users=True)
        clone.run("init", "-q", "--bare")
        if not _holds(clone, commit):
            self._fetch(clone, f"https://github.com/{repo}", commit)
        return clone

    def origin(self, instance: Instance) -> tuple[Repository, Origin]:
        clone = self.open(instance.repo, instance.base_commit)
        commit = clone.run("cat-file", "commit", instance.base_commit)
        try:
            tag = clone.text(
                "describe", "--tags", "--abbrev=0", "--match=*[0-9]*", instance.base_commit
            )
        except GitError:
            tag = None
        return clone, Origin(
            repository=f"swebench-{instance.clone_name}"[:100],
            tree=commit.split()[1].decode(),
            commit=base64.b64encode(commit).decode(),
            tag=tag,
        )

    def _fetch(self, clone: Repository, url: str, commit: str) -> None:
        if url in self._failures:
            raise Unavailable(self._failures[url])
        self.say(f"Fetching {url}")
        try:
            clone.run("fetch", "-q", "--tags", "--force", url, "+refs/heads/*:refs/heads/*")
        except GitError as error:
            self._failures[url] = f"Cannot fetch {url}: {error.stderr}"
            raise Unavailable(self._failures[url]) from None
        try:
            # Some base commits are on no branch any more.
            if not _holds(clone, commit):
                clone.run("fetch", "-q", url, f"{commit}:refs/kept/{commit}")
        except GitError:
            raise Unavailable(f"{url} has no commit {commit}.") from None


def _holds(clone: Repository, commit: str) -> bool:
    try:
        answer = clone.text("cat-file", "--batch-check=%(objecttype)", stdin=f"{commit}\n".encode())
    except GitError as error:
        raise BadInput(f"Cannot read the clone {clone.path}: {error.stderr}") from None
    return answer == "commit"
