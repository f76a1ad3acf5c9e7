"""A working tree that one run after another uses, without seeing anything of the last."""

import fcntl
import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from verifiers.cache import remove
from verifiers.git import GitError, Repository
from verifiers.languages.python.bytecode import SOURCE_TIME, source_of, stamp_sources

_BYTECODE = ":(glob)**/__pycache__/*.cpython-*[0-9].pyc"
_INNER_SETTINGS = """[core]
\tcheckStat = minimal
\tcompression = 0
[user]
\tname = SWE-bench
\temail = setup@swebench.config
[gc]
\tauto = 0
"""


class Checkout:
    """`git` is ours and lies outside `tree`. Scripts get a `.git` of their own for each run."""

    def __init__(self, folder: Path) -> None:
        self.tree = folder / "tree"
        self.git = Repository(self.tree)
        self.stores: list[Path] = []
        self._git_folder = folder / "git"
        self.git.environment |= {"GIT_DIR": str(self._git_folder), "GIT_WORK_TREE": str(self.tree)}

    def borrow(self, stores: Sequence[Path]) -> None:
        """Read objects from these folders. A sandbox must be able to read them too."""
        self.stores = list(stores)
        self.tree.mkdir(parents=True, exist_ok=True)
        if not (self._git_folder / "info/attributes").exists():
            self.git.run("init", "-q", "--template=")
            self.git.run("config", "core.compression", "0")
            (self._git_folder / "info").mkdir(exist_ok=True)
            (self._git_folder / "info/attributes").write_text("*.pyc binary\n*.so binary\n")
        self._write_alternates(self._git_folder)

    def reset(self, tree: str) -> None:
        """Leave exactly the files of `tree`, writing only those that differ."""
        try:
            self._reset(tree)
        except (GitError, OSError):
            # A run may have left anything, such as a folder without permissions.
            remove(self.tree)
            remove(self._git_folder)
            self.borrow(self.stores)
            self._reset(tree)

    def give_history(self, base: str, head: str, tag: str | None) -> None:
        """Make the `.git` that scripts see: `head`, in a history that starts at `base`."""
        folder = self.tree / ".git"
        for part in ("objects/info", "refs/heads", "refs/tags"):
            (folder / part).mkdir(parents=True)
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "config").write_text(_INNER_SETTINGS)
        (folder / "shallow").write_text(f"{base}\n")
        (folder / "refs/heads/main").write_text(f"{head}\n")
        if tag and tag.isprintable():
            (folder / "packed-refs").write_text(f"{base} refs/tags/{tag}\n")
        self._write_alternates(folder)
        # Starting from our index spares git from reading every file again.
        shutil.copy2(self._git_folder / "index", folder / "index")
        Repository(self.tree).run("read-tree", "--reset", head)

    def snapshot(self, *, new: bool = True, store: Path | None = None) -> str:
        """The tree of the files as they are now. New objects go to `store`, if one is named."""
        with self._second_index(store) as variables:
            adding = ("--all", "--force") if new else ("--update",)
            self.git.run("add", *adding, env=variables)
            return self.git.text("write-tree", env=variables)

    def keep_commit(self, text: bytes, store: Path) -> str:
        writing = ("hash-object", "-w", "--literally", "-t", "commit", "--stdin")
        return self.git.text(*writing, stdin=text, env={"GIT_OBJECT_DIRECTORY": str(store)})

    def snapshot_bytecode(self, store: Path) -> str:
        """The tree of the last reset, with the bytecode of its files that are still untouched."""
        found = self.git.text("ls-files", "-z", "--others", "--", _BYTECODE).split("\0")[:-1]
        kept = "".join(f"{path}\0" for path in found if self._is_bytecode_of_source(path))
        with self._second_index(store) as variables:
            adding = ("update-index", "--add", "-z", "--stdin")
            self.git.run(*adding, stdin=os.fsencode(kept), env=variables)
            return self.git.text("write-tree", env=variables)

    def changed_paths(self, before: str, after: str) -> list[str]:
        return self.git.text("diff-tree", "-r", "-z", "--name-only", before, after).split("\0")[:-1]

    def _reset(self, tree: str) -> None:
        inner = self.tree / ".git"
        if inner.is_symlink() or inner.is_file():
            inner.unlink()
        remove(inner)
        self.git.run("read-tree", "-u", "--reset", tree)
        self.git.run("clean", "-ffdxq")
        stamp_sources(self.tree, self.git.text("ls-files", "-z", "*.py").split("\0"))
        self.git.run("update-index", "-q", "--refresh")

    def _is_bytecode_of_source(self, path: str) -> bool:
        source = self.tree / source_of(path)
        # pytest's rewritten modules name the folder in which they were made.
        if "pytest" in Path(path).name.partition(".")[2] or not source.is_file():
            return False
        return source.stat().st_mtime == SOURCE_TIME

    @contextmanager
    def _second_index(self, store: Path | None) -> Iterator[dict[str, str]]:
        index = self._git_folder / "second-index"
        shutil.copy2(self._git_folder / "index", index)
        variables = {"GIT_INDEX_FILE": str(index)}
        if store is not None:
            # It must hold every new object itself, so it does not see our own folder of them.
            (store / "info").mkdir(parents=True, exist_ok=True)
            self._write_alternates(store.parent)
            variables["GIT_OBJECT_DIRECTORY"] = str(store)
        try:
            yield variables
        finally:
            index.unlink()
            if store is not None:
                (store / "info/alternates").unlink()

    def _write_alternates(self, git_folder: Path) -> None:
        others = (store for store in self.stores if store != git_folder / "objects")
        (git_folder / "objects/info/alternates").write_text("".join(f"{each}\n" for each in others))


@contextmanager
def lease_checkout(scratch: Path, repository: str) -> Iterator[Checkout]:
    """A checkout that no other task is using, and that likely holds a similar tree already."""
    for number in itertools.count():
        folder = scratch / f"{repository}-{number}"
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / "lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield Checkout(folder)
            return
