"""The connection to Redis, and the names of what lies there."""

from typing import Any
from urllib.parse import urlsplit

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from verifiers.errors import BadInput

# The library's annotations leave open whether a reply must be awaited. Ours never must.
Connection = Any

INBOX = "swarm:inbox"
COORDINATOR = "swarm:coordinator"
JOB_IDS = "swarm:jobs:ids"
ALL_JOBS = "swarm:jobs:all"
OPEN_JOBS = "swarm:jobs:open"
ENDED_JOBS = "swarm:jobs:ended"
JOB_NAMES = "swarm:jobs:names"
TASKS = "swarm:tasks"
ARGUMENTS = "swarm:arguments"
TIMERS = "swarm:timers"
OFFERS = "swarm:offers"
LEASES = "swarm:leases"
WORKERS = "swarm:workers"
WORKER_DEADLINES = "swarm:workers:deadlines"
TOKENS = "swarm:tokens"
ENDINGS_CHANNEL = "swarm:endings"

_TIMEOUT = 10


def job_key(job: str) -> str:
    return f"swarm:job:{job}"


def events_key(job: str) -> str:
    return f"swarm:events:{job}"


def index_key(field: str, value: str) -> str:
    return f"swarm:jobs:{field}:{value}"


def answer_key(nonce: str) -> str:
    return f"swarm:answer:{nonce}"


def revocations_channel(worker: str) -> str:
    return f"swarm:revocations:{worker}"


def queue_name(queue: str, worker: str) -> str:
    """Each worker has its own Celery queues, so that no task waits behind a busy machine."""
    return f"{queue}.{worker}"


def normal_url(url: str) -> str:
    """Celery spells a socket's address `redis+socket://`, and redis-py `unix://`."""
    url = url.strip().replace("redis+socket://", "unix://", 1)
    if urlsplit(url).scheme not in ("redis", "rediss", "unix"):
        raise BadInput("SWARM_REDIS_URL must start with redis://, rediss:// or unix://")
    return url


def connect(url: str) -> Connection:
    """No command is repeated behind the caller's back: a transaction must run at most once."""
    try:
        return Redis.from_url(
            normal_url(url),
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=_TIMEOUT,
            socket_connect_timeout=_TIMEOUT / 5,
            max_connections=1000,
        )
    except ValueError as error:
        raise BadInput(f"SWARM_REDIS_URL is not valid: {error}") from None


def is_outage(error: BaseException) -> bool:
    """Whether Redis was away, as opposed to refusing a command."""
    return isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError)
