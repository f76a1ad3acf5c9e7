"""Fetching into the coordinator's mirrors from a git URL, with the operator's own git settings.

Credentials stay in the operator's credential helper or SSH key, and so in this process.
"""

import os
import re
import subprocess
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from swarm_service.store.mirrors import FSCK_RULES, OBJECT_ID, Mirrors
from verifiers.errors import BadInput
from verifiers.git import Repository
from verifiers.record import digest
from verifiers.secrets import mask

_SECONDS = 600
_REVISION = re.compile(r"[\w][\w./+@#-]{0,250}")
_SETTINGS = (
    # A redirect could lead to a host that the operator has not allowed.
    "http.followRedirects=false",
    "fetch.fsckObjects=true",
    "fetch.unpackLimit=1",
    "core.hooksPath=/dev/null",
    *(f"fetch.fsck.{rule}" for rule in FSCK_RULES),
)
_ONLY_REFS = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")


def name_of(url: str) -> str:
    url = url.rstrip("/").removesuffix(".git")
    readable = re.sub(r"[^A-Za-z0-9]+", "-", re.split("[/:]", url)[-1]).strip("-")[:40]
    return f"{readable or 'repository'}-{digest(url)[:12]}"


class FetchingMirrors(Mirrors):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def fetch(self, url: str, revisions: Sequence[str]) -> tuple[str, list[str]]:
        """The mirror's name, and the commit of each branch, tag, ref or full commit id."""
        for revision in revisions:
            if not _REVISION.fullmatch(revision):
                raise BadInput(f"{revision!r} is not a branch, a tag, a ref or a full commit id")
        name = name_of(url)
        ids = [revision for revision in revisions if re.fullmatch(OBJECT_ID, revision)]
        with self._locks[name]:
            kept = set(ids) - set(self.unkept(name, ids))
            refs = {
                each: f"refs/fetched/{n}" for n, each in enumerate(revisions) if each not in kept
            }
            mirror = self.open(name)
            if refs:
                _fetch(mirror, url, [f"+{revision}:{ref}" for revision, ref in refs.items()])
            question = "".join(f"{refs.get(each, each)}^{{commit}}\n" for each in revisions)
            answer = mirror.text("cat-file", "--batch-check=%(objectname)", stdin=question.encode())
            commits = answer.splitlines()
            for revision, commit in zip(revisions, commits, strict=True):
                if " " in commit:
                    raise BadInput(f"{revision!r} is not a commit of {url}")
            self.keep(name, commits)
        return name, commits


def _fetch(mirror: Repository, url: str, refspecs: list[str]) -> None:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    command = ["git", "-C", str(mirror.path), *settings, "fetch", *_ONLY_REFS, "--", url, *refspecs]
    environment = Repository(mirror.path, users=True).environment
    with subprocess.Popen(
        command,
        env={**environment, "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        # Without a terminal, ssh cannot stop to ask a question.
        start_new_session=True,
    ) as git:
        try:
            _, complaint = git.communicate(timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(git.pid, 15)
            raise BadInput(f"fetching {url} took more than {_SECONDS} s") from None
    if git.returncode:
        said = re.sub(r"://[^/\s]*@", "://", complaint.decode(errors="replace").strip()[-500:])
        raise BadInput(f"cannot fetch {url}: {mask(said)}")
