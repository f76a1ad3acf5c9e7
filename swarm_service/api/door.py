"""What every request passes before its body is read: token, version and size."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from swarm_service.api.failures import answer_to
from swarm_service.api.services import Coordinator
from swarm_service.errors import Conflict, TooLarge, Unauthorized
from swarm_service.store.tokens import Caller, password_in
from swarm_service.version import VERSION, VERSION_HEADER

# A newer command line must be able to see an older coordinator, and retire it.
_FOR_ANY_VERSION = ("/health", "/v1/drain")


@dataclass
class Traffic:
    """Health checks don't count."""

    under_way: int = 0
    last: float = field(default_factory=time.monotonic)


class Door:
    def __init__(
        self, app: ASGIApp, coordinator: Coordinator, public: Collection[str], traffic: Traffic
    ) -> None:
        self._app = app
        self._coordinator = coordinator
        self._public = public
        self._traffic = traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        answering = False

        async def watched(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        counts = scope["path"] != "/health"
        self._traffic.under_way += counts
        try:
            request = HTTPConnection(scope)
            request.state.caller = await self._caller(request)
            _check_version(request)
            await self._app(scope, self._limited(request, receive), watched)
        except Exception as error:
            if answering:
                raise
            await answer_to(error)(scope, receive, send)
        finally:
            self._traffic.under_way -= counts
            if counts:
                self._traffic.last = time.monotonic()

    async def _caller(self, request: HTTPConnection) -> Caller | None:
        secret, tokens = _secret(request), self._coordinator.tokens
        caller = tokens.owner(secret)
        if caller is None and secret and request.scope["path"] != "/health":
            caller = await run_in_threadpool(tokens.caller, secret)
        if caller is None and request.scope["path"] not in self._public:
            unknown = "the token is unknown, expired or revoked: check SWARM_TOKEN"
            raise Unauthorized(unknown if secret else "this needs a token: set SWARM_TOKEN")
        return caller

    def _limited(self, request: HTTPConnection, receive: Receive) -> Receive:
        settings, path = self._coordinator.settings, request.scope["path"]
        # Only packs go straight to disk. Every other body is held in memory.
        packs = path.startswith("/v1/repositories/") and path.endswith("/objects")
        limit: int = settings.max_upload if packs else settings.max_request
        setting = "SWARM_MAX_UPLOAD" if packs else "SWARM_MAX_REQUEST"
        if request.state.caller is None:
            limit = min(limit, 2**16)
        refusal = TooLarge(f"the request is over the limit of {limit:,} bytes ({setting})")
        if int(request.headers.get("content-length", 0)) > limit:
            raise refusal
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                raise refusal
            return message

        return counted


def _secret(request: HTTPConnection) -> str:
    authorization = request.headers.get("authorization", "")
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip()
    # A browser sends a password by itself, even for another site's page, so it may only read.
    return password_in(authorization) if request.scope["method"] in ("GET", "HEAD") else ""


def _check_version(request: HTTPConnection) -> None:
    theirs = request.headers.get(VERSION_HEADER, VERSION)
    if theirs != VERSION and request.scope["path"] not in _FOR_ANY_VERSION:
        raise Conflict(
            f"this is Swarm {theirs[:40]}, and the coordinator runs {VERSION}: "
            "install the same version on both"
        )
