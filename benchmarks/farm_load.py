"""What one coordinator can carry: real verifications on the real queue, with empty tasks.

    python -m benchmarks.farm_load [--jobs 1000 10000] [--repositories 10] [--sample N]

For each size, all jobs are submitted while no worker is up, and then one worker runs them.
With a sample, only the first N are taken in from git and run. Copies fill the queue behind them.
"""

import argparse
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from swarm_service.store.connection import ENDED_JOBS
from swarm_service.store.jobs import Jobs
from tests.support.farm import Farm
from tests.support.repos import FIX, make_repo

MEGABYTE = 10**6
CALLERS = 4


class Meter:
    """CPU seconds since it was made. The coordinator's include those of the git that it runs."""

    def __init__(self, farm):
        self._processes = {
            name: psutil.Process(farm.processes[name].pid) for name in ("coordinator", "redis")
        }
        self._start = {name: self._used(name) for name in self._processes}
        self._began = time.monotonic()

    def _used(self, name):
        return sum(self._processes[name].cpu_times()[:4])

    def cpu(self, name):
        return self._used(name) - self._start[name]

    def wall(self):
        return time.monotonic() - self._began

    def megabytes(self, name):
        return self._processes[name].memory_info().rss / MEGABYTE


def submitter(farm, repo, repositories):
    base, head = repo.tree(), repo.tree(FIX)
    for number in range(repositories):
        farm.client.upload(f"project-{number}", repo.repository, [base, head])

    def submit(number):
        patch = {"repository": f"project-{number % repositories}", "base": base, "head": head}
        return farm.client.verify({**patch, "title": f"patch {number}"}, priority="low")["id"]

    return submit


def task_results(farm):
    families = text_string_to_metric_families(farm.client.send("GET", "/metrics").decode())
    counts = (s for f in families for s in f.samples if s.name == "swarm_task_seconds_count")
    return round(sum(s.value for s in counts if not s.labels["name"].startswith("verification.")))


def fill(farm, model, count, repositories):
    request = json.loads(Jobs(farm.redis).request(model))
    for number in range(count):
        name = f"project-{number % repositories}"
        farm.client.submit("verification", request, repository=name, priority="low")


def carry(folder, repo, count, options):
    sample = min(count, options.sample or count)
    with Farm(folder, plugins="tests.support.empty_tasks", slots=8, agent_slots=0) as farm:
        farm.start(workers=())
        submit = submitter(farm, repo, options.repositories)
        intake = Meter(farm)
        with ThreadPoolExecutor(CALLERS) as callers:
            jobs = list(callers.map(submit, range(sample)))
        intake_cost, intake_rate = intake.cpu("coordinator") / sample, sample / intake.wall()
        fill(farm, jobs[0], count - sample, options.repositories)
        print(
            f"{farm.client.health()['open_jobs']:,} jobs wait in "
            f"{intake.megabytes('coordinator'):.0f} MB of the coordinator and "
            f"{intake.megabytes('redis'):.0f} MB of Redis. Intake: {intake_rate:.0f} a second, "
            f"{intake_cost * 1000:.1f} ms of CPU each",
            flush=True,
        )
        farm.start_worker()
        farm.wait_for_workers(1)
        work = Meter(farm)
        while (ended := farm.redis.zcard(ENDED_JOBS)) < sample:
            time.sleep(0.2)
        wall, cpu, results = work.wall(), work.cpu("coordinator"), task_results(farm)
        print(
            f"  {results:,} task results: {results / wall:.0f} a second, {results / cpu:.0f} per "
            f"CPU second of the coordinator\n"
            f"  CPU per job: {cpu / ended * 1000:.1f} ms of the coordinator, "
            f"{work.cpu('redis') / ended * 1000:.1f} ms of Redis",
            flush=True,
        )
        assert not farm.client.jobs(status="failed"), farm.log("coordinator")
        if sample == count:
            print(
                f"  afterwards: {work.megabytes('coordinator'):.0f} MB of the coordinator, "
                f"{farm.redis.info()['used_memory'] / count / 1000:.1f} kB of Redis for each job\n"
                f"  one job alone: {latency(farm, submit, count) * 1000:.0f} ms",
                flush=True,
            )
        return intake_cost + cpu / ended


def latency(farm, submit, first):
    seconds = []
    for number in range(first, first + 20):
        began = time.monotonic()
        farm.client.wait(submit(number))
        seconds.append(time.monotonic() - began)
    return statistics.median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--repositories", type=int, default=10)
    parser.add_argument("--sample", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        repo = make_repo(Path(folder, "repo"))
        costs = [carry(Path(folder, str(n)), repo, n, options) for n in options.jobs]
    first, last = options.jobs[0], options.jobs[-1]
    print(f"a job among {last:,} costs {costs[-1] / costs[0]:.2f}x one among {first:,}")


if __name__ == "__main__":
    main()
