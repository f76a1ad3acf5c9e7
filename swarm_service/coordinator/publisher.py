"""Hands attempts to Celery."""

import contextlib
from typing import Any

from swarm_service.broker import CELERY_TASK, celery_app
from swarm_service.store.connection import queue_name
from swarm_service.store.ledger import Task


class Publisher:
    """A message holds no arguments: the slot that claims the task gets them with its lease."""

    def __init__(self, redis_url: str) -> None:
        self._app: Any = celery_app(redis_url)
        self._producer: Any = None

    def connect(self) -> None:
        if self._producer:
            with contextlib.suppress(Exception):
                self._producer.connection.collect()
        connection = self._app.connection_for_write()
        connection.ensure_connection(max_retries=0)
        self._producer = self._app.amqp.Producer(connection.default_channel, auto_declare=False)

    def publish(self, task: Task, token: str) -> None:
        job, key = task.waits[0]
        falsifier = task.label.get("falsifier")
        # Flower's list shows only how the arguments start.
        title = {"title": task.label["title"]} if "title" in task.label else {}
        message = self._app.amqp.create_task_message(
            token,
            CELERY_TASK,
            kwargs={"name": task.name, "job": job, "key": key, "attempt": task.failures + 1},
            shadow=f"{task.name}.{falsifier}" if falsifier else task.name,
            kwargsrepr=repr({**title, **task.label, "job": job, "key": key}),
            argsrepr="()",
            ignore_result=True,
        )
        self._producer.publish(
            message.body,
            exchange="",
            routing_key=queue_name(task.queue, task.worker),
            serializer="json",
            headers=message.headers,
            **message.properties,
        )
