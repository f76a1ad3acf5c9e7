"""One small row for each job, kept in memory so that filtering asks nothing of Redis."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from math import ceil
from typing import Generic, TypeVar

from swarm_service.formats.wording import shortened
from swarm_service.store.connection import Connection
from swarm_service.store.job_ids import job_counts, job_ids
from swarm_service.store.jobs import Job, Jobs

PAGE_SIZE = 50
_READ_AT_ONCE = 1000
_MOST_CHANGES = 100_000

Entry = TypeVar("Entry")


@dataclass(frozen=True, slots=True)
class Row:
    """`words` is what a search looks in. `report` is the verification that decided a merge."""

    id: str
    kind: str
    outcome: str
    title: str
    detail: str
    repository: str
    parent: str | None
    report: str
    created: float
    seconds: float | None
    is_open: bool
    words: str

    @property
    def awaits_approval(self) -> bool:
        return self.is_open and self.kind == "merge" and self.outcome == "review"


def _outcome(job: Job) -> str:
    told = {**job.summary, **job.result}
    if job.status == "done":
        names = ("outcome", "verdict", "status")
        return str(next(filter(None, map(told.get, names)), "done"))
    if job.status == "running" and told.get("outcome") == "review":
        return "review"
    return "held" if job.status == "running" and told.get("held") else job.status


def row_of(job: Job) -> Row:
    summary, outcome = job.summary, _outcome(job)
    title = shortened(str(summary.get("title") or f"{job.kind} {job.id}"), 200)
    progress = f"{summary['done']} of {summary['count']} done" if "count" in summary else ""
    problem = job.problem.message if job.problem else ""
    detail = shortened(str(problem or job.note or summary.get("reason") or progress), 160)
    words = (job.id, title, detail, job.repository, job.submitter, str(summary.get("agent", "")))
    return Row(
        id=job.id,
        kind=job.kind,
        outcome=outcome,
        title=title,
        detail=detail,
        repository=job.repository,
        parent=job.parent,
        report=str(summary.get("report") or ""),
        created=job.created,
        seconds=job.ended - job.started if job.ended and job.started else None,
        is_open=job.ended is None,
        words=" ".join(words).casefold(),
    )


class Rows:
    """It is filled when first asked, and then reads only the jobs that have changed."""

    def __init__(self, redis: Connection) -> None:
        self._redis = redis
        self._lock = threading.Lock()
        self._changed: set[str] = set()
        self._by_id: dict[str, Row] = {}
        self._open: set[str] = set()
        self._newest_first: list[Row] = []

    def note(self, jobs: Iterable[str]) -> None:
        """Called by the coordinator's loop, so it never waits."""
        if len(self._changed) < _MOST_CHANGES:
            self._changed.update(jobs)

    def all(self) -> list[Row]:
        with self._lock:
            changed = [self._changed.pop() for _ in range(len(self._changed))]
            self._read([*changed, *(self._open if len(changed) >= _MOST_CHANGES else ())])
            # Pruning tells nobody, and neither does a turn whose reply was lost.
            if job_counts(self._redis) != (len(self._by_id), len(self._open)):
                every, still_open = job_ids(self._redis)
                self._read([*(every ^ self._by_id.keys()) | (still_open ^ self._open)])
            return self._newest_first

    def _read(self, ids: list[str]) -> None:
        for start in range(0, len(ids), _READ_AT_ONCE):
            part = ids[start : start + _READ_AT_ONCE]
            found = {job.id: row_of(job) for job in Jobs(self._redis).many(part)}
            self._by_id |= found
            for gone in set(part) - found.keys():
                self._by_id.pop(gone, None)
            self._open.difference_update(part)
            self._open.update(row.id for row in found.values() if row.is_open)
        if ids:
            self._newest_first = sorted(self._by_id.values(), key=lambda row: -row.created)


@dataclass(frozen=True)
class Listing(Generic[Entry]):
    """One page of `total` rows. `outcomes` and `unfiltered` count what the other filters leave."""

    rows: list[Entry]
    total: int
    page: int
    pages: int
    outcomes: Counter[str]
    unfiltered: int
    repositories: Collection[str] = ()


def paged(rows: list[Entry], page: int, outcomes: Counter[str], unfiltered: int) -> Listing[Entry]:
    pages = max(ceil(len(rows) / PAGE_SIZE), 1)
    page = min(page, pages)
    shown = rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return Listing(shown, len(rows), page, pages, outcomes, unfiltered)


def listing(rows: list[Row], search: str, repository: str, outcome: str, page: int) -> Listing[Row]:
    repositories = sorted({row.repository for row in rows} - {""})
    if repository:
        rows = [row for row in rows if row.repository == repository]
    for word in search.casefold().split():
        rows = [row for row in rows if word in row.words]
    outcomes = Counter(row.outcome for row in rows)
    if outcome:
        outcomes.setdefault(outcome, 0)
        rows = [row for row in rows if row.outcome == outcome]
    return replace(paged(rows, page, outcomes, outcomes.total()), repositories=repositories)
