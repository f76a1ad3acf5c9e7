"""The coordinator's HTTP API, for the command line, workers and users. It imports little."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, cast
from urllib.parse import quote

from swarm_service.client.shapes import Health, Job, JobEvent, Priority, Submitted, Worker
from swarm_service.client.transport import (
    ApiError,
    Busy,
    NotFound,
    Refused,
    Transport,
    Unreachable,
)
from verifiers.git import Repository

__all__ = [
    "ApiError",
    "Busy",
    "Client",
    "Health",
    "Job",
    "JobEvent",
    "NotFound",
    "Priority",
    "Refused",
    "Submitted",
    "Unreachable",
    "Worker",
]

_LONG_POLL = 25
_ANCESTORS_OFFERED = 1000
_IDS_PER_REQUEST = 200_000


def _job_path(job: str) -> str:
    return f"/v1/jobs/{quote(job, safe='')}"


class Client(Transport):
    """`get`, `post` and `send` reach the routes that have no method here."""

    def health(self) -> Health:
        return cast(Health, self.get("/health"))

    def workers(self) -> list[Worker]:
        return cast(list[Worker], self.get("/v1/workers"))

    def drain(self) -> None:
        """Have the coordinator take no new job, and exit once the open ones have ended."""
        self.post("/v1/drain")

    def verify(
        self,
        submission: Mapping[str, Any],
        *,
        priority: Priority = "normal",
        series: str | None = None,
    ) -> Submitted:
        """A newer job of one repository and `series`, such as a pull request, cancels the older."""
        query = {"priority": priority, "series": series}
        return cast(Submitted, self.post("/v1/verifications", submission, query))

    def submit(
        self,
        kind: str,
        request: Mapping[str, Any],
        *,
        repository: str = "",
        priority: Priority = "normal",
        key: str | None = None,
        series: str | None = None,
    ) -> Submitted:
        """One `key` gives one job, unless that job failed or was cancelled."""
        order = {"kind": kind, "request": request, "repository": repository, "key": key}
        return cast(
            Submitted, self.post("/v1/jobs", {**order, "priority": priority, "series": series})
        )

    def job(self, job: str) -> Job:
        """A unique start of an id will do."""
        return cast(Job, self.get(_job_path(job)))

    def jobs(
        self,
        *,
        kind: str | None = None,
        repository: str | None = None,
        status: str | None = None,
        parent: str | None = None,
        before: float | None = None,
        limit: int = 50,
    ) -> list[Job]:
        """Newest first. For the next page, give the last one's `created` as `before`."""
        query = {"kind": kind, "repository": repository, "status": status, "parent": parent}
        return cast(list[Job], self.get("/v1/jobs", {**query, "before": before, "limit": limit}))

    def wait(self, job: str, timeout: float | None = None) -> Job:
        """The job once it has ended. Raises TimeoutError after `timeout` seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            left = max(0, deadline - time.monotonic())
            found: Job = self.get(_job_path(job), {"wait": min(left, _LONG_POLL)})
            if found["ended"] is not None:
                return found
            if left <= _LONG_POLL:
                raise TimeoutError(f"job {job} is still {found['status']}. {found['note']}")

    def wait_any(self, jobs: Sequence[str], timeout: float = _LONG_POLL) -> list[Job]:
        """Those of up to 1,000 jobs that have ended, as soon as one has. Empty after `timeout`."""
        return cast(list[Job], self.post("/v1/jobs/ended", list(jobs), {"wait": timeout}))

    def events(self, job: str, start: int = 0) -> Iterator[JobEvent]:
        """Each event as it happens. The last is `ended`, whose data is the job."""
        while True:
            page = self.get(f"{_job_path(job)}/events", {"start": start, "wait": _LONG_POLL})
            yield from page["events"]
            start += len(page["events"])
            if page["ended"]:
                return

    def cancel(self, job: str) -> Job:
        return cast(Job, self.post(f"{_job_path(job)}/cancel"))

    def signal(self, job: str, name: str, data: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The workflow's reply. One that names a problem is raised."""
        reply = self.post(f"{_job_path(job)}/signals", {"name": name, "data": data or {}})
        return cast(dict[str, Any], reply)

    def logs(self, job: str) -> dict[str, int]:
        """The size of each task's log, by the task's key."""
        return cast(dict[str, int], self.get(f"{_job_path(job)}/logs"))

    def log(self, job: str, key: str, offset: int = 0, wait: float = 0) -> bytes:
        """A task's log from byte `offset` on, waiting up to `wait` seconds for more."""
        query: dict[str, str | float] = {"key": key, "offset": offset, "wait": wait}
        return self.send("GET", f"{_job_path(job)}/log", query=query)

    def append_log(self, job: str, key: str, text: str) -> None:
        content = text.encode(errors="replace")
        self.send("POST", f"{_job_path(job)}/log", content, query={"key": key})

    def put_blob(self, content: bytes) -> str:
        return self.send("POST", "/v1/blobs", content).decode()

    def get_blob(self, name: str) -> bytes:
        return self.send("GET", f"/v1/blobs/{quote(name, safe='')}")

    def missing(self, repository: str, objects: Sequence[str]) -> list[str]:
        """Those of the git objects that the farm's mirror lacks."""
        path = f"/v1/repositories/{quote(repository, safe='')}/missing"
        starts = range(0, len(objects), _IDS_PER_REQUEST)
        parts = (list(objects[start : start + _IDS_PER_REQUEST]) for start in starts)
        return [name for part in parts for name in self.post(path, part)]

    def upload(self, repository: str, source: Repository, roots: Sequence[str]) -> int:
        """Send what the mirror lacks of trees, or of commits with their ancestry, by full id.

        Returns how many objects went.
        """
        wanted = self.missing(repository, roots)
        if not wanted:
            return 0
        ancestors = source.text("rev-list", f"--max-count={_ANCESTORS_OFFERED}", *wanted).split()
        known = {*roots, *ancestors} - {*wanted, *self.missing(repository, ancestors)}
        walk = _lines([*wanted, *(f"^{name}" for name in known)])
        listing = ("rev-list", "--objects", "--no-object-names", "--stdin")
        objects = self.missing(repository, source.text(*listing, stdin=walk).split())
        pack = source.run("pack-objects", "--stdout", "-q", stdin=_lines(objects))
        path = f"/v1/repositories/{quote(repository, safe='')}/objects"
        self.send("POST", path, pack, query={"roots": ",".join(wanted)})
        return len(objects)

    def download(
        self, repository: str, target: Repository, roots: Sequence[str], have: Sequence[str] = ()
    ) -> None:
        """Bring trees or commits into a repository that holds `have`, changing none of its refs."""
        with tempfile.TemporaryFile() as pack:
            self.download_pack(repository, roots, have, pack)
            pack.seek(0)
            target.run("index-pack", "--stdin", stdin=pack.read())

    def download_pack(
        self, repository: str, roots: Sequence[str], have: Sequence[str], into: IO[bytes]
    ) -> None:
        """Write a pack of all that `roots` reach and `have` do not."""
        path = f"/v1/repositories/{quote(repository, safe='')}/objects"
        query = {"roots": ",".join(roots), "have": ",".join(have)}
        self.send("GET", path, query=query, into=into)


def _lines(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
