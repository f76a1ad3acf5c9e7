"""What a worker removes from its own disk, and what it leaves."""

from swarm_service.settings import Settings
from tasks.worker.janitor import prune_caches
from tasks.worker.scratch import Scratch
from verifiers import cache

MEGABYTE = 10**6


def test_the_cache_is_cut_to_its_bound(tmp_path):
    settings = Settings(home=tmp_path, keep_cache="2.5MB")

    def fill(folder):
        (folder / "content").write_bytes(b"x" * MEGABYTE)

    users = [tmp_path / f"job-{number}" for number in range(5)]
    entries = []
    for user in users:
        user.mkdir()
        entries.append(cache.entry(settings.cache, "builds", user.name, fill, user=user))
    for ended in users[1:]:
        ended.rmdir()
    prune_caches(settings)
    assert [entry.exists() for entry in entries].count(True) == 2
    assert entries[0].exists()


def test_a_job_s_folder_stays_while_a_task_uses_it(tmp_path):
    scratch = Scratch(tmp_path)
    with scratch.use("job") as folder:
        (folder / "file").touch()
        assert not scratch.clear("job")
    assert scratch.clear("job")
    assert not folder.exists()
