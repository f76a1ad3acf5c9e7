"""The Celery application's settings, which coordinator, workers and Flower share."""

import ssl
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from celery import Celery
from kombu import Connection

from swarm_service.client.transport import TCP_PROBING
from swarm_service.store.connection import normal_url

# Every task travels under this name, and shows under its own as Celery's "shadow".
CELERY_TASK = "swarm.task"

_PAUSES: dict[str, Any] = {"interval_start": 0.5, "interval_step": 0.5, "interval_max": 2}


class _Connection(Connection):
    """Celery and Flower would wait up to 30 s between tries, and have no setting for it."""

    def ensure_connection(self, *arguments: Any, **options: Any) -> Self:
        return super().ensure_connection(*arguments, **(_PAUSES | options))


def _address(redis_url: str) -> dict[str, Any]:
    url = urlsplit(normal_url(redis_url))
    query = dict(parse_qsl(url.query))
    if url.scheme == "unix":
        login = url.netloc or (f":{query['password']}@" if "password" in query else "")
        database = query.get("db", 0)
        return {"broker_url": f"redis+socket://{login}{url.path}?virtual_host={database}"}
    plain = url._replace(scheme="redis", query="").geturl()
    if url.scheme == "redis":
        return {"broker_url": plain}
    files = {
        name: query[name] for name in query.keys() & {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}
    }
    checks = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return {"broker_url": plain, "broker_use_ssl": files | checks}


def celery_app(redis_url: str) -> Celery:
    app = Celery("swarm", fixups=[])
    app.amqp.Connection = _Connection
    app.conf.update(
        **_address(redis_url),
        broker_transport_options={
            # Leases decide what is sent again. Celery's own redelivery would only add repeats.
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": 10,
            "socket_connect_timeout": 2,
            "health_check_interval": 4,
            # Flower only listens, and would never learn that Redis's machine has vanished.
            "socket_keepalive": True,
            "socket_keepalive_options": TCP_PROBING,
            **_PAUSES,
        },
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_publish_retry=False,
        # The coordinator sends a worker no more tasks than it has free slots.
        worker_prefetch_multiplier=0,
        worker_send_task_events=True,
        worker_disable_rate_limits=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=60,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app
