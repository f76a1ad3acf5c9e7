"""The work of each repository at each priority, and whose turn it is."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from swarm_service.store.jobs import Job
from swarm_service.store.ledger import Task

RANKS = {"high": 0, "normal": 1, "low": 2}


@dataclass(order=True, frozen=True)
class Ready:
    """A task that `doubles` would run beside another of its job."""

    doubles: bool
    job_created: float
    order: int
    job: str = field(compare=False)
    task: Task = field(compare=False)


@dataclass
class Lane:
    """Tasks that the same workers can take share a heap. What is taken away stays there a while."""

    rank: int
    ready: dict[object, list[Ready]] = field(default_factory=dict)
    waiting: list[tuple[float, str]] = field(default_factory=list)
    admitted: set[str] = field(default_factory=set)
    running: int = 0
    served: int = 0
    _running_by_job: Counter[str] = field(default_factory=Counter)
    _put_back: dict[str, list[Ready]] = field(default_factory=dict)

    def add_ready(self, entry: Ready) -> None:
        kind = entry.task.needs, entry.task.is_last_try, entry.task.failed_on
        heapq.heappush(self.ready.setdefault(kind, []), entry)

    def began(self, job: str) -> None:
        self.running += 1
        self._running_by_job[job] += 1

    def ended(self, job: str) -> None:
        self.running -= 1
        self._running_by_job[job] -= 1
        if not self._running_by_job[job]:
            del self._running_by_job[job]
            for entry in self._put_back.pop(job, ()):
                self.add_ready(entry)

    def tidy(self, is_ready: Callable[[Task], bool]) -> None:
        """A job's tasks queue for its loaded tests, so a batch gains from a job on each slot."""
        spreads = self.rank == RANKS["low"]
        for kind, heap in list(self.ready.items()):
            while heap:
                first = heap[0]
                if not is_ready(first.task):
                    heapq.heappop(heap)
                elif spreads and not first.doubles and first.job in self._running_by_job:
                    heapq.heapreplace(heap, replace(first, doubles=True))
                    self._put_back.setdefault(first.job, []).append(first)
                else:
                    break
            if not heap:
                del self.ready[kind]


class Lanes:
    """A lane whose jobs all still wait stands in a line, so that thousands of them cost nothing."""

    def __init__(self, is_ready: Callable[[Task], bool], is_waiting: Callable[[str], bool]) -> None:
        self._is_ready = is_ready
        self._is_waiting = is_waiting
        self._active: dict[tuple[int, str], Lane] = {}
        self._lines: list[OrderedDict[str, Lane]] = [OrderedDict() for _ in RANKS]

    @property
    def active(self) -> Iterable[Lane]:
        return self._active.values()

    def of(self, job: Job) -> Lane:
        rank = RANKS[job.priority]
        if (rank, job.repository) not in self._active:
            lane = self._lines[rank].pop(job.repository, None) or Lane(rank)
            self._active[rank, job.repository] = lane
        return self._active[rank, job.repository]

    def add_waiting(self, job: Job) -> None:
        rank = RANKS[job.priority]
        lane = self._active.get((rank, job.repository))
        lane = lane or self._lines[rank].setdefault(job.repository, Lane(rank))
        heapq.heappush(lane.waiting, (job.created, job.id))

    def in_turn(self) -> list[Lane]:
        """By priority, then the one with least running, then the one served longest ago."""
        for (rank, repository), lane in list(self._active.items()):
            self._tidy(lane)
            if not (lane.ready or lane.admitted or lane.running):
                del self._active[rank, repository]
                if lane.waiting:
                    self._lines[rank][repository] = lane
        lanes = [*self.active, *filter(None, map(self._head, self._lines))]
        return sorted(lanes, key=lambda lane: (lane.rank, lane.running, lane.served))

    def _head(self, line: OrderedDict[str, Lane]) -> Lane | None:
        while line:
            lane = next(iter(line.values()))
            self._tidy(lane)
            if lane.waiting:
                return lane
            line.popitem(last=False)
        return None

    def _tidy(self, lane: Lane) -> None:
        while lane.waiting and not self._is_waiting(lane.waiting[0][1]):
            heapq.heappop(lane.waiting)
        lane.tidy(self._is_ready)
