"""Reaching a coordinator: a farm's, or the local stack's, which starts by itself."""

import os
import time
from typing import IO

from swarm_service.client import Busy, Client, Unreachable
from swarm_service.client.transport import Body
from swarm_service.home import swarm_home
from swarm_service.local.stack import Stack
from verifiers.errors import SwarmError

_FIRST_CONTACT_PATIENCE = 3
_RESTART_PATIENCE = 120


def connect(*, reading: bool = False) -> Client:
    """A client of `SWARM_URL`, or else of the local stack.

    A local stack with other settings than the caller's finishes its work and is replaced. A caller
    that starts no work says `reading`, and takes the stack as it is.
    """
    if url := os.environ.get("SWARM_URL", "").strip():
        client = Client(url, os.environ.get("SWARM_TOKEN", ""), patience=_FIRST_CONTACT_PATIENCE)
        client.health()
        client.patience = _RESTART_PATIENCE
        return client
    stack = Stack(swarm_home(), os.environ)
    stack.ensure(reading=reading)
    return LocalClient(stack)


class LocalClient(Client):
    """Brings the stack back when it has gone idle or is being replaced, and only then."""

    def __init__(self, stack: Stack) -> None:
        super().__init__(stack.files.url, stack.files.secret(), patience=_RESTART_PATIENCE)
        self._stack = stack
        self._created = time.time()

    def _exchange(
        self, method: str, target: str, body: Body, headers: dict[str, str], into: IO[bytes] | None
    ) -> bytes:
        try:
            return super()._exchange(method, target, body, headers, into)
        except Unreachable:
            self._revive(reading=True)
            raise
        except Busy as refusal:
            if refusal.status != 503:
                raise
            self._revive(reading=False)
            raise Unreachable(str(refusal)) from None

    def _revive(self, *, reading: bool) -> None:
        if self._stack.was_stopped_after(self._created):
            raise SwarmError(
                "`swarm down` stopped the local stack. Its work resumes at next start."
            )
        self._stack.raise_failure()
        self._stack.ensure(reading=reading)
