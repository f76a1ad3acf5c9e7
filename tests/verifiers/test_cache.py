from concurrent.futures import ThreadPoolExecutor

import pytest

from verifiers import cache


def fill(folder):
    (folder / "data").write_bytes(b"x" * 100_000)


def test_simultaneous_callers_share_one_build(tmp_path):
    built = []
    with ThreadPoolExecutor(8) as pool:
        jobs = [
            pool.submit(cache.entry, tmp_path, "k", "a", built.append, user=None) for _ in "1234"
        ]
    assert [job.result() for job in jobs] == built * 4


def test_a_failed_build_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        cache.entry(tmp_path, "k", "a", lambda folder: (fill(folder), 1 / 0), user=None)
    assert not list(cache.entry(tmp_path, "k", "a", id, user=None).iterdir())


def test_pruning_spares_what_is_in_use(tmp_path):
    (job := tmp_path / "job").mkdir()
    used = cache.entry(tmp_path, "k", "used", fill, user=job)
    idle = cache.entry(tmp_path, "k", "idle", fill, user=tmp_path / "ended")
    cache.prune(tmp_path, 10**6)
    assert idle.exists()
    cache.prune(tmp_path, 0)
    assert (used.exists(), idle.exists()) == (True, False)
