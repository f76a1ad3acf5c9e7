"""Who is calling, and whether that is enough for a route."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from swarm_service.errors import Unauthorized
from swarm_service.store.tokens import Caller, Scope

__all__ = ["Admin", "AnyCaller", "Caller", "Reader", "Submitter", "Uploader", "WorkerCaller"]

# The door has already checked the token. This only tells the OpenAPI document.
_BEARER = Depends(HTTPBearer(auto_error=False, description="A token from `swarm token create`."))


def needing(*any_of: Scope) -> Callable[..., Awaitable[Caller]]:
    async def caller(request: Request, _: Annotated[object, _BEARER]) -> Caller:
        found: Caller | None = request.state.caller
        if found is None:
            raise Unauthorized("this needs a token: set SWARM_TOKEN")
        found.require(*any_of)
        return found

    return caller


Reader = Annotated[Caller, Depends(needing("read"))]
Submitter = Annotated[Caller, Depends(needing("submit"))]
Admin = Annotated[Caller, Depends(needing("admin"))]
WorkerCaller = Annotated[Caller, Depends(needing("worker"))]
Uploader = Annotated[Caller, Depends(needing("submit", "worker"))]
AnyCaller = Annotated[Caller, Depends(needing("read", "worker"))]
