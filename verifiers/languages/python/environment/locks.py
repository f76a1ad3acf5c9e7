"""The versions that a project has locked, whichever tool wrote them down."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from packaging.utils import canonicalize_name

from verifiers.languages.python.environment.needs import table
from verifiers.languages.python.environment.project import Project

_TOML_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
LOCKS = (*_TOML_LOCKS, "Pipfile.lock")
_PIN = re.compile(r"\w[\w-]*==\d[\w.+!]*")


def locked(project: Project) -> list[str]:
    """Lines such as `idna==3.7`. A name has several if they depend on the Python version."""
    lines = {f"{canonicalize_name(str(name))}=={version}" for name, version in _versions(project)}
    # uv reads these as a requirements file, where anything more could be an option.
    return sorted(filter(_PIN.fullmatch, lines))


def commits(project: Project) -> dict[str, str]:
    """The commit of each git dependency in uv.lock."""
    return {
        canonicalize_name(package["name"]): str(url).rpartition("#")[2]
        for package in map(table, project.toml("uv.lock").get("package", ()))
        if (url := table(package.get("source")).get("git"))
    }


def _versions(project: Project) -> Iterator[tuple[str, str]]:
    for name in filter(project.has, _TOML_LOCKS):
        lock = project.toml(name)
        for package in map(table, lock.get("package") or lock.get("packages") or ()):
            if "name" in package and "version" in package:
                yield package["name"], package["version"]
    with suppress(ValueError):
        lock = dict(table(json.loads(project.text("Pipfile.lock"))))
        for name, entry in {**table(lock.get("develop")), **table(lock.get("default"))}.items():
            if version := table(entry).get("version"):
                yield name, version.removeprefix("==")
