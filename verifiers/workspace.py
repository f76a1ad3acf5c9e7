"""One verification's place on one worker machine."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from verifiers.cache import remove
from verifiers.case import Case
from verifiers.git import Repository
from verifiers.sandbox.base import Sandbox
from verifiers.trees import check_out


class Shelf(Protocol):
    """Results that every worker can find again by key. Any of them may have been pruned."""

    def recall(self, key: str) -> bytes | None: ...

    def remember(self, key: str, content: bytes) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """`repository` is bare and holds the case's trees.

    `cache` outlives the verification, and holds entries as `<kind>/<name>` (see `verifiers.cache`).
    `scratch` is shared by this verification's tasks on this machine, and goes when it ends.
    """

    case: Case
    repository: Repository
    sandbox: Sandbox
    cache: Path
    scratch: Path
    shelf: Shelf

    @contextmanager
    def checkout(self, tree: str) -> Iterator[Path]:
        """A private folder with the files of `tree`."""
        folder = Path(tempfile.mkdtemp(prefix="tree-", dir=self.scratch))
        try:
            check_out(self.repository, tree, folder)
            yield folder
        finally:
            remove(folder)
