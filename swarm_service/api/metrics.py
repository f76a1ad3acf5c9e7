"""The coordinator's figures, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from swarm_service.coordinator.engine import Engine
from swarm_service.coordinator.loop import Turn
from swarm_service.store.workers import QUEUES

_SECONDS = (0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 300, 1800, 7200)


class Metrics(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        registry = self._registry = CollectorRegistry()
        self._jobs = Counter(
            "swarm_jobs_ended", "Jobs that ended", ["kind", "status", "verdict"], registry=registry
        )
        self._job_seconds = Histogram(
            "swarm_job_seconds",
            "From submission to end",
            ["kind"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._task_seconds = Histogram(
            "swarm_task_seconds",
            "Tasks and effects",
            ["name", "outcome"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._lapses = Counter("swarm_lapses", "Offers and leases that ran out", registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)
        engine.observers.append(self._observe)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        load, workers = self._engine.load, self._engine.workers()
        gauges = {
            "up": ("Whether the loop has Redis", self._engine.connected.is_set()),
            "jobs_open": ("Jobs that have not ended", load.open_jobs),
            "jobs_waiting": ("Jobs that have not started", load.waiting_jobs),
            "tasks_ready": ("Tasks that wait for a slot", load.ready_tasks),
            "workers": ("Workers alive", len(workers)),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"swarm_{name}", meaning, value=value)
        slots = GaugeMetricFamily("swarm_slots", "Workers' slots", labels=["queue"])
        busy = GaugeMetricFamily("swarm_slots_busy", "Slots with a task", labels=["queue"])
        for queue in QUEUES:
            slots.add_metric([queue], sum(worker.slots.get(queue, 0) for worker in workers))
            busy.add_metric([queue], sum(worker.busy.get(queue, 0) for worker in workers))
        yield from (slots, busy)

    def _observe(self, turn: Turn) -> None:
        for job in turn.ledger.jobs.values():
            if job.ended is not None:
                self._jobs.labels(job.kind, job.status, job.result.get("verdict") or "").inc()
                self._job_seconds.labels(job.kind).observe(job.ended - job.created)
        for settled in turn.settled:
            problem = settled.outcome.problem
            outcome = problem.kind if problem else "done"
            self._task_seconds.labels(settled.task.name, outcome).observe(settled.outcome.seconds)
        self._lapses.inc(turn.lapses)
