"""Who goes next: by priority, then the repository with the least running, then the oldest job.

A waiting job is admitted only when a slot has nothing better to do.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from swarm_service.coordinator.lanes import Lane, Lanes, Ready
from swarm_service.store.jobs import Job
from swarm_service.store.ledger import Task
from swarm_service.store.workers import QUEUES, Advertisement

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


@dataclass(frozen=True)
class Assign:
    task: Task
    workers: list[Worker]


@dataclass(frozen=True)
class Admit:
    job: str


class Scheduler:
    def __init__(self) -> None:
        self.workers: dict[str, Worker] = {}
        self.ready: dict[str, Task] = {}
        self.waiting: set[str] = set()
        self._admitted: set[str] = set()
        self._lanes = {queue: Lanes(self._is_ready, self.waiting.__contains__) for queue in QUEUES}
        self._running: dict[str, tuple[Lane, str]] = {}
        self._last_tries: dict[str, tuple[str, str]] = {}
        self._turns = itertools.count(1)

    def add_waiting(self, job: Job) -> None:
        self.waiting.add(job.id)
        self._lanes["verify"].add_waiting(job)

    def admitted(self, job: Job) -> None:
        self.waiting.discard(job.id)
        self._admitted.add(job.id)
        self._lanes["verify"].of(job).admitted.add(job.id)

    def remove_job(self, job: Job) -> None:
        self.waiting.discard(job.id)
        if job.id in self._admitted:
            self._admitted.remove(job.id)
            self._lanes["verify"].of(job).admitted.remove(job.id)

    def add_ready(self, task: Task, job: Job) -> None:
        """A shared task is added for each job, and goes with the first whose turn it is."""
        self.ready[task.id] = task
        lane = self._lanes[task.queue].of(job)
        lane.add_ready(Ready(False, job.created, task.order, job.id, task))

    def started(self, task: Task, job: Job) -> None:
        self.ready.pop(task.id, None)
        lane = self._lanes[task.queue].of(job)
        self._running[task.id] = lane, job.id
        lane.began(job.id)
        lane.served = next(self._turns)
        if task.is_last_try:
            self._last_tries[task.id] = task.worker, task.queue
        if worker := self.workers.get(task.worker):
            worker.busy[task.queue] += 1

    def remove_task(self, task: Task) -> None:
        self.ready.pop(task.id, None)
        self._last_tries.pop(task.id, None)
        if task.id in self._running:
            lane, job = self._running.pop(task.id)
            lane.ended(job)
            if worker := self.workers.get(task.worker):
                worker.busy[task.queue] -= 1

    def next(self) -> Assign | Admit | None:
        for queue in QUEUES:
            free = [worker for worker in self.workers.values() if worker.free(queue) > 0]
            slots = sum(worker.slots(queue) for worker in self.workers.values())
            most = max(_FEWEST_JOBS, slots * _JOBS_PER_SLOT)
            # With no slot at all, a few jobs start, so that they can say what they lack.
            may_move = free or (not slots and queue == "verify" and len(self._admitted) < most)
            if may_move and (move := self._move(self._lanes[queue].in_turn(), free, most)):
                return move
        return None

    def unmatched(self) -> Iterator[Task]:
        """The ready tasks that no worker could take even if it were free."""
        for queue, lanes in self._lanes.items():
            able = [worker for worker in self.workers.values() if worker.slots(queue)]
            for heap in (heap for lane in lanes.active for heap in lane.ready.values()):
                if not any(worker.meets(heap[0].task.needs) for worker in able):
                    yield from (each.task for each in heap if self._is_ready(each.task))

    def _is_ready(self, task: Task) -> bool:
        return self.ready.get(task.id) is task

    def _move(self, lanes: list[Lane], free: list[Worker], most: int) -> Assign | Admit | None:
        """In a crowd, started jobs go first, or one job of each repository would crawl along."""
        is_crowded = len(self._admitted) >= most
        for _, equals in itertools.groupby(lanes, lambda lane: lane.rank):
            admission = None
            for lane in equals:
                may_admit = lane.waiting and len(lane.admitted) < most
                if assignment := self._assignment(lane, free, doubling=is_crowded or not may_admit):
                    return assignment
                if not admission and may_admit:
                    admission = Admit(lane.waiting[0][1])
                    if not is_crowded:
                        break
            if admission:
                return admission
        return None

    def _assignment(self, lane: Lane, free: list[Worker], *, doubling: bool) -> Assign | None:
        for first in sorted(heap[0] for heap in lane.ready.values()):
            if first.doubles and not doubling:
                break
            if able := [worker for worker in free if self._may_take(worker, first.task)]:
                return Assign(first.task, able)
        return None

    def _may_take(self, worker: Worker, task: Task) -> bool:
        # Two last tries never run side by side: one may be what brought the other down.
        if task.is_last_try and (worker.name, task.queue) in self._last_tries.values():
            return False
        # A broken worker is always free, so a retry waits for another.
        if worker.name == task.failed_on:
            others = (other for other in self.workers.values() if other is not worker)
            if any(other.slots(task.queue) and other.meets(task.needs) for other in others):
                return False
        return worker.meets(task.needs)
