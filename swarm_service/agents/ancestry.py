"""A commit's history and nothing else, as a folder of git objects that agents' clones borrow."""

import os
from pathlib import Path

from verifiers import cache
from verifiers.git import Repository

_KIND = "ancestry"
_NEAR_ANCESTORS = 500
_MOST_PACKS = 30


def ancestry(repository: Repository, commit: str, cache_folder: Path, user: Path) -> Path:
    """An ancestor's packs are linked in, so that a branch that moves on costs only what is new."""

    def pack(folder: Path) -> None:
        (folder / "pack").mkdir()
        revisions = [commit]
        line = repository.text("rev-list", "--skip=1", f"--max-count={_NEAR_ANCESTORS}", commit)
        if known := next((at for at in line.split() if (folder.parent / at).exists()), None):
            packs = ancestry(repository, known, cache_folder, user) / "pack"
            if len(list(packs.glob("*.pack"))) < _MOST_PACKS:
                revisions.append(f"^{known}")
                for file in packs.iterdir():
                    os.link(file, folder / "pack" / file.name)
        command = ("pack-objects", "--revs", "--quiet", "--delta-base-offset", "--window=0")
        repository.run(*command, f"{folder}/pack/pack", stdin="\n".join([*revisions, ""]).encode())

    return cache.entry(cache_folder, _KIND, commit, pack, user=user)
