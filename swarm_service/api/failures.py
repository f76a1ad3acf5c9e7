"""How errors become answers."""

import errno
import logging

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from swarm_service import errors
from swarm_service.store.tokens import LOGIN_PROMPT
from verifiers.errors import BadInput, CannotVerify, SwarmError

_STATUSES: dict[type[Exception], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    BadInput: 400,
    ClientDisconnect: 400,
    CannotVerify: 422,
    errors.QueueFull: 429,
    errors.Draining: 503,
    errors.Unavailable: 503,
    RedisError: 503,
    errors.DiskFull: 507,
}
_CAUSES_SHOWN = 5

_log = logging.getLogger(__name__)


class Failure(BaseModel):
    """With `retry`, the same call may work in a moment."""

    detail: str
    retry: bool = False


def described(error: ValidationError | RequestValidationError) -> str:
    causes = [
        f"{'.'.join(str(part)[:80] for part in each['loc'])}: {each['msg']}"
        for each in error.errors()[:_CAUSES_SHOWN]
    ]
    return "; ".join(causes)


def answer_to(error: Exception) -> JSONResponse:
    status, detail = _explained(error)
    failure = Failure(
        detail=detail.encode(errors="replace").decode(),
        retry=isinstance(error, errors.Unavailable | RedisError),
    )
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status == 401:
        headers["WWW-Authenticate"] = LOGIN_PROMPT
    return JSONResponse(failure.model_dump(), status, headers)


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, SwarmError):
            return _explained(error.__cause__)
        return error.status_code, str(error.detail)
    if isinstance(error, RequestValidationError):
        return 422, f"the request is not valid: {described(error)}"
    if "surrogates not allowed" in str(error):
        return 400, "the request holds text that is not valid Unicode"
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, f"Redis: {error}" if kind is RedisError else str(error)
    if getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error):
        return 507, "the coordinator's disk is full"
    _log.error("a request failed", exc_info=error)
    known = isinstance(error, SwarmError)
    return 500, str(error) if known else "the coordinator failed: see its log"
