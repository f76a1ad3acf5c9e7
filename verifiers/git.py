"""One small layer over the git program. The command line loads it, so it imports little."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from verifiers.errors import SwarmError

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

# A git hook exports these, and they would point every command at the hook's repository.
_LOCATING_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
)
# What we check out must be the stored bytes, whatever the machine's own settings say.
_WITHOUT_USER_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
}


class GitError(SwarmError):
    def __init__(self, arguments: tuple[str, ...], code: int, stdout: bytes, stderr: str) -> None:
        super().__init__(f"git {arguments[0]} failed with exit code {code}: {stderr}")
        self.code = code
        self.stdout = stdout
        self.stderr = stderr


class Repository:
    """A repository of our own, or with `users=True` a user's, whose git settings then apply."""

    def __init__(self, path: Path, *, users: bool = False) -> None:
        self.path = path
        self.environment = {
            **{name: text for name, text in os.environ.items() if name not in _LOCATING_VARIABLES},
            **({} if users else _WITHOUT_USER_SETTINGS),
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_TERMINAL_PROMPT": "0",
            "LC_ALL": "C",
        }

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        done = subprocess.run(
            ["git", "-C", str(self.path), *arguments],
            input=stdin,
            env={**self.environment, **(env or {})},
            capture_output=True,
            check=False,
        )
        if done.returncode:
            stderr = done.stderr.decode(errors="replace").strip()
            raise GitError(arguments, done.returncode, done.stdout, stderr)
        return done.stdout

    def text(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, env=env)).rstrip("\n")

    def paths(self, tree: str) -> list[str]:
        """Every file of a tree."""
        return self.text("ls-tree", "-r", "-z", "--name-only", tree).split("\0")[:-1]

    def read(self, tree: str, path: str) -> bytes | None:
        """A file's content, or None if the tree has no such file."""
        return self.read_many(tree, [path]).get(path)

    def read_many(self, tree: str, paths: list[str]) -> dict[str, bytes]:
        """The content of those of `paths` that are files of the tree."""
        paths = [path for path in paths if "\n" not in path]
        if not paths:
            return {}
        names = "".join(f"{tree}:{path}\n" for path in paths)
        output = self.run("cat-file", "--batch", stdin=os.fsencode(names))
        contents, start = {}, 0
        for path in paths:
            end = output.index(b"\n", start)
            header, start = output[start:end].split(), end + 1
            if header[-1].isdigit():
                size = int(header[-1])
                if header[1] == b"blob":
                    contents[path] = output[start : start + size]
                start += size + 1
        return contents
