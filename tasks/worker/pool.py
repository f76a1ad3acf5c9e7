"""Celery's worker, with one process for each slot."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from celery import signals
from celery.exceptions import CPendingDeprecationWarning
from kombu.transport.redis import Channel

from swarm_service.broker import CELERY_TASK, celery_app
from swarm_service.contexts import Handler
from swarm_service.settings import Settings
from swarm_service.store.connection import queue_name
from swarm_service.store.workers import QUEUES
from tasks.worker.slot import Slot


class TaskFailed(Exception):
    """Only for Flower to show. The coordinator has been told already."""


def run_pool(settings: Settings, worker: str, handlers: Mapping[str, Handler], busy: Path) -> None:
    # Celery fears pickle under root. We accept only JSON, and sandbox a repository's code.
    warnings.filterwarnings("ignore", message="You're running the worker with superuser")
    # Leases decide what runs again, so a lost connection needs no warning and no rescued messages.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    Channel.do_restore = False
    app: Any = celery_app(settings.redis_url)
    slot: Slot

    def open_slot(**_: object) -> None:
        nonlocal slot
        slot = Slot(settings, worker, handlers, busy)

    def run(task: Any, name: str, job: str, key: str, attempt: int) -> str:
        outcome = slot.run(task.request.id, name, job, key, attempt)
        if outcome and outcome.problem:
            raise TaskFailed(outcome.problem.message)
        return "done" if outcome else "cancelled"

    app.task(run, name=CELERY_TASK, bind=True, throws=(TaskFailed,))
    signals.worker_process_init.connect(open_slot, weak=False)
    # With a receiver here, Celery leaves the log as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    app.Worker(
        hostname=f"swarm@{worker}",
        pool_cls="prefork",
        concurrency=settings.slots + settings.agent_slots,
        queues=[queue_name(queue, worker) for queue in QUEUES],
        without_mingle=True,
        without_gossip=True,
        quiet=True,
    ).start()
