"""Steps the workflows of the open jobs, and carries out their actions in the ledger."""

import json
import logging
import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from redis import RedisError

from swarm_service.coordinator.board import Board, Settled
from swarm_service.coordinator.scheduler import Admit, Scheduler
from swarm_service.coordinator.timers import Timers
from swarm_service.errors import problem_of
from swarm_service.store.jobs import Job, StoredEvent
from swarm_service.store.ledger import Ledger, Snapshot
from swarm_service.workflows import protocol as flow
from swarm_service.workflows.protocol import Json, Problem, Reply
from verifiers.errors import BadInput

Workflows = Mapping[str, flow.Workflow[Any, Any]]
Awaited = tuple[Literal["task", "child", "timer"], str]

_log = logging.getLogger(__name__)


@dataclass
class OpenJob:
    """`awaits` holds, by key, each task, child and timer from which an event may still come.

    `state` is a copy of the stored JSON, once this runner has written it.
    """

    record: Job
    state: str | bytes = ""
    awaits: dict[str, Awaited] = field(default_factory=dict)


class Runner:
    """It holds nothing that the ledger lacks, so after any failure a new one is loaded."""

    def __init__(self, workflows: Workflows, ledger: Ledger, snapshot: Snapshot) -> None:
        self.workflows = workflows
        self.ledger = ledger
        self.now = 0.0
        self.open = {job.id: OpenJob(job) for job in snapshot.jobs}
        self.scheduler = Scheduler()
        self.timers = Timers(snapshot.timers)
        self.board = Board(self.scheduler, lambda job: self.open[job].record, ledger)
        self._created = max((job.created for job in snapshot.jobs), default=0)
        self._due: deque[tuple[str, flow.Event, Awaited | None]] = deque()
        self._restore(snapshot)

    def begin_turn(self, ledger: Ledger, now: float) -> None:
        self.ledger = self.board.ledger = ledger
        self.now = now

    def create(self, request: str, **fields: Any) -> Job:
        self._created = max(self.now, math.nextafter(self._created, math.inf))
        job = Job(created=self._created, **fields)
        self.open[job.id] = OpenJob(job)
        self.ledger.add_job(job, request)
        if self._is_queued(job):
            self.scheduler.add_waiting(job)
        else:
            self._due.append((job.id, flow.Started(at=self.now), None))
        return job

    def update(self, job: str, **fields: Any) -> Job:
        entry = self.open[job]
        entry.record = entry.record.model_copy(update=fields)
        self.ledger.update_job(entry.record)
        return entry.record

    def announce(self, job: str, name: str, data: Json) -> None:
        self.ledger.announce(job, StoredEvent(at=self.now, name=name, data=data))

    def end(self, job: str, ending: flow.Ending, **fields: Any) -> None:
        entry = self.open[job]
        for key in list(entry.awaits):
            self._cancel(entry, key)
        record = self.update(job, **{"note": "", **fields}, status=ending, ended=self.now)
        del self.open[job]
        self.scheduler.remove_job(record)
        self.board.forget_job(job)
        if (workflow := self.workflows.get(record.kind)) and not workflow.keeps_state:
            self.ledger.drop_state(job)
        self.announce(job, "ended", flow.as_json(record))
        if record.parent and record.key_in_parent is not None:
            event = self._child_ended(record.key_in_parent, record, ending)
            self._due.append((record.parent, event, ("child", job)))

    def settle(self, settled: Settled) -> None:
        task, outcome = settled.task, settled.outcome
        for job, key in task.waits:
            event: flow.Event
            if outcome.problem:
                event = flow.TaskFailed(at=self.now, key=key, problem=outcome.problem)
            else:
                started = self.now - outcome.seconds
                event = flow.TaskDone(
                    at=self.now, key=key, result=outcome.result, worker=task.worker, started=started
                )
            self._due.append((job, event, ("task", task.id)))

    def deliver(self) -> None:
        """Step through the events that earlier steps have caused."""
        while self._due:
            job, event, source = self._due.popleft()
            entry = self.open.get(job)
            if entry is None:
                continue
            if source is not None:
                key = getattr(event, "key", "")
                if entry.awaits.get(key) != source:
                    continue
                del entry.awaits[key]
            self.step(job, event)

    def advance(self) -> None:
        """Fire the timers that are due, and fill the free slots."""
        self.deliver()
        while (timer := self.timers.first())[0] < self.now:
            _, job, key = timer
            self._cancel(self.open[job], key)
            self.step(job, flow.TimerFired(at=self.now, key=key))
            self.deliver()
        self.board.retry_due(self.now)
        while move := self.scheduler.next():
            if isinstance(move, Admit):
                self.step(move.job, flow.Started(at=self.now))
                self.deliver()
            else:
                self.board.assign(move)

    def step(self, job: str, event: flow.Event) -> Reply:
        """A signal starts a job that still waits."""
        waiting = self.open[job].record.status == "waiting"
        if isinstance(event, flow.Started) != waiting:
            if not waiting:
                return Reply()
            started = self.step(job, flow.Started(at=self.now))
            if job not in self.open:
                return started
        try:
            actions = self._decide(job, event)
        except RedisError:
            raise
        except Exception as error:
            if not isinstance(error, BadInput):
                _log.exception("job %s failed on the event %s", job, event.type)
            if not (isinstance(error, BadInput) and isinstance(event, flow.Signalled)):
                self.end(job, "failed", problem=problem_of(error))
            return Reply(problem=problem_of(error))
        for action in actions:
            if job in self.open or isinstance(action, flow.SendSignal):
                self._act(job, action)
        return next((action for action in actions if isinstance(action, Reply)), Reply())

    def _decide(self, job: str, event: flow.Event) -> Sequence[flow.Action]:
        entry = self.open[job]
        workflow = self.workflows.get(entry.record.kind)
        if workflow is None:
            raise BadInput(f"there is no kind of job {entry.record.kind!r}")
        if isinstance(event, flow.Started):
            record = self.update(job, status="running", started=self.now)
            if job in self.scheduler.waiting:
                self.scheduler.admitted(record)
            self.announce(job, "started", {})
            request = workflow.request.model_validate_json(self.ledger.request(job))
            state = workflow.initial(job, request)
        else:
            state = workflow.state.model_validate_json(entry.state or self.ledger.state(job))
        state, actions = workflow.step(state, event)
        for action in actions:
            # One that cannot be stored must fail its job here, and not the turn of all jobs.
            action.model_dump_json(exclude={"arguments", "request"})
        entry.state = text = state.model_dump_json()
        self.ledger.set_state(job, text)
        return list(actions)

    def _act(self, job: str, action: flow.Action) -> None:
        match action:
            case flow.SendSignal():
                signal = flow.Signalled(at=self.now, name=action.name, data=action.data, sender=job)
                self._due.append((action.job, signal, None))
            case flow.Announce():
                self.announce(job, action.name, action.data)
            case flow.Summarize():
                self.update(job, summary=self.open[job].record.summary | action.fields)
            case flow.Finish():
                ending: flow.Ending = "failed" if action.problem else "done"
                self.end(job, ending, result=action.result, problem=action.problem)
            case flow.Cancel():
                self._cancel(self.open[job], action.key)
            case flow.RunTask() | flow.RunEffect() | flow.SetTimer() | flow.StartChild():
                entry = self.open[job]
                self._cancel(entry, action.key)
                entry.awaits[action.key] = self._begin(entry.record, action)

    def _begin(
        self, job: Job, action: flow.RunTask | flow.RunEffect | flow.SetTimer | flow.StartChild
    ) -> Awaited:
        if isinstance(action, flow.SetTimer):
            due = self.now + max(0, action.seconds)
            self.timers.set(job.id, action.key, due)
            self.ledger.set_timer(job.id, action.key, due)
            return "timer", ""
        if isinstance(action, flow.StartChild):
            return "child", self._start_child(job, action)
        return "task", self.board.add(job, action).id

    def _start_child(self, parent: Job, action: flow.StartChild) -> str:
        child = flow.child_id(parent.id, action.key)
        if earlier := self.ledger.job(child):
            used = Problem(kind="fault", message=f"the key {action.key!r} has started a job before")
            event = self._child_ended(
                action.key, earlier.model_copy(update={"problem": used}), "failed"
            )
            self._due.append((parent.id, event, ("child", child)))
            return child
        inherited = parent.model_dump(include={"priority", "repository", "submitter"})
        lineage = {"parent": parent.id, "key_in_parent": action.key}
        self.create(json.dumps(action.request), id=child, kind=action.kind, **inherited, **lineage)
        return child

    def _child_ended(self, key: str, child: Job, ending: flow.Ending) -> flow.ChildEnded:
        ended = {"ending": ending, "result": child.result, "problem": child.problem}
        return flow.ChildEnded.model_validate({"at": self.now, "key": key, "job": child.id} | ended)

    def _cancel(self, entry: OpenJob, key: str) -> None:
        job = entry.record.id
        match entry.awaits.pop(key, None):
            case "task", task:
                self.board.leave(task, job, key)
            case "child", child if child in self.open:
                self.end(child, "cancelled", note=f"job {job} no longer needs it")
            case "timer", _:
                self.timers.stop(job, key)
                self.ledger.remove_timer(job, key)

    def _is_queued(self, job: Job) -> bool:
        return job.kind in self.workflows and self.workflows[job.kind].queued

    def _restore(self, snapshot: Snapshot) -> None:
        for job in snapshot.jobs:
            if job.parent in self.open and job.key_in_parent is not None:
                self.open[job.parent].awaits[job.key_in_parent] = ("child", job.id)
            if job.status == "waiting":
                self.scheduler.add_waiting(job)
            elif self._is_queued(job):
                self.scheduler.admitted(job)
        for name, key in snapshot.timers:
            self.open[name].awaits[key] = ("timer", "")
        for task in snapshot.tasks:
            for name, key in task.waits:
                self.open[name].awaits[key] = ("task", task.id)
        self.board.restore(snapshot.tasks)
