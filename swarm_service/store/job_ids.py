"""Which jobs there are, for whoever keeps a copy. Each answer is of all jobs, then of open ones."""

from swarm_service.store.connection import ALL_JOBS, OPEN_JOBS, Connection


def job_counts(redis: Connection) -> tuple[int, int]:
    every, still_open = redis.pipeline().zcard(ALL_JOBS).zcard(OPEN_JOBS).execute()
    return every, still_open


def job_ids(redis: Connection) -> tuple[set[str], set[str]]:
    every, still_open = redis.pipeline().zrange(ALL_JOBS, 0, -1).zrange(OPEN_JOBS, 0, -1).execute()
    return {job.decode() for job in every}, {job.decode() for job in still_open}
