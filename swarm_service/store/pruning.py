"""Keeps the coordinator's Redis and disk within their configured bounds."""

import contextlib
import logging
import shutil
import time
from pathlib import Path

from swarm_service.settings import Settings
from swarm_service.store import ledger
from swarm_service.store.connection import ENDED_JOBS, OPEN_JOBS, Connection, index_key, is_outage
from swarm_service.store.files import DiskBlobs, DiskShelf, job_folder
from swarm_service.store.jobs import Jobs
from swarm_service.store.journal import Journal
from swarm_service.store.mirrors import Mirrors

_DAY = 86400
_HOUR = 3600
# Long enough for Redis to have written a job's end to disk, and for its caller to have seen it.
_SETTLED_SECONDS = 30
_PAGE = 500

_log = logging.getLogger(__name__)


def prune_regularly(settings: Settings, redis: Connection) -> None:
    stamp = settings.coordinator_home / "pruned"
    while True:
        time.sleep(_SETTLED_SECONDS)
        try:
            prune_jobs(settings, redis, time.time())
            if not stamp.exists() or time.time() - stamp.stat().st_mtime > _HOUR:
                stamp.touch()
                prune_files(settings, redis, time.time())
        except Exception as error:
            if not is_outage(error):
                _log.exception("pruning failed")


def prune_jobs(settings: Settings, redis: Connection, now: float) -> None:
    home, jobs, settled = settings.coordinator_home, Jobs(redis), now - _SETTLED_SECONDS
    journal = Journal(home)
    for job in jobs.many(jobs.not_open(journal.jobs())):
        if job.ended is not None and job.ended < settled:
            journal.remove(job.id)
    expired = redis.zcount(ENDED_JOBS, "-inf", now - settings.keep_days * _DAY)
    count = max(expired, redis.zcard(ENDED_JOBS) - settings.keep_jobs)
    names = [job.decode() for job in redis.zrangebyscore(ENDED_JOBS, "-inf", settled, 0, count)]
    for start in range(0, len(names), _PAGE):
        for job in jobs.many(names[start : start + _PAGE]):
            if job.parent is None or jobs.not_open([job.parent]):
                journal.remove(job.id)
                ledger.forget(redis, job)
                shutil.rmtree(job_folder(home, job.id), ignore_errors=True)


def prune_files(settings: Settings, redis: Connection, now: float) -> None:
    """Nothing goes that has been used since the oldest job that could need it was submitted."""
    home, unused = settings.coordinator_home, now - settings.keep_days * _DAY
    jobs = dict(redis.zrange(OPEN_JOBS, 0, -1, withscores=True))
    expired = min(unused, min([now, *jobs.values()]) - _HOUR)
    # A merge may wait for an approval without end, and needs only its code.
    merges = set(redis.zrange(index_key("kind", "merge"), 0, -1))
    needed = min([now, *(at for job, at in jobs.items() if job not in merges)]) - _HOUR
    results = [DiskBlobs(home).folder, DiskShelf(home).folder]
    _prune_folders(results, min(unused, needed), needed, settings.keep_results)
    _prune_folders([home / "reports-by-tree"], expired, expired, 0)
    for emptied in (home / "reports-by-tree").glob("*"):
        with contextlib.suppress(OSError):
            if emptied.stat().st_mtime < now - _HOUR:
                emptied.rmdir()
    Mirrors(home / "mirrors").prune(expired)


def _prune_folders(folders: list[Path], expired: float, needed: float, max_bytes: int) -> None:
    files = []
    for path in (path for folder in folders for path in folder.glob("*/*")):
        with contextlib.suppress(FileNotFoundError):
            facts = path.stat()
            files.append((facts.st_mtime, facts.st_size, path))
    total = sum(size for _, size, _ in files)
    for used, size, path in sorted(files):
        if used < expired or (total > max_bytes and used < needed):
            path.unlink(missing_ok=True)
            total -= size
