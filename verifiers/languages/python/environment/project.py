"""A Python project's files and settings, read from a git tree without running any of it."""

import codecs
import configparser
import posixpath
import tomllib
from functools import cached_property
from typing import Any

from verifiers.errors import CannotVerify
from verifiers.git import Repository


class Project:
    """Paths start at the project's `directory`, and may lead out of it, within the tree."""

    def __init__(self, repository: Repository, tree: str, directory: str = "") -> None:
        self.repository = repository
        self.tree = tree
        self.directory = directory
        self._family = {directory: self}
        self._texts: dict[str, str] = {}
        self._tables: dict[str, dict[str, Any]] = {}

    @cached_property
    def blobs(self) -> dict[str, str]:
        """The id of every file of the whole tree, by its path from the top."""
        rows = self.repository.text("ls-tree", "-r", "-z", self.tree).split("\0")[:-1]
        entries = (row.split("\t", 1) for row in rows)
        return {path: facts.split()[2] for facts, path in entries if " blob " in facts}

    @cached_property
    def paths(self) -> list[str]:
        """The files below the project's folder."""
        prefix = f"{self.directory}/" if self.directory else ""
        return [path.removeprefix(prefix) for path in self.blobs if path.startswith(prefix)]

    def at(self, directory: str) -> "Project":
        """The project in a folder of the same tree, which is named from the top."""
        if directory not in self._family:
            other = self._family[directory] = Project(self.repository, self.tree, directory)
            other.blobs, other._family = self.blobs, self._family
        return self._family[directory]

    def from_top(self, path: str) -> str:
        joined = posixpath.normpath(posixpath.join(self.directory, path))
        return "" if joined == "." else joined

    def has(self, path: str) -> bool:
        return self.from_top(path) in self.blobs

    def text(self, path: str) -> str:
        """A file's content, which is empty if there is no such file."""
        if path not in self._texts:
            content = self.has(path) and self.repository.read(self.tree, self.from_top(path))
            # PowerShell writes `pip freeze > requirements.txt` in UTF-16.
            wide = (content or b"")[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            self._texts[path] = (content or b"").decode(
                "utf-16" if wide else "utf-8-sig", "replace"
            )
        return self._texts[path]

    def toml(self, path: str) -> dict[str, Any]:
        try:
            if path not in self._tables:
                self._tables[path] = tomllib.loads(self.text(path))
            return self._tables[path]
        except tomllib.TOMLDecodeError as error:
            raise CannotVerify(f"{self.from_top(path)} is not valid TOML: {error}") from error

    def ini(self, path: str, text: str | None = None) -> dict[str, dict[str, str]]:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_file((text or self.text(path)).splitlines(), path)
        except configparser.Error as error:
            raise CannotVerify(f"{self.from_top(path)} cannot be read: {error}") from error
        return {section: dict(parser[section]) for section in parser.sections()}

    def setting(self, key: str) -> Any:
        """The value at a dotted key of pyproject.toml, or None."""
        found: Any = self.toml("pyproject.toml")
        for name in key.split("."):
            found = found.get(name) if isinstance(found, dict) else None
        return found
