"""Telling a job that no worker can take one of its tasks, and giving up in the end."""

from swarm_service.coordinator.board import Settled
from swarm_service.coordinator.runner import Runner
from swarm_service.coordinator.scheduler import Worker
from swarm_service.store.inbox import Outcome
from swarm_service.store.ledger import Task
from swarm_service.workflows.protocol import Problem

_NO_WORKER = "no worker is connected"
# A stack that has only just started is not worth a word.
_QUIET_SECONDS = 3


class Unmatched:
    """With no worker at all a job waits without end, since a farm may scale down to none."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._since: dict[str, float] = {}
        self._noted: set[str] | None = None

    def review(self, runner: Runner) -> None:
        if self._noted is None:
            self._noted = {job for job, entry in runner.open.items() if entry.record.note}
        workers = [w for w in runner.scheduler.workers.values() if not w.advertised.draining]
        tasks = {task.id: task for task in runner.scheduler.unmatched()}
        # Time without any worker does not count against the first one that comes.
        clocks = {name: name if workers else "" for name in tasks}
        self._since = {clock: self._since.get(clock, runner.now) for clock in clocks.values()}
        notes: dict[str, str] = {}
        for task in tasks.values():
            reason, waited = _reason(task, workers), runner.now - self._since[clocks[task.id]]
            if workers and waited >= self._patience:
                runner.board.remove(task)
                problem = Problem(kind="cannot_verify", message=reason)
                runner.settle(Settled(task, Outcome(token="", problem=problem)))
            elif workers or waited >= _QUIET_SECONDS:
                notes |= {job: reason for job, _ in task.waits}
        for job in self._noted | notes.keys():
            note = notes.get(job, "")
            if job in runner.open and runner.open[job].record.note != note:
                runner.update(job, note=note)
                runner.announce(job, "waiting", {"note": note})
        self._noted = set(notes)


def _reason(task: Task, workers: list[Worker]) -> str:
    if not workers:
        return _NO_WORKER
    for worker in workers:
        if worker.advertised.refusal and worker.meets(task.needs):
            return f"the worker {worker.name} takes no task: {worker.advertised.refusal}"
    with_slots = [worker for worker in workers if worker.advertised.slots.get(task.queue)]
    if not with_slots:
        return f"no worker has a slot in the queue {task.queue!r}"
    lacking = [need for need in task.needs if not any(w.meets((need,)) for w in with_slots)]
    return f"no worker offers {' and '.join(lacking or task.needs)}"
