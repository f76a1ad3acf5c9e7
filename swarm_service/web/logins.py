"""Codes that hand a token to a browser once, so that no token stands in a link."""

import secrets
import threading
import time

from swarm_service.errors import Unauthorized

_SECONDS = 600
_MOST = 1000


class Logins:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[str, tuple[str, float]] = {}

    def offer(self, token: str) -> str:
        code = secrets.token_urlsafe(24)
        with self._lock:
            self._waiting[code] = (token, time.monotonic() + _SECONDS)
            if len(self._waiting) > _MOST:
                del self._waiting[next(iter(self._waiting))]
        return code

    def redeem(self, code: str) -> str:
        with self._lock:
            token, deadline = self._waiting.pop(code, ("", 0))
        if not token or deadline < time.monotonic():
            raise Unauthorized("This link has been used or has expired. Run `swarm ui` again.")
        return token
