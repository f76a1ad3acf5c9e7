"""Which workers are alive, and what each can take."""

from pydantic import ConfigDict

from swarm_service.store.connection import INBOX, WORKER_DEADLINES, WORKERS, Connection, queue_name
from swarm_service.store.inbox import WorkersChanged, send
from swarm_service.store.leases import NOW
from verifiers.record import Record

QUEUES = ("verify", "agents")

_ADVERTISE = """
redis.call('ZADD', KEYS[2], now + ARGV[3], ARGV[1])
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
  redis.call('XADD', KEYS[3], '*', 'message', ARGV[4])
end
"""
_LIVING = """
for _, name in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now)) do
  redis.call('HDEL', KEYS[1], name)
  redis.call('ZREM', KEYS[2], name)
end
return redis.call('HVALS', KEYS[1])
"""


class Advertisement(Record):
    """A worker with a `refusal` gets no task, for that reason."""

    # A worker of another release must be readable, to be refused by name.
    model_config = ConfigDict(extra="ignore")

    format: int = 1
    name: str
    version: str
    slots: dict[str, int] = {}
    offers: tuple[str, ...] = ()
    draining: bool = False
    refusal: str = ""


def advertise(redis: Connection, worker: Advertisement, seconds: float) -> None:
    keys = (WORKERS, WORKER_DEADLINES, INBOX)
    changed = WorkersChanged().model_dump_json()
    redis.eval(NOW + _ADVERTISE, 3, *keys, worker.name, worker.model_dump_json(), seconds, changed)


def leave(redis: Connection, name: str) -> None:
    redis.zadd(WORKER_DEADLINES, {name: 0}, xx=True)
    send(redis, WorkersChanged())


def living(redis: Connection) -> list[Advertisement]:
    texts = redis.eval(NOW + _LIVING, 2, WORKERS, WORKER_DEADLINES)
    return [Advertisement.model_validate_json(text) for text in texts]


def drop_queues(redis: Connection, name: str) -> None:
    names = [queue_name(queue, name) for queue in QUEUES]
    redis.delete(*names, *(f"_kombu.binding.{each}" for each in names))
