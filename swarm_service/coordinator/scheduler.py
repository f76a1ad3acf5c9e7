"""Who goes next: by priority, then the repository with the least running, then the oldest job.

A waiting job is admitted only when a slot has nothing better to do.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from swarm_service.store.jobs import Job
from swarm_service.store.ledger import Task
from swarm_service.store.workers import QUEUES, Advertisement

RANKS = {"high": 0, "normal": 1, "low": 2}
# Jobs that all wait for one shared task leave slots idle, but admitting more would not help.
_JOBS_PER_SLOT = 3
_FEWEST_JOBS = 4


@dataclass
class Worker:
    advertised: Advertisement
    busy: Counter[str] = field(default_factory=Counter)
    # It let a task lapse, and has finished none since.
    doubtful: bool = False

    @property
    def name(self) -> str:
        return self.advertised.name

    def slots(self, queue: str) -> int:
        usable = not (self.advertised.draining or self.advertised.refusal)
        return self.advertised.slots.get(queue, 0) if usable else 0

    def free(self, queue: str) -> int:
        return self.slots(queue) - self.busy[queue]

    def meets(self, needs: tuple[str, ...]) -> bool:
        return all(need in self.advertised.offers for need in needs)


@dataclass(order=True, frozen=True)
class _Ready:
    job_created: float
    order: int
    task: Task = field(compare=False)


@dataclass
class _Lane:
    """The work of one repository at one priority in one queue."""

    rank: int
    ready: dict[tuple[str, ...], list[_Ready]] = field(default_factory=dict)
    waiting: list[tuple[float, str]] = field(default_factory=list)
    admitted: set[str] = field(default_factory=set)
    running: int = 0
    served: int = 0


@dataclass(frozen=True)
class Assign:
    task: Task
    workers: list[Worker]


@dataclass(frozen=True)
class Admit:
    job: str


class Scheduler:
    """What is taken away stays in its heap, and is skipped when it comes up."""

    def __init__(self) -> None:
        self.workers: dict[str, Worker] = {}
        self.ready: dict[str, Task] = {}
        self.waiting: set[str] = set()
        self._lanes: dict[str, dict[tuple[int, str], _Lane]] = {queue: {} for queue in QUEUES}
        self._running: dict[str, _Lane] = {}
        self._turns = itertools.count(1)

    def add_waiting(self, job: Job) -> None:
        self.waiting.add(job.id)
        heapq.heappush(self._lane("verify", job).waiting, (job.created, job.id))

    def admitted(self, job: Job) -> None:
        self.waiting.discard(job.id)
        self._lane("verify", job).admitted.add(job.id)

    def remove_job(self, job: Job) -> None:
        self.waiting.discard(job.id)
        self._lane("verify", job).admitted.discard(job.id)

    def add_ready(self, task: Task, job: Job) -> None:
        """A shared task is added for each job, and goes with the first whose turn it is."""
        self.ready[task.id] = task
        heap = self._lane(task.queue, job).ready.setdefault(task.needs, [])
        heapq.heappush(heap, _Ready(job.created, task.order, task))

    def started(self, task: Task, job: Job) -> None:
        self.ready.pop(task.id, None)
        lane = self._running[task.id] = self._lane(task.queue, job)
        lane.running += 1
        lane.served = next(self._turns)
        if worker := self.workers.get(task.worker):
            worker.busy[task.queue] += 1

    def remove_task(self, task: Task) -> None:
        self.ready.pop(task.id, None)
        if lane := self._running.pop(task.id, None):
            lane.running -= 1
            if worker := self.workers.get(task.worker):
                worker.busy[task.queue] -= 1

    def next(self) -> Assign | Admit | None:
        for queue in QUEUES:
            free = [worker for worker in self.workers.values() if worker.free(queue) > 0]
            slots = sum(worker.slots(queue) for worker in self.workers.values())
            # With no slot at all, a few jobs start, so that they can say what they lack.
            if slots and not free:
                continue
            for lane in self._in_turn(queue):
                if assignment := self._assignment(lane, free):
                    return assignment
                if lane.waiting and len(lane.admitted) < max(_FEWEST_JOBS, slots * _JOBS_PER_SLOT):
                    return Admit(lane.waiting[0][1])
        return None

    def unmatched(self) -> Iterator[Task]:
        """The ready tasks that no worker could take even if it were free."""
        for queue, lanes in self._lanes.items():
            able = [worker for worker in self.workers.values() if worker.slots(queue)]
            for lane in lanes.values():
                for needs, heap in lane.ready.items():
                    if not any(worker.meets(needs) for worker in able):
                        yield from (each.task for each in heap if self._is_ready(each.task))

    def _lane(self, queue: str, job: Job) -> _Lane:
        rank = RANKS[job.priority]
        return self._lanes[queue].setdefault((rank, job.repository), _Lane(rank))

    def _is_ready(self, task: Task) -> bool:
        return self.ready.get(task.id) is task

    def _in_turn(self, queue: str) -> list[_Lane]:
        lanes = self._lanes[queue]
        for name, lane in list(lanes.items()):
            self._tidy(lane)
            if not (lane.ready or lane.waiting or lane.admitted or lane.running):
                del lanes[name]
        return sorted(lanes.values(), key=lambda lane: (lane.rank, lane.running, lane.served))

    def _tidy(self, lane: _Lane) -> None:
        while lane.waiting and lane.waiting[0][1] not in self.waiting:
            heapq.heappop(lane.waiting)
        for needs, heap in list(lane.ready.items()):
            while heap and not self._is_ready(heap[0].task):
                heapq.heappop(heap)
            if not heap:
                del lane.ready[needs]

    @staticmethod
    def _assignment(lane: _Lane, free: list[Worker]) -> Assign | None:
        for first in sorted(heap[0] for heap in lane.ready.values()):
            if able := [worker for worker in free if worker.meets(first.task.needs)]:
                return Assign(first.task, able)
        return None
