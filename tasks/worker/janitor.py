"""Clears the scratch folders of ended jobs, and keeps the cache within its bound."""

import logging
import time

from redis import RedisError

from swarm_service.settings import Settings
from swarm_service.store.connection import ENDINGS_CHANNEL, Connection, connect
from swarm_service.store.jobs import Jobs
from tasks.worker.context import local_mirrors
from tasks.worker.scratch import Scratch
from verifiers.cache import prune

_SWEEP_SECONDS = 20
_PRUNE_SECONDS = 600
_PAUSE = 0.1
_DAY = 86400

_log = logging.getLogger(__name__)


def keep_tidy(settings: Settings) -> None:
    redis, scratch = connect(settings.redis_url), Scratch(settings.home)
    while True:
        try:
            _follow(settings, redis, scratch)
        except RedisError:
            time.sleep(_PAUSE)


def _follow(settings: Settings, redis: Connection, scratch: Scratch) -> None:
    with redis.pubsub() as endings:
        endings.subscribe(ENDINGS_CHANNEL)
        ended: set[str] = set()
        swept, first = 0.0, True
        while True:
            message = endings.get_message(timeout=_PAUSE if ended else _SWEEP_SECONDS)
            if message and message["type"] == "message":
                ended.add(message["data"].decode())
            # An ending may be missed, or come just before a task makes the folder.
            if first or time.monotonic() - swept >= _SWEEP_SECONDS:
                ended.update(Jobs(redis).not_open(scratch.jobs()))
                if not first:
                    prune_caches(settings)
                swept, first = time.monotonic(), False
            ended = {job for job in ended if not _cleared(scratch, job)}


def _cleared(scratch: Scratch, job: str) -> bool:
    try:
        return scratch.clear(job)
    except OSError as error:
        _log.warning("cannot clear the folder of job %s: %s", job, error)
        return True


def prune_caches(settings: Settings) -> None:
    stamp = settings.cache / "pruned"
    if stamp.exists() and time.time() - stamp.stat().st_mtime < _PRUNE_SECONDS:
        return
    try:
        prune(settings.cache, settings.keep_cache)
        stamp.touch()
        local_mirrors(settings).prune(time.time() - settings.keep_days * _DAY)
    except Exception:
        _log.exception("pruning failed")
