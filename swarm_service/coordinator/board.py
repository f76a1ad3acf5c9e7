"""The tasks and effects under way: their attempts, their workers and who waits for them."""

import heapq
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from swarm_service.coordinator.lanes import RANKS
from swarm_service.coordinator.scheduler import Assign, Scheduler, Worker
from swarm_service.store.inbox import Lapsed, Outcome
from swarm_service.store.jobs import Job
from swarm_service.store.leases import task_of
from swarm_service.store.ledger import ATTEMPTS, Ledger, Task
from swarm_service.store.workers import Advertisement
from swarm_service.version import VERSION
from swarm_service.workflows.protocol import Problem, RunEffect, RunTask
from verifiers.record import digest

_RETRY_PAUSE = 0.5


@dataclass(frozen=True)
class Settled:
    """A task's last word, for all that wait for it."""

    task: Task
    outcome: Outcome


class Board:
    """`outgoing` are the attempts to send once the ledger is committed."""

    def __init__(self, scheduler: Scheduler, job_of: Callable[[str], Job], ledger: Ledger) -> None:
        self.ledger = ledger
        self.tasks: dict[str, Task] = {}
        self.outgoing: list[Task] = []
        self.lapses = 0
        self._scheduler = scheduler
        self._job_of = job_of
        self._orders = itertools.count()
        self._retries: list[tuple[float, str]] = []
        self._last_worker: dict[str, str] = {}

    def restore(self, tasks: list[Task]) -> None:
        self._orders = itertools.count(max((task.order for task in tasks), default=0) + 1)
        for task in tasks:
            self.tasks[task.id] = task
            if task.token is None:
                self._make_ready(task)
            elif task.queue != "effects":
                self._scheduler.started(task, self._first_job(task))

    def add(self, job: Job, action: RunTask | RunEffect) -> Task:
        share = action.share if isinstance(action, RunTask) else None
        name = os.urandom(8).hex() if share is None else digest(action.name, share)[:16]
        if task := self.tasks.get(name):
            task.waits.append((job.id, action.key))
            self.ledger.update_task(task)
            if task.id in self._scheduler.ready:
                self._scheduler.add_ready(task, job)
            return task
        task = Task(id=name, name=action.name, queue="effects", order=next(self._orders))
        if isinstance(action, RunTask):
            task.queue, task.needs, task.label = action.queue, action.needs, action.label
        task.waits.append((job.id, action.key))
        self.tasks[name] = task
        self.ledger.add_task(task, action.arguments)
        self._make_ready(task)
        return task

    def leave(self, name: str, job: str, key: str) -> None:
        """One job stops waiting. The task stops with the last."""
        task = self.tasks.get(name)
        if task is None or (job, key) not in task.waits:
            return
        task.waits.remove((job, key))
        self.ledger.update_task(task)
        if not task.waits:
            if task.token and task.worker:
                self.ledger.revoke(task.token, task.worker)
            self.remove(task)

    def remove(self, task: Task) -> None:
        self._end_attempt(task)
        del self.tasks[task.id]
        self.ledger.remove_task(task)

    def forget_job(self, job: str) -> None:
        self._last_worker.pop(job, None)

    def assign(self, assignment: Assign) -> None:
        """Best is the worker that has this job's files, unless the task has just failed there."""
        task = assignment.task
        job = self._first_job(task)

        def merit(worker: Worker) -> tuple[bool, bool, bool, int]:
            familiar = worker.name == self._last_worker.get(job.id)
            fresh = worker.name != task.worker
            return not worker.doubtful, fresh, familiar, worker.free(task.queue)

        task.worker = self._last_worker[job.id] = max(assignment.workers, key=merit).name
        self._scheduler.started(task, job)
        self.ledger.leases.offer(self._begin_attempt(task))

    def conclude(self, message: Outcome | Lapsed, now: float) -> Settled | None:
        """None if the attempt no longer counts, or another follows."""
        task = self.tasks.get(task_of(message.token))
        if task is None or task.token != message.token:
            return None
        if worker := self._scheduler.workers.get(task.worker):
            worker.doubtful = isinstance(message, Lapsed)
        if isinstance(message, Lapsed):
            self.lapses += 1
            task.failures += message.claimed
            lost = f"the worker that ran {task.name} died or lost touch, {ATTEMPTS} times"
            outcome = Outcome(token=message.token, problem=Problem(kind="fault", message=lost))
            pause = 0.0
        else:
            task.failures += 1
            outcome, pause = message, _RETRY_PAUSE * task.failures**2
        if not outcome.problem or outcome.problem.kind != "fault" or task.failures >= ATTEMPTS:
            self.remove(task)
            return Settled(task, outcome)
        if not isinstance(message, Lapsed) or message.claimed:
            task.failed_on = task.worker
        self._end_attempt(task)
        self.ledger.update_task(task)
        heapq.heappush(self._retries, (now + pause, task.id))
        return None

    @property
    def next_retry(self) -> float:
        return self._retries[0][0] if self._retries else float("inf")

    def retry_due(self, now: float) -> None:
        while self.next_retry <= now:
            task = self.tasks.get(heapq.heappop(self._retries)[1])
            if task and task.token is None:
                self._make_ready(task)

    def update_workers(self, living: Iterable[Advertisement]) -> list[str]:
        """Returns those that have gone. What a worker can no longer take is offered anew."""
        before, workers = self._scheduler.workers, {}
        changed = False
        for advertised in map(_checked, living):
            worker = before.get(advertised.name) or Worker(advertised, self._busy(advertised.name))
            changed |= worker.advertised != advertised or worker.name not in before
            worker.advertised = advertised
            workers[worker.name] = worker
        self._scheduler.workers = workers
        gone = [name for name in before if name not in workers]
        if changed or gone:
            for task in self.tasks.values():
                holder = workers.get(task.worker)
                if task.token and task.worker and not (holder and holder.slots(task.queue)):
                    self.ledger.leases.withdraw(task.token)
        return gone

    def _busy(self, worker: str) -> Counter[str]:
        return Counter(t.queue for t in self.tasks.values() if t.token and t.worker == worker)

    def _first_job(self, task: Task) -> Job:
        jobs = (self._job_of(job) for job, _ in task.waits)
        return min(jobs, key=lambda job: (RANKS[job.priority], job.created))

    def _make_ready(self, task: Task) -> None:
        if task.queue == "effects":
            self._begin_attempt(task)
            return
        for job, _ in task.waits:
            self._scheduler.add_ready(task, self._job_of(job))

    def _begin_attempt(self, task: Task) -> str:
        task.token = f"{task.id}-{os.urandom(6).hex()}"
        self.ledger.update_task(task)
        self.outgoing.append(task)
        return task.token

    def _end_attempt(self, task: Task) -> None:
        self._scheduler.remove_task(task)
        task.token = None


def _checked(worker: Advertisement) -> Advertisement:
    if worker.version == VERSION:
        return worker
    refusal = f"it runs Swarm {worker.version}, and the coordinator runs {VERSION}"
    return worker.model_copy(update={"refusal": refusal})
