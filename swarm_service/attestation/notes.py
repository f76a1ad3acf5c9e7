"""Git notes that hold one record a line, so that merging two loses nothing."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from verifiers.git import GitError, Repository

ATTESTATIONS = "refs/notes/swarm-attestation"
REPORTS = "refs/notes/swarm-report"

SWARM_NAME, SWARM_EMAIL = "Swarm", "swarm@localhost"
AS_SWARM = {
    "GIT_AUTHOR_NAME": SWARM_NAME,
    "GIT_AUTHOR_EMAIL": SWARM_EMAIL,
    "GIT_COMMITTER_NAME": SWARM_NAME,
    "GIT_COMMITTER_EMAIL": SWARM_EMAIL,
}
PUSH_TRIES = 5


def resolve(repository: Repository, ref: str) -> str | None:
    """The commit of a ref, if it exists."""
    try:
        return repository.text("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
    except GitError as error:
        if error.code != 1:
            raise
        return None


def noted(repository: Repository, notes: str | None) -> dict[str, str]:
    """The blob of each commit's note, in the notes commit `notes`."""
    listing = repository.text("ls-tree", "-r", notes).splitlines() if notes else []
    entries = (line.split(maxsplit=3) for line in listing)
    return {path.replace("/", ""): blob for _, _, blob, path in entries}


def with_line(repository: Repository, notes: str | None, commit: str, line: str) -> str:
    """A child of the notes commit `notes`, in which the note of `commit` also has `line`."""
    with _scratch_ref(repository, notes) as ref:
        try:
            lines = repository.run("notes", "--ref", ref, "show", commit).splitlines()
        except GitError:
            lines = []
        if notes and line.encode() in lines:
            return notes
        content = b"\n".join([*filter(None, lines), line.encode()])
        repository.run(
            "notes", "--ref", ref, "add", "--force", "--file=-", commit, stdin=content, env=AS_SWARM
        )
        return repository.text("rev-parse", ref)


def add(repository: Repository, commit: str, line: str) -> None:
    """Add an attestation to the repository's own notes."""
    _advance(repository, lambda old: with_line(repository, old, commit, line))


def pull(repository: Repository, remote: str) -> bool:
    """Merge the remote's attestations into ours. False if it has none."""
    with _scratch_ref(repository, None) as theirs:
        if not fetch_ref(repository, remote, ATTESTATIONS, theirs):
            return False
        _advance(repository, lambda old: _merged(repository, old, theirs))
    return True


def push(repository: Repository, remote: str) -> None:
    """Leave the attestations of both sides on both sides."""
    for tries_left in reversed(range(PUSH_TRIES)):
        pull(repository, remote)
        try:
            repository.run("push", "--quiet", "--no-verify", "--", remote, ATTESTATIONS)
            return
        except GitError:
            if not tries_left:
                raise


def fetch_ref(repository: Repository, remote: str, theirs: str, ours: str) -> bool:
    """False if the remote has no such ref."""
    quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap=")
    options = (*quietly, "--no-recurse-submodules")
    try:
        repository.run("fetch", *options, "--", remote, f"+{theirs}:{ours}")
    except GitError as error:
        if "couldn't find remote ref" not in error.stderr:
            raise
        return False
    return True


def _merged(repository: Repository, notes: str | None, theirs: str) -> str:
    """On a ref of its own, since git writes the result over whatever the ref holds by then."""
    with _scratch_ref(repository, notes) as ref:
        merge = ("merge", "--quiet", "--strategy=cat_sort_uniq", theirs)
        repository.run("notes", "--ref", ref, *merge, env=AS_SWARM)
        return repository.text("rev-parse", ref)


def _advance(repository: Repository, change: Callable[[str | None], str]) -> None:
    """Start again if a merge has landed its note in the meantime."""
    for tries_left in reversed(range(PUSH_TRIES)):
        old = resolve(repository, ATTESTATIONS)
        new = change(old)
        try:
            repository.run("update-ref", ATTESTATIONS, new, old or "", env=AS_SWARM)
            return
        except GitError:
            if not tries_left:
                raise


@contextmanager
def _scratch_ref(repository: Repository, start: str | None) -> Iterator[str]:
    ref = f"refs/notes/swarm-scratch-{uuid.uuid4().hex}"
    if start:
        repository.run("update-ref", ref, start)
    try:
        yield ref
    finally:
        repository.run("update-ref", "-d", ref)
