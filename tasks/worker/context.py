"""What a task gets from its worker. All that leaves the machine goes through the coordinator."""

import fcntl
import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from swarm_service.client import ApiError, Client, NotFound, Refused
from swarm_service.contexts import Blobs
from swarm_service.disk import check_room_for_tests
from swarm_service.settings import Settings
from swarm_service.store.connection import Connection
from swarm_service.store.mirrors import Mirrors
from swarm_service.swebench.probing import with_interpreter
from verifiers.case import Case, SandboxName
from verifiers.git import Repository
from verifiers.sandbox import choose
from verifiers.sandbox.base import Sandbox
from verifiers.workspace import Shelf, Workspace

_ROOTS_OFFERED = 32

_log = logging.getLogger(__name__)


def local_mirrors(settings: Settings) -> Mirrors:
    return Mirrors(settings.home / "repositories")


@dataclass(frozen=True)
class RemoteBlobs:
    client: Client

    def put(self, content: bytes) -> str:
        return self.client.put_blob(content)

    def get(self, name: str) -> bytes:
        return self.client.get_blob(name)


@dataclass(frozen=True)
class RemoteShelf:
    client: Client
    settings: Settings

    def recall(self, key: str) -> bytes | None:
        try:
            return self.client.send("GET", "/v1/shelf", query={"key": key})
        except NotFound:
            return None

    def remember(self, key: str, content: bytes) -> None:
        # What was measured on a full disk must not outlive this task.
        check_room_for_tests(self.settings.home, self.settings.min_free_disk)
        try:
            self.client.send("PUT", "/v1/shelf", content, query={"key": key})
        except Refused as error:
            _log.warning("a result was not kept: %s", error)


@dataclass(kw_only=True)
class Context:
    job: str
    key: str
    attempt: int
    scratch: Path
    redis: Connection
    client: Client
    settings: Settings

    def __post_init__(self) -> None:
        self.cache = self.settings.cache
        self.blobs: Blobs = RemoteBlobs(self.client)
        self.shelf: Shelf = RemoteShelf(self.client, self.settings)

    def repository(self, name: str, wanted: Sequence[str]) -> Repository:
        mirrors = local_mirrors(self.settings)
        repository = mirrors.open(name)
        if mirrors.unkept(name, wanted):
            with (repository.path / "download.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._download(mirrors, name, mirrors.unkept(name, wanted))
        mirrors.keep(name, wanted)
        return repository

    def upload(self, name: str, source: Repository, roots: Sequence[str]) -> None:
        self.client.upload(name, source, roots)

    def sandbox(self, name: SandboxName | None = None) -> Sandbox:
        return choose(name, self.cache)

    def workspace(self, case: Case) -> Workspace:
        if case.options.testbed:
            case = with_interpreter(self, case, case.options.testbed)
        return Workspace(
            case=case,
            repository=self.repository(case.repository, case.trees),
            sandbox=self.sandbox(case.options.sandbox),
            cache=self.cache,
            scratch=self.scratch,
            shelf=self.shelf,
        )

    def log(self, text: str) -> None:
        try:
            self.client.append_log(self.job, self.key, text)
        except ApiError as error:
            _log.warning("part of a log of job %s is lost: %s", self.job, error)

    def _download(self, mirrors: Mirrors, name: str, roots: list[str]) -> None:
        if not roots:
            return
        used = mirrors.last_used(name)
        have = sorted(used, key=used.__getitem__)[-_ROOTS_OFFERED:]
        with tempfile.TemporaryFile(dir=mirrors.folder) as pack:
            try:
                self.client.download_pack(name, roots, have, pack)
            except NotFound:
                # A task may want a tree that it has built here itself.
                lacking = mirrors.missing(name, roots)
                if lacking == roots:
                    raise
                self._download(mirrors, name, lacking)
                return
            pack.flush()
            mirrors.receive(name, pack, roots, check=False)
