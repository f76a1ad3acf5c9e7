"""Bare repositories through which code travels, on the coordinator and on each worker.

An object is let in only with all that it reaches, so to have an object is to have it whole.
"""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from swarm_service.disk import write_whole
from swarm_service.errors import NotFound
from verifiers.errors import BadInput
from verifiers.git import GitError, Repository

NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
OBJECT_ID = r"^[0-9a-f]{40}$"

_MOST_PACKS = 50
_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tbare = true
[gc]
\tauto = 0
\tpackRefs = false
[maintenance]
\tauto = false
"""
# Old histories of sound projects have these flaws, and none can harm a checkout.
_HARMLESS = [
    "badDate",
    "badDateOverflow",
    "badEmail",
    "badName",
    "badTimezone",
    "missingEmail",
    "missingNameBeforeEmail",
    "missingSpaceBeforeDate",
    "missingSpaceBeforeEmail",
    "zeroPaddedDate",
    "zeroPaddedFilemode",
    "badFilemode",
]
FSCK_RULES = tuple(f"{flaw}=ignore" for flaw in _HARMLESS)


def _lines(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def check_ids(objects: Sequence[str]) -> None:
    pattern = re.compile(OBJECT_ID)
    for name in objects:
        if not pattern.fullmatch(name):
            raise BadInput(f"{name[:80]!r} is not the full SHA-1 id of a git object")


class Mirrors:
    """Roots are kept by a ref each, whose file's age tells when it was last used."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        if not re.fullmatch(NAME, name):
            raise BadInput(f"{name!r} is no name for a repository: use letters, digits and . _ -")
        return self.folder / f"{name}.git"

    def names(self) -> list[str]:
        return [path.stem for path in self.folder.glob("[!.]*.git")]

    def open(self, name: str) -> Repository:
        path = self.path(name)
        if not path.exists():
            self._create(path)
        return Repository(path)

    def keep(self, name: str, roots: Sequence[str]) -> None:
        """Protect trees or commits that the mirror has from pruning."""
        check_ids(roots)
        for root in roots:
            ref = self._roots(name) / root
            try:
                os.utime(ref)
            except FileNotFoundError:
                write_whole(ref, _lines([root]))

    def unkept(self, name: str, roots: Sequence[str]) -> list[str]:
        check_ids(roots)
        return [root for root in dict.fromkeys(roots) if not (self._roots(name) / root).exists()]

    def last_used(self, name: str) -> dict[str, float]:
        used = {}
        for ref in self._roots(name).glob("[!.]*"):
            with contextlib.suppress(FileNotFoundError):
                used[ref.name] = ref.stat().st_mtime
        return used

    def prune(self, unused_since: float) -> None:
        """Let go of old roots, and repack. Git keeps what nothing reaches for a while longer."""
        for name in self.names():
            old = [root for root, used in self.last_used(name).items() if used < unused_since]
            for root in old:
                (self._roots(name) / root).unlink(missing_ok=True)
            if old or len(list(self.path(name).glob("objects/pack/*.pack"))) > _MOST_PACKS:
                self.open(name).run("gc", "--quiet")

    def missing(self, name: str, objects: Sequence[str]) -> list[str]:
        objects = self.unkept(name, objects) if len(objects) < 100 else objects
        check_ids(objects)
        if not objects or not self.path(name).exists():
            return list(objects)
        query = ("cat-file", "--batch-check=%(objectname)", "--buffer")
        lines = self.open(name).text(*query, stdin=_lines(objects)).splitlines()
        return [line.split()[0] for line in lines if line.endswith(" missing")]

    def receive(self, name: str, pack: IO[bytes], roots: Sequence[str], *, check: bool) -> None:
        """With `check`, refuse objects that are malformed, unsafe or incomplete."""
        check_ids(roots)
        repository = self.open(name)
        pack.seek(0)
        strict = [f"--strict={','.join(FSCK_RULES)}"] if check else []
        try:
            _git(repository, "index-pack", "--stdin", *strict, stdin=pack)
        except GitError as error:
            if "No space left" in error.stderr or not check:
                raise
            raise BadInput(_why_refused(error.stderr)) from None
        if lacking := self.missing(name, roots):
            raise BadInput(f"the upload does not hold {lacking[0]}")
        self.keep(name, roots)

    def pack(self, name: str, roots: Sequence[str], have: Sequence[str], into: IO[bytes]) -> None:
        """Write a pack of what `roots` reach and `have` do not."""
        lacking = set(self.missing(name, [*roots, *have]))
        if absent := lacking.intersection(roots):
            raise NotFound(f"the mirror {name} does not hold {absent.pop()}")
        known = [root for root in have if root not in lacking]
        walk = _lines([*roots, *(f"^{root}" for root in known)])
        with tempfile.TemporaryFile(dir=self.folder) as revisions:
            revisions.write(walk)
            revisions.seek(0)
            # Without --no-sparse, git would send again what a tree in `have` holds.
            packing = ("pack-objects", "--revs", "--no-sparse", "--stdout", "--window=0", "-q")
            _git(self.open(name), *packing, stdin=revisions, stdout=into)

    def _roots(self, name: str) -> Path:
        return self.path(name) / "refs" / "roots"

    def _create(self, path: Path) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=self.folder))
        try:
            for folder in ("objects/pack", "objects/info", "refs/heads", "refs/roots"):
                (draft / folder).mkdir(parents=True)
            (draft / "HEAD").write_text("ref: refs/heads/main\n")
            (draft / "config").write_text(_CONFIG)
            draft.rename(path)
        except OSError:
            shutil.rmtree(draft)
            if not path.exists():
                raise


def _git(
    repository: Repository, *arguments: str, stdin: IO[bytes], stdout: IO[bytes] | None = None
) -> None:
    """Between files, since a pack may be too large for memory."""
    done = subprocess.run(
        ["git", "-C", str(repository.path), *arguments],
        stdin=stdin,
        stdout=stdout or subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=repository.environment,
        check=False,
    )
    if done.returncode:
        raise GitError(
            arguments, done.returncode, b"", done.stderr.decode(errors="replace").strip()
        )


def _why_refused(stderr: str) -> str:
    if "did not receive expected object" in stderr:
        return (
            "the upload is incomplete. If it comes from a shallow clone, "
            f"run `git fetch --unshallow` first. Git says: {stderr[:500]}"
        )
    return f"git refuses the upload: {stderr[:500]}"
