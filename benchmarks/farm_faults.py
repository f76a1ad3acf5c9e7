"""Real verifications on a farm of four hosts, while its parts are killed and its links are cut.

    python -m benchmarks.farm_faults [--jobs 500] [--jobs-per-fault 15] [--seed 1]

It needs root, for network namespaces, and exits 1 if any verdict is lost, doubled or different.
"""

import argparse
import contextlib
import functools
import itertools
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from redis import RedisError

from benchmarks.mishaps import POISON
from swarm_service.client import NotFound
from swarm_service.store.connection import ALL_JOBS, ENDED_JOBS
from tests.support.network import SpreadFarm
from tests.support.repos import BREAKING_FIX, CALC, FIX, NEW_TEST, NO_FIX, encoded, make_repo
from tests.support.scripted import marks, script, task
from tests.support.stack import wait_until

WORKERS = ("a", "b")
GATES = ["intent", "regression"]
RESUME_SECONDS = 15
STUCK_SECONDS = 900
OPEN_JOBS = 20
CHEAT = "if value == -3:\n        return 0\n    return min("
PATCHES = (
    FIX,
    BREAKING_FIX,
    NO_FIX,
    {**NEW_TEST, "calc.py": CALC["calc.py"].replace("return min(", CHEAT)},
    {**FIX, ".github/workflows/tests.yml": "on: push\n"},
    {**FIX, "run.py": "def run(text):\n    return eval(text)\n"},
    {"calc.py": FIX["calc.py"]},
)


class Work:
    """Job `number` is one of a few patches, with a comment that makes its tree its own."""

    def __init__(self, farm, repo, whole_every):
        self._client, self._repo, self._whole_every = farm.client, repo, whole_every
        self._base = repo.tree()
        farm.client.upload("calc", repo.repository, [self._base])

    def kind(self, number):
        return number % len(PATCHES), (number + 1) % self._whole_every == 0

    def submit(self, number, title=""):
        patch, is_whole = self.kind(number)
        files = {**PATCHES[patch], "calc.py": f"{PATCHES[patch]['calc.py']}# Attempt {number}\n"}
        # So small a budget leaves only the guaranteed shares.
        options = {"budget": 0.01, "seed": 1, "learn": False, "only": [] if is_whole else GATES}
        submission = {"base": self._base, "patch": encoded(self._repo.diff(files))}
        order = {"repository": "calc", "title": title or f"job {number}", "options": options}
        return self._client.verify(submission | order)["id"]

    def verdicts(self, job):
        """Every verdict that the job announced, and its report's. There should be two, alike."""
        try:
            ended = self._client.wait(job, STUCK_SECONDS)
        except (TimeoutError, NotFound) as error:
            return [f"lost: {error}"]
        if ended["status"] != "done":
            return [str(ended["problem"])]
        announced = [e["data"] for e in self._client.events(job) if e["name"] == "verdict"]
        return [each["verdict"] for each in (*announced, self._client.get(f"/v1/reports/{job}"))]

    def run(self, numbers):
        """Jobs are submitted all along, so that submissions meet faults too."""
        jobs, waiting = {}, set()
        for number in numbers:
            jobs[number] = self.submit(number)
            waiting.add(jobs[number])
            while len(waiting) >= OPEN_JOBS:
                waiting -= {job["id"] for job in self._client.wait_any(list(waiting))}
        return {number: (job, self.verdicts(job)) for number, job in jobs.items()}


def start(farm, name):
    starters = {"redis": farm.start_redis, "coordinator": farm.start_coordinator}
    starters.get(name, lambda: farm.start_worker(name))()


