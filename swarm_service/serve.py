"""The coordinator's process: `python -m swarm_service.serve`."""

import gc
import logging
import signal
import sys
import threading
import time
from types import FrameType

import uvicorn

from swarm_service.api.app import create_app
from swarm_service.api.door import Traffic
from swarm_service.api.services import Coordinator
from swarm_service.listening import listen_on, listen_privately, tls_context
from swarm_service.running import run_process
from swarm_service.settings import Settings
from swarm_service.store.pruning import prune_regularly
from verifiers.errors import BadInput

_SHORTEST_TOKEN = 16
# After a drain, callers get a moment to fetch the reports that they waited for.
_QUIET_SECONDS = 0.5
_LINGER_SECONDS = 3

_log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._traffic = Traffic()
        self._last_work = time.monotonic()
        config = uvicorn.Config(
            create_app(coordinator, self._traffic),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,
        )
        config.load()
        config.ssl = None if coordinator.settings.socket else tls_context(coordinator.settings)
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = True

    async def on_tick(self, counter: int) -> bool:
        if await super().on_tick(counter) or self._is_done():
            self._coordinator.engine.watchers.close()
            return True
        return False

    def _is_done(self) -> bool:
        engine, now = self._coordinator.engine, time.monotonic()
        load = engine.load
        if load.tasks or load.waiting_jobs or (load.timers and not engine.draining):
            self._last_work = now
        rest, quiet = now - self._last_work, now - self._traffic.last
        if engine.draining:
            return min(rest, quiet) > _QUIET_SECONDS or rest > _LINGER_SECONDS
        idle = self._coordinator.settings.idle_seconds
        return idle is not None and not self._traffic.under_way and min(rest, quiet) > idle


def serve(settings: Settings) -> None:
    if len(settings.token.strip()) < (1 if settings.socket else _SHORTEST_TOKEN):
        raise BadInput(
            f"set SWARM_TOKEN to a secret of at least {_SHORTEST_TOKEN} characters, which will be "
            "the admin's token: `openssl rand -hex 24` makes one"
        )
    coordinator = Coordinator(settings)
    listener = listen_privately(settings.socket) if settings.socket else listen_on(settings.listen)
    coordinator.engine.start()
    server = _Server(coordinator)
    arguments = (settings, coordinator.redis)
    threading.Thread(target=prune_regularly, args=arguments, name="pruning", daemon=True).start()
    gc.freeze()
    gc.enable()
    # The loop and the requests are threads, and each hop of a job passes between them.
    sys.setswitchinterval(0.001)
    signal.signal(signal.SIGTERM, server.handle_exit)
    _log.info("listening on %s", settings.socket or settings.listen)
    server.run(sockets=[listener])


if __name__ == "__main__":
    run_process("serve", serve)
