"""Building and checking out git trees, without touching an index or a ref."""

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from verifiers.git import Repository


@contextmanager
def scratch_index(repository: Repository, tree: str) -> Iterator[dict[str, str]]:
    """Variables that point git at a temporary index holding `tree`."""
    with tempfile.TemporaryDirectory(prefix="swarm-index-") as folder:
        variables = {"GIT_INDEX_FILE": f"{folder}/index"}
        repository.run("read-tree", tree, env=variables)
        yield variables


def overlay(repository: Repository, tree: str, source: str, paths: Collection[str]) -> str:
    """`tree` with each of `paths` as it is in `source`, or gone if `source` lacks it."""
    if not paths:
        return tree
    wanted = set(paths)
    entries = _removals(tree, wanted)
    listing = repository.text("ls-tree", "-r", "-z", source).split("\0")[:-1]
    entries += [entry for entry in listing if entry.partition("\t")[2] in wanted]
    return _edited(repository, tree, entries)


def without_paths(repository: Repository, tree: str, paths: Collection[str]) -> str:
    return _edited(repository, tree, _removals(tree, paths)) if paths else tree


def _removals(tree: str, paths: Collection[str]) -> list[str]:
    return [f"0 {'0' * len(tree)}\t{path}" for path in paths]


def with_contents(repository: Repository, tree: str, contents: Mapping[str, bytes]) -> str:
    """`tree` with these plain files written into it."""
    entries = [
        f"100644 {repository.text('hash-object', '-w', '--stdin', stdin=content)}\t{path}"
        for path, content in contents.items()
    ]
    return _edited(repository, tree, entries) if entries else tree


def _edited(repository: Repository, tree: str, entries: list[str]) -> str:
    with scratch_index(repository, tree) as index:
        lines = os.fsencode("\0".join(entries) + "\0")
        repository.run("update-index", "-z", "--replace", "--index-info", stdin=lines, env=index)
        return repository.text("write-tree", env=index)


def check_out(repository: Repository, tree: str, folder: Path) -> None:
    """Write the files of `tree` into `folder`, which gets no `.git`."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="swarm-index-") as scratch:
        variables = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(folder)}
        repository.run("read-tree", "-u", "--reset", tree, env=variables)
