"""Only one coordinator may use a folder, and only one a Redis database."""

import fcntl
import logging
import os
import time
from pathlib import Path

from swarm_service.disk import write_whole
from swarm_service.errors import Unavailable
from swarm_service.store.connection import COORDINATOR, Connection
from verifiers.errors import BadInput

_SECONDS = 15
_RENEWAL = 2
_HOLD = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
return 1
"""

_log = logging.getLogger(__name__)


class Seat:
    """The seat in Redis is the folder's, so a coordinator that restarts there has it at once."""

    def __init__(self, redis: Connection, home: Path) -> None:
        self._redis = redis
        self._renewed = 0.0
        self._lock = os.open(home / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"another coordinator already runs in {home}") from None
        identity = home / "identity"
        if not identity.exists():
            write_whole(identity, os.urandom(8).hex().encode())
        self._identity = identity.read_text()

    def take(self) -> None:
        self._renew()
        facts = self._redis.info()
        if not facts.get("aof_enabled"):
            _log.warning("Redis lacks `appendonly yes`: if it stops, open jobs start over")
        if str(facts.get("maxmemory_policy", "")).startswith("allkeys") and facts.get("maxmemory"):
            raise Unavailable("Redis may evict jobs: set `maxmemory-policy noeviction`")

    def hold(self) -> None:
        if time.monotonic() - self._renewed > _RENEWAL:
            self._renew()

    def _renew(self) -> None:
        if not self._redis.eval(_HOLD, 1, COORDINATOR, self._identity, _SECONDS):
            raise Unavailable("another coordinator uses this Redis database")
        self._renewed = time.monotonic()
