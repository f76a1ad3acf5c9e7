"""What lies on the coordinator's disk: blobs, the shelf, logs and mirrors."""

import tempfile

import pytest

from swarm_service.errors import NotFound
from swarm_service.store import files
from swarm_service.store.mirrors import Mirrors
from tests.support.repos import FIX
from verifiers.errors import BadInput


def test_a_damaged_file_is_missing_and_never_wrong(tmp_path):
    blobs, shelf = files.DiskBlobs(tmp_path), files.DiskShelf(tmp_path)
    name = blobs.put(b"content")
    shelf.remember("key", b"content")
    for path in tmp_path.glob("*/*/*"):
        path.write_bytes(path.read_bytes()[:-1])
    assert shelf.recall("key") is None
    with pytest.raises(NotFound):
        blobs.get(name)
    assert blobs.get(blobs.put(b"content")) == b"content"


def test_a_log_takes_any_key_and_stops_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LOG_BYTES", 100)
    logs, key = files.Logs(tmp_path), "../odd\nkey é"
    for _ in range(5):
        logs.append("job", key, b"x" * 40)
    text = logs.read("job", key)
    assert text.endswith(b"it has reached its limit]\n")
    assert logs.sizes("job") == {key: len(text)}
    assert len(text) < 200


@pytest.fixture
def mirrors(tmp_path):
    return Mirrors(tmp_path / "mirrors")


def send(mirrors, repo, root, objects=None):
    objects = objects or repo.git("rev-list", "--objects", "--no-object-names", root).split()
    with tempfile.TemporaryFile() as pack:
        pack.write(repo.run("pack-objects", "--stdout", stdin="\n".join([*objects, ""]).encode()))
        pack.flush()
        mirrors.receive("app", pack, [root], check=True)


def test_an_incomplete_upload_is_refused_whole(mirrors, repo):
    commit = repo.git("rev-parse", "HEAD")
    with pytest.raises(BadInput, match="incomplete"):
        send(mirrors, repo, commit, [commit])
    assert mirrors.missing("app", [commit]) == [commit]


def test_a_tree_that_would_write_into_dot_git_is_refused(mirrors, repo):
    entry = f"100644 blob {repo.git('rev-parse', 'HEAD:calc.py')}\t.git\n"
    tree = repo.run("mktree", stdin=entry.encode()).decode().strip()
    with pytest.raises(BadInput, match="hasDotgit"):
        send(mirrors, repo, tree)


def test_a_worker_is_sent_only_what_it_lacks(mirrors, repo):
    base, patched = repo.tree(), repo.tree(FIX)
    for tree in (base, patched):
        send(mirrors, repo, tree)
    with tempfile.TemporaryFile() as pack:
        mirrors.pack("app", [patched], [base, "f" * 40], pack)
        pack.seek(8)
        assert int.from_bytes(pack.read(4)) == 4


@pytest.mark.parametrize("name", ["../up", "", ".hidden", "a/b", "app\n"])
def test_a_repository_s_name_is_no_path(mirrors, name):
    with pytest.raises(BadInput):
        mirrors.open(name)
