"""Flower's process: `python -m swarm_service.monitor`."""

import logging
import secrets
import signal
from base64 import b64encode
from typing import Any

from flower.app import Flower
from flower.options import options
from flower.urls import settings as flower_settings
from redis import RedisError
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.web import RequestHandler

from swarm_service.broker import celery_app
from swarm_service.listening import listen_on, tls_context
from swarm_service.running import run_process
from swarm_service.settings import Settings
from swarm_service.store.connection import connect
from swarm_service.store.tokens import LOGIN_PROMPT, Tokens, password_in

_TASKS_KEPT = 20_000
_OFFLINE_SECONDS = 600

_log = logging.getLogger(__name__)


class _Refusal(RequestHandler):
    def initialize(self, status: int, message: str) -> None:
        self._answer = status, message

    def check_xsrf_cookie(self) -> None:
        """Nothing is done here that could be forged."""

    def prepare(self) -> None:
        status, message = self._answer
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.set_header("WWW-Authenticate", LOGIN_PROMPT)
        self.finish(message)


class _Monitor(Flower):  # type: ignore[misc]
    """Flower's own login is a fixed password, and leaves some pages open. Ours is a token."""

    def __init__(self, settings: Settings) -> None:
        self._tokens = Tokens(connect(settings.redis_url), settings.token, local=False)
        login = f"swarm:{secrets.token_hex(24)}"
        self._own_login = f"Basic {b64encode(login.encode()).decode()}"
        options.basic_auth = [login]
        # The coordinator decides what runs. `swarm cancel` stops a job.
        options.read_only = True
        options.enable_events = False
        options.max_tasks = _TASKS_KEPT
        options.purge_offline_workers = _OFFLINE_SECONDS
        options.tasks_columns = "name,kwargs,state,received,runtime,worker,uuid"
        super().__init__(options=options, capp=celery_app(settings.redis_url), **flower_settings)
        # After each failure to connect, Flower doubles its pause without end, and misses tasks.
        self.events.capp = celery_app(settings.redis_url)
        self.events.capp.conf.broker_transport_options["connect_retries_timeout"] = None

    def find_handler(self, request: HTTPServerRequest, **more: Any) -> Any:
        if refusal := self._refusal(request):
            status, message = refusal
            answer = {"status": status, "message": message}
            return self.get_handler_delegate(request, _Refusal, answer)
        request.headers["Authorization"] = self._own_login
        return super().find_handler(request, **more)

    def _refusal(self, request: HTTPServerRequest) -> tuple[int, str] | None:
        if request.path == "/healthcheck":
            return None
        secret = password_in(request.headers.get("Authorization", ""))
        try:
            caller = self._tokens.caller(secret) if secret else None
        except RedisError:
            return 503, "Redis does not answer, so the token cannot be checked."
        if caller is None or "read" not in caller.scopes:
            return 401, "Log in with any name, and as password a token that may read."
        return None


def monitor(settings: Settings) -> None:
    context = tls_context(settings)
    flower = _Monitor(settings)
    listener = listen_on(settings.flower_listen)
    listener.setblocking(False)
    HTTPServer(flower, ssl_options=context).add_socket(listener)
    for number in (signal.SIGTERM, signal.SIGINT):
        flower.io_loop.asyncio_loop.add_signal_handler(number, flower.io_loop.stop)
    logging.getLogger("tornado.access").disabled = True
    _log.info("Flower is at %s://%s/tasks", "https" if context else "http", settings.flower_listen)
    flower.start()


if __name__ == "__main__":
    run_process("flower", monitor)
