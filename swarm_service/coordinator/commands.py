"""What callers ask of the loop. Each command may arrive twice, and acts once."""

from swarm_service.coordinator.lanes import RANKS
from swarm_service.coordinator.runner import Runner
from swarm_service.store.inbox import CancelJob, Signal, Submit
from swarm_service.store.jobs import Job
from swarm_service.store.ledger import Answer
from swarm_service.workflows.protocol import Signalled
from verifiers.record import digest


def job_id(order: Submit) -> str:
    return digest(order.submitter, order.nonce)[:16]


def submit(runner: Runner, order: Submit, max_jobs: int) -> Answer:
    ledger = runner.ledger
    if ledger.job(job_id(order)):
        return Answer(job=job_id(order))
    key = order.key and digest("key", order.kind, order.repository, order.series, order.key)
    job = ledger.named(key) if key else None
    if job and _stands(job):
        _promote(runner, job, order)
    elif len(runner.open) >= max_jobs:
        return Answer(refusal="full")
    else:
        fields = order.model_dump(include={"kind", "repository", "submitter", "priority"})
        job = runner.create(order.request, id=job_id(order), **fields)
        if key:
            ledger.name(key, job.id)
    if order.series:
        _supersede(runner, digest("series", order.kind, order.repository, order.series), job)
    return Answer(job=job.id, reused=job.id != job_id(order))


def signal(runner: Runner, command: Signal) -> Answer:
    if earlier := runner.ledger.earlier_answer(command.nonce):
        return earlier
    if command.job not in runner.open:
        return Answer(refusal="ended")
    event = Signalled(at=runner.now, name=command.name, data=command.data, sender=command.sender)
    reply = runner.step(command.job, event)
    return Answer(data=reply.data, problem=reply.problem)


def cancel(runner: Runner, command: CancelJob) -> Answer:
    if command.job in runner.open:
        runner.end(command.job, "cancelled", note=command.reason)
    return Answer(job=command.job)


def _stands(job: Job) -> bool:
    """An error says nothing of the work, so it is never the answer to a later caller."""
    return job.status not in ("failed", "cancelled") and job.result.get("verdict") != "error"


def _promote(runner: Runner, job: Job, order: Submit) -> None:
    if job.id in runner.scheduler.waiting and RANKS[order.priority] < RANKS[job.priority]:
        runner.scheduler.add_waiting(runner.update(job.id, priority=order.priority))


def _supersede(runner: Runner, series: str, job: Job) -> None:
    older = runner.ledger.named(series)
    if older and older.id != job.id and older.id in runner.open:
        runner.end(older.id, "cancelled", note=f"superseded by job {job.id}")
    runner.ledger.name(series, job.id)
