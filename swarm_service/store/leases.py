"""Who may run a task. Celery only delivers: it may do so twice, late or never.

Each attempt has a token. It is offered, claimed by one slot, renewed while that slot lives, and
given up with the outcome. Every step is one script on Redis's clock, so a token that has lapsed or
been revoked can do nothing more.
"""

from collections.abc import Sequence

from swarm_service.store.connection import ARGUMENTS, INBOX, LEASES, OFFERS, Connection
from swarm_service.store.inbox import Lapsed, Outcome

NOW = "local clock = redis.call('TIME'); local now = clock[1] + clock[2] / 1e6\n"
_PRELUDE = NOW + "local offers, leases, inbox, arguments = unpack(KEYS)\n"
_KEYS = (OFFERS, LEASES, INBOX, ARGUMENTS)

_OFFER = "redis.call('ZADD', offers, now + ARGV[2], ARGV[1])"
_CLAIM = """
if redis.call('ZREM', offers, ARGV[1]) == 0 then return false end
redis.call('ZADD', leases, now + ARGV[2], ARGV[1])
return redis.call('HGET', arguments, ARGV[3])
"""
_RENEW = """
if not redis.call('ZSCORE', leases, ARGV[1]) then return 0 end
redis.call('ZADD', leases, now + ARGV[2], ARGV[1])
return 1
"""
_RELEASE = """
if not redis.call('ZSCORE', leases, ARGV[1]) then return 0 end
redis.call('XADD', inbox, '*', 'message', ARGV[2])
return redis.call('ZREM', leases, ARGV[1])
"""
_EXPIRE = """
for set, claimed in pairs({[offers] = false, [leases] = true}) do
  for _, token in ipairs(redis.call('ZRANGEBYSCORE', set, '-inf', now)) do
    local message = cjson.encode({type = 'lapsed', token = token, claimed = claimed})
    redis.call('XADD', inbox, '*', 'message', message)
    redis.call('ZREM', set, token)
  end
end
"""
_EXTEND = """
local unclaimed = {}
for index = 2, #ARGV do
  local offered = redis.call('ZSCORE', offers, ARGV[index])
  redis.call('ZADD', offered and offers or leases, now + ARGV[1], ARGV[index])
  if offered then table.insert(unclaimed, ARGV[index]) end
end
return unclaimed
"""


def task_of(token: str) -> str:
    return token.partition("-")[0]


class Leases:
    """`redis` may be a transaction, for the calls that return nothing."""

    def __init__(self, redis: Connection, seconds: float) -> None:
        self._redis = redis
        self._seconds = seconds

    def offer(self, token: str) -> None:
        self._run(_OFFER, token, self._seconds)

    def withdraw(self, token: str) -> None:
        """Let an offer lapse at once, unless it has been claimed."""
        self._redis.zadd(OFFERS, {token: 0}, xx=True)

    def revoke(self, token: str) -> None:
        self._redis.zrem(OFFERS, token)
        self._redis.zrem(LEASES, token)

    def claim(self, token: str) -> bytes | None:
        """The task's arguments, for the first caller only."""
        arguments: bytes | None = self._run(_CLAIM, token, self._seconds, task_of(token))
        return arguments

    def renew(self, token: str) -> bool:
        return bool(self._run(_RENEW, token, self._seconds))

    def release(self, message: Outcome | Lapsed) -> bool:
        """Whether the lease still held, so that the message counts."""
        return bool(self._run(_RELEASE, message.token, message.model_dump_json()))

    def expire(self) -> None:
        self._run(_EXPIRE)

    def extend(self, tokens: Sequence[str]) -> list[str]:
        """Excuse the time in which nobody could renew. Returns those that are still unclaimed."""
        return [token.decode() for token in self._run(_EXTEND, self._seconds, *tokens)]

    def _run(self, script: str, *arguments: str | float) -> Connection:
        return self._redis.eval(_PRELUDE + script, len(_KEYS), *_KEYS, *arguments)
