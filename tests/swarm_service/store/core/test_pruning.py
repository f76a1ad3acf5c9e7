"""Old jobs and files go, and nothing that is still needed."""

import os
import time

import pytest

from swarm_service.errors import NotFound
from swarm_service.store.connection import index_key
from swarm_service.store.files import DiskBlobs, DiskShelf, Logs
from swarm_service.store.journal import Journal
from swarm_service.store.mirrors import Mirrors
from swarm_service.store.pruning import prune_files, prune_jobs
from swarm_service.workflows.protocol import child_id
from tests.support.engine import Rig
from tests.support.scripted import child, script

DAY = 86400


@pytest.fixture
def rig(redis, tmp_path):
    rig = Rig(redis, home=tmp_path, keep_days=10, keep_jobs=3, keep_results=2500)
    rig.now = time.time() - 100 * DAY
    rig.join()
    rig.home = rig.settings.coordinator_home
    return rig


def age(folder, days):
    for path in folder.rglob("*"):
        os.utime(path, (moment := path.stat().st_mtime - days * DAY, moment))


def test_an_old_job_leaves_no_trace(rig):
    before = set(rig.redis.keys())
    order = rig.order(script(), key="work", series="pull/1", repository="app")
    job = rig.ask(order).job
    Journal(rig.home).add(job, order)
    Logs(rig.home).append(job, "task", b"line")
    prune_jobs(rig.settings, rig.redis, rig.now + 9 * DAY)
    assert (rig.status(job), Journal(rig.home).jobs()) == ("done", [])
    prune_jobs(rig.settings, rig.redis, rig.now + 11 * DAY)
    assert set(rig.redis.keys()) == before
    assert not [path for path in rig.home.rglob("*") if path.is_file()]


def test_only_the_newest_ended_jobs_stay(rig):
    running, ended = rig.submit(script(stays=True)), []
    for _ in range(5):
        ended.append(rig.submit(script()))
        rig.settle(1)
    prune_jobs(rig.settings, rig.redis, rig.now + 60)
    assert {job.id for job in rig.jobs.list()} == {running, *ended[2:]}


def test_a_child_stays_while_its_parent_runs(rig):
    parent = rig.submit(script(child("c", script()), stays=True))
    prune_jobs(rig.settings, rig.redis, rig.now + 50 * DAY)
    assert rig.status(child_id(parent, "c")) == "done"


def test_results_past_their_bound_go_least_recently_used_first(rig):
    blobs, shelf = DiskBlobs(rig.home), DiskShelf(rig.home)
    used, unused = blobs.put(b"a" * 1000), blobs.put(b"b" * 1000)
    age(blobs.folder, 2)
    shelf.remember("key", b"c" * 1000)
    age(rig.home, 1)
    blobs.get(used)
    prune_files(rig.settings, rig.redis, time.time())
    assert (len(blobs.get(used)), len(shelf.recall("key"))) == (1000, 1000)
    with pytest.raises(NotFound):
        blobs.get(unused)


def test_old_code_and_results_stay_only_while_an_older_job_is_open(rig, repo):
    job = rig.submit(script(stays=True))
    blobs, mirrors = DiskBlobs(rig.home), Mirrors(rig.home / "mirrors")
    blob, commit = blobs.put(b"needed"), repo.git("rev-parse", "HEAD")
    repo.git("push", "--quiet", mirrors.open("app").path, f"HEAD:refs/roots/{commit}")
    age(rig.home, 50)
    prune_files(rig.settings, rig.redis, time.time())
    assert (mirrors.missing("app", [commit]), len(list(blobs.folder.glob("*/*")))) == ([], 1)
    rig.cancel(job)
    prune_files(rig.settings, rig.redis, time.time())
    assert mirrors.missing("app", [commit]) == [commit]
    with pytest.raises(NotFound):
        blobs.get(blob)


def test_a_merge_that_waits_for_a_person_keeps_no_result_from_going(rig):
    job = rig.submit(script(stays=True))
    rig.redis.zadd(index_key("kind", "merge"), {job: rig.now})
    blobs = DiskBlobs(rig.home)
    blobs.put(b"old")
    age(rig.home, 50)
    prune_files(rig.settings, rig.redis, time.time())
    assert not list(blobs.folder.glob("*/*"))
