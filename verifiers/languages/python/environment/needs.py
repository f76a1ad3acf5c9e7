"""What is to be installed, gathered from a project's files without running any of them."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from verifiers.errors import CannotVerify
from verifiers.languages.python.environment.project import Project

_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_LOCAL = re.compile(
    r"(?:[\w.-]+(\[[^\]]*\])?\s*@\s*)?(?:file:(?://)?)?([^\[;@:\s]+)(\[[^\]]*\])?\s*(;.*)?"
)
_EGG = re.compile(r"(\S+?)[#&]egg=([\w.-]+(?:\[[^\]]*\])?)(?:&(\S+))?")
_ARCHIVES = (".whl", ".tar.gz", ".zip")


@dataclass
class Needs:
    """`local` are the tree's own projects that were asked for, by folder, with their extras.

    `archives` are distributions that lie in the tree. `indexes` and `sources` have the form of
    `tool.uv.index` and `tool.uv.sources`.
    """

    requirements: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)
    local: dict[str, set[str]] = field(default_factory=dict)
    archives: list[str] = field(default_factory=list)
    indexes: list[dict[str, Any]] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    sources: dict[str, Any] = field(default_factory=dict)
    _read: set[tuple[str, bool]] = field(default_factory=set)

    def add(self, project: Project, lines: Iterable[str], origin: str, folder: str = "") -> None:
        """Add lines in the syntax of a requirements file, which lies in `folder`."""
        for line in filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)):
            if option := _OPTION.fullmatch(line):
                self._add_option(project, option[1], option[2].strip("'\""), origin, folder)
            elif not self._add_local(project, line):
                self.requirements.append(str(parse(line, origin)))

    def add_file(self, project: Project, path: str, *, constraining: bool = False) -> None:
        name = project.from_top(path)
        if not project.has(path):
            raise CannotVerify(f"The requirements file {name} is not in the repository")
        if (name, constraining) in self._read:
            return
        self._read.add((name, constraining))
        lines = re.sub(r"\\\r?\n", " ", project.text(path)).splitlines()
        target = Needs(_read=self._read) if constraining else self
        target.add(project, lines, name, posixpath.dirname(path))
        if constraining:
            self.constraints += [*target.requirements, *target.constraints]

    def add_index(self, url: str, *, default: bool = False) -> None:
        self.indexes.append({"url": url, "default": default})

    def names(self) -> set[str]:
        return {name_of(line) for line in self.requirements}

    def _add_option(self, project: Project, name: str, value: str, origin: str, at: str) -> None:
        if name in ("-r", "--requirement", "-c", "--constraint") and "://" not in value:
            self.add_file(project, posixpath.join(at, value), constraining="-c" in name)
        elif name in ("-e", "--editable"):
            self.add(project, [value], origin)
        elif name in ("-i", "--index-url", "--extra-index-url"):
            self.add_index(value.partition(" ")[0], default=name != "--extra-index-url")
        elif name in ("-f", "--find-links") and value.startswith("http"):
            self.find_links.append(value)
        elif name in ("-f", "--find-links"):
            folders = {project.from_top(value), project.from_top(posixpath.join(at, value))}
            found = (path for path in project.blobs if posixpath.dirname(path) in folders)
            self.archives += [path for path in found if path.endswith(_ARCHIVES)]

    def _add_local(self, project: Project, line: str) -> bool:
        match = _LOCAL.fullmatch(line)
        if not match or not (
            match[2].startswith(".") or "/" in match[2] or match[2].endswith(_ARCHIVES)
        ):
            return False
        path, extras = project.from_top(match[2]), (match[1] or match[3] or "").strip("[]")
        if path.endswith(_ARCHIVES) and path in project.blobs:
            self.archives.append(path)
            name, version, *_ = *re.split(r"-(?=\d)", posixpath.basename(path), maxsplit=1), ""
            version = re.sub(r"(-.*|\.tar\.gz|\.zip)$", "", version)
            self.requirements.append(
                str(parse(f"{name}[{extras}]=={version}{match[4] or ''}", path))
            )
        elif any(other.startswith(f"{path}/") for other in project.blobs) or not path:
            self.local.setdefault(path, set()).update(re.findall(r"[\w.-]+", extras))
        else:
            raise CannotVerify(f"The dependency {line} is not in the repository")
        return True


def parse(line: str, origin: str) -> Requirement:
    line = re.sub(r"\s--[\w-]+.*", "", line)
    if egg := _EGG.fullmatch(line):
        line = f"{egg[2]} @ {egg[1]}{f'#{egg[3]}' if egg[3] else ''}"
    elif unnamed := re.fullmatch(r"git\+\w+://[^/]+/\S*?([\w.-]+?)(\.git)?(@[^@]+)?", line):
        line = f"{unnamed[1]} @ {line}"
    try:
        return Requirement(line)
    except InvalidRequirement as error:
        reason = str(error).splitlines()[0]
        raise CannotVerify(f"{origin}: {line!r} is not a requirement: {reason}") from None


def name_of(line: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", line.strip())[0])


def table(value: object) -> Mapping[str, Any]:
    """A TOML table, which is empty if the setting is missing or of another type."""
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
    ]
