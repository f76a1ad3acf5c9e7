"""Telling a job that no worker can take one of its tasks, and giving up in the end."""

from dataclasses import dataclass

from swarm_service.coordinator.board import Settled
from swarm_service.coordinator.runner import Runner
from swarm_service.coordinator.scheduler import Worker
from swarm_service.store.inbox import Outcome
from swarm_service.store.ledger import Task
from swarm_service.workflows.protocol import Problem

_NO_WORKER = "no worker is connected"
# A stack that has only just started is not worth a word.
_QUIET_SECONDS = 3


@dataclass
class _Lack:
    since: float
    last_felt: float


class Unmatched:
    """With no worker at all a job waits without end, since a farm may scale down to none.

    Patience is with a need, not with each task, or a long batch would wait it out again and again.
    """

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._lacks: dict[tuple[str, tuple[str, ...]], _Lack] = {}
        self._deserted: float | None = None
        self._noted: set[str] | None = None

    def review(self, runner: Runner) -> None:
        if self._noted is None:
            self._noted = {job for job, entry in runner.open.items() if entry.record.note}
        workers = [w for w in runner.scheduler.workers.values() if not w.advertised.draining]
        notes = self._with(workers, runner) if workers else self._without_workers(runner)
        for job in self._noted | notes.keys():
            note = notes.get(job, "")
            if job in runner.open and runner.open[job].record.note != note:
                runner.update(job, note=note)
                runner.announce(job, "waiting", {"note": note})
        self._noted = set(notes)

    def _without_workers(self, runner: Runner) -> dict[str, str]:
        self._lacks = {}
        self._deserted = self._deserted or runner.now
        if runner.now - self._deserted < _QUIET_SECONDS:
            return {}
        started = (job for task in runner.scheduler.unmatched() for job, _ in task.waits)
        return dict.fromkeys((*started, *runner.scheduler.waiting), _NO_WORKER)

    def _with(self, workers: list[Worker], runner: Runner) -> dict[str, str]:
        self._deserted = None
        self._lacks = {
            (queue, needs): lack
            for (queue, needs), lack in self._lacks.items()
            if runner.now - lack.last_felt <= 2 * self._patience
            if not any(worker.slots(queue) and worker.meets(needs) for worker in workers)
        }
        notes: dict[str, str] = {}
        for task in {task.id: task for task in runner.scheduler.unmatched()}.values():
            lack = self._lacks.setdefault((task.queue, task.needs), _Lack(runner.now, runner.now))
            lack.last_felt, reason = runner.now, _reason(task, workers)
            if runner.now - lack.since >= self._patience:
                runner.board.remove(task)
                problem = Problem(kind="cannot_verify", message=reason)
                runner.settle(Settled(task, Outcome(token="", problem=problem)))
            else:
                notes |= {job: reason for job, _ in task.waits}
        return notes


def _reason(task: Task, workers: list[Worker]) -> str:
    for worker in workers:
        if worker.advertised.refusal and worker.meets(task.needs):
            return f"the worker {worker.name} takes no task: {worker.advertised.refusal}"
    with_slots = [worker for worker in workers if worker.advertised.slots.get(task.queue)]
    if not with_slots:
        return f"no worker has a slot in the queue {task.queue!r}"
    lacking = [need for need in task.needs if not any(w.meets((need,)) for w in with_slots)]
    return f"no worker offers {' and '.join(lacking or task.needs)}"
