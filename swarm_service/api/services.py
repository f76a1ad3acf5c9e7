"""What a route may use."""

from typing import Annotated

from fastapi import Depends, Header, Request

from swarm_service.api.metrics import Metrics
from swarm_service.coordinator.engine import Engine
from swarm_service.settings import Settings
from swarm_service.store.connection import connect
from swarm_service.store.fetching import FetchingMirrors
from swarm_service.store.files import DiskBlobs, DiskShelf, Logs
from swarm_service.store.jobs import Jobs
from swarm_service.store.tokens import Tokens


class Coordinator:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.home = settings.coordinator_home
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.redis = connect(settings.redis_url)
        self.jobs = Jobs(self.redis)
        self.blobs = DiskBlobs(self.home)
        self.shelf = DiskShelf(self.home)
        self.logs = Logs(self.home)
        self.mirrors = FetchingMirrors(self.home / "mirrors")
        self.tokens = Tokens(self.redis, settings.token, local=settings.socket is not None)
        self.engine = Engine(settings, self.redis)
        self.metrics = Metrics(self.engine)


async def _coordinator(request: Request) -> Coordinator:
    coordinator: Coordinator = request.app.state.coordinator
    return coordinator


async def _nonce(
    idempotency_key: Annotated[
        str | None, Header(max_length=200, description="Calls with one key act once.")
    ] = None,
) -> str | None:
    return idempotency_key


Services = Annotated[Coordinator, Depends(_coordinator)]
Nonce = Annotated[str | None, Depends(_nonce)]
