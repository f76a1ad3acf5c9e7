"""The farm itself: health, metrics, workers and tokens."""

from typing import Literal

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field

from swarm_service.api.access import Admin, AnyCaller, Reader
from swarm_service.api.services import Services
from swarm_service.coordinator.loop import WorkerView
from swarm_service.store.tokens import Scope, Token
from swarm_service.version import VERSION
from verifiers.record import Record

router = APIRouter(tags=["farm"])
PUBLIC = ("/health",)

_DAY = 86400


class Health(Record):
    status: Literal["ok", "draining"]
    version: str
    workers: int
    open_jobs: int


class Identity(Record):
    name: str
    scopes: list[Scope]


class TokenOrder(Record):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,99}$")
    scope: Scope
    days: float | None = Field(None, gt=0, le=36500)


class NewToken(Record):
    secret: str


@router.get("/health")
def health(services: Services) -> Health:
    """Needs no token. It answers 503 while the coordinator is without Redis."""
    engine = services.engine
    engine.check_running()
    return Health(
        status="draining" if engine.draining else "ok",
        version=VERSION,
        workers=len(engine.workers()),
        open_jobs=engine.load.open_jobs,
    )


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(_: Reader, services: Services) -> Response:
    """Figures for Prometheus."""
    return Response(services.metrics.text(), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/workers")
async def list_workers(_: Reader, services: Services) -> list[WorkerView]:
    return services.engine.workers()


@router.post("/v1/drain", status_code=204)
async def drain(_: Admin, services: Services) -> None:
    """Take no new job, and exit once no work is under way."""
    services.engine.draining = True


@router.get("/v1/identity")
async def identity(caller: AnyCaller) -> Identity:
    """Whose token this is."""
    return Identity(name=caller.name, scopes=sorted(caller.scopes))


@router.get("/v1/tokens")
def list_tokens(_: Admin, services: Services) -> list[Token]:
    return services.tokens.all()


@router.post("/v1/tokens")
def create_token(order: TokenOrder, _: Admin, services: Services) -> NewToken:
    """The secret is shown this once."""
    seconds = order.days and order.days * _DAY
    return NewToken(secret=services.tokens.create(order.name, order.scope, seconds))


@router.delete("/v1/tokens/{name}", status_code=204)
def revoke_token(name: str, _: Admin, services: Services) -> None:
    services.tokens.revoke(name)