def disturb(farm, options, is_over):
    """Faults are spread over the jobs, not over time, so a slow machine gets no more of them."""
    random, done = Random(options.seed), Counter()
    kinds = [(how, name) for how in ("kill", "cut") for name in (*WORKERS, "coordinator", "redis")]
    rounds = (random.sample(kinds, len(kinds)) for _ in itertools.count())
    before = farm.redis.zcard(ENDED_JOBS)

    def is_due(ended):
        with contextlib.suppress(RedisError):
            return is_over() or farm.redis.zcard(ENDED_JOBS) - before >= ended
        return False

    for number, (how, name) in enumerate(itertools.chain.from_iterable(rounds), 1):
        wait_until(functools.partial(is_due, number * options.jobs_per_fault), 3600)
        time.sleep(random.random())
        if is_over():
            break
        print(f"  {time.strftime('%X')} {how} {name}", file=sys.stderr, flush=True)
        if how == "kill":
            farm.kill(name)
            time.sleep(random.uniform(0, 3))
            start(farm, name)
        else:
            farm.cut(name)
            time.sleep(random.uniform(1, 14))
            farm.mend(name)
        done[f"{how} {'worker' if name in WORKERS else name}"] += 1
    return done


def revive_until(farm, condition):
    def tended():
        for name in WORKERS:
            if farm.processes[name].poll() is not None:
                farm.start_worker(name)
        return condition()

    return wait_until(tended, 600)


def seconds_to_resume(farm, folder):
    mark, release = folder / "mark", folder / "release"
    wait_until(lambda: [sum(w["busy"].values()) for w in farm.client.workers()] == [0, 0])
    job = farm.submit(script(task("held", mark=mark, until=release)))
    wait_until(lambda: marks(mark))
    [holder] = [
        worker["name"][0] for worker in farm.client.workers() if any(worker["busy"].values())
    ]
    began = time.monotonic()
    farm.kill(holder)
    wait_until(lambda: len(marks(mark)) > 1)
    seconds = time.monotonic() - began
    release.touch()
    farm.start_worker(holder)
    farm.client.wait(job)
    return seconds


def measure(options, farm, folder):
    work = Work(farm, make_repo(folder / "repo"), options.whole_every)
    numbers = range(options.jobs)
    # The same patch and falsifiers recur at this distance, so these are other trees.
    period = len(PATCHES) * options.whole_every * options.jobs
    calm = work.run({work.kind(number): number + period for number in numbers}.values())
    expected = {work.kind(number): verdicts for number, (_, verdicts) in calm.items()}
    print("without faults:", dict(Counter(each[0] for each in expected.values())), flush=True)

    began = time.monotonic()
    with ThreadPoolExecutor(1) as caller:
        running = caller.submit(work.run, numbers)
        faults = disturb(farm, options, running.done)
    results = running.result()
    print(f"faults in {time.monotonic() - began:.0f} s: {dict(sorted(faults.items()))}")
    wrong = 0
    for number, (job, verdicts) in results.items():
        if verdicts != expected[work.kind(number)] or len(verdicts) != 2 or "error" in verdicts:
            wrong += 1
            print(f"  job {number}: {verdicts}, {farm.client.job(job)['summary']}")
    extra = farm.redis.zcard(ALL_JOBS) - len(calm) - len(results)
    print(f"{len(results) - wrong} of {len(results)} jobs have one verdict, the same as without")
    print(f"{extra} jobs were started twice", flush=True)

    resume = seconds_to_resume(farm, folder)
    print(f"a dead worker's task resumed after {resume:.1f} s", flush=True)

    poison = work.submit(2 * period, POISON)
    revive_until(farm, lambda: farm.client.job(poison)["ended"])
    tries, verdicts = farm.client.log(poison, "suite-python").count(b"try"), work.verdicts(poison)
    print(f"a patch that kills its worker: {verdicts[0]} after {tries} tries")
    return (
        not (wrong or extra) and resume <= RESUME_SECONDS and (verdicts[0], tries) == ("error", 3)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--jobs-per-fault", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--slots", type=int, default=1, help="of each worker")
    parser.add_argument("--whole-every", type=int, default=10, help="the rest have only the gates")
    parser.add_argument("--keep", type=Path, help="a new folder for the hosts' files and logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = options.keep or Path(name)
        plugins = "tests.support.scripted benchmarks.mishaps"
        slots = {"slots": options.slots, "agent_slots": 0}
        with SpreadFarm(folder / "farm", plugins=plugins, **slots) as farm:
            farm.client.patience = 600
            return 0 if measure(options, farm.start(WORKERS), folder) else 1


if __name__ == "__main__":
    sys.exit(main())
