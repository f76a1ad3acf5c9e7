"""Takes from a project's wheel only what its tree lacks, so that tests run the tree's own code.

In the result, `tree` holds generated files by their place in the tree, `site` the metadata and
the generated modules that belong to no package of the tree, and `bin` the commands.
"""

import hashlib
import posixpath
import re
import shutil
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib.metadata import PathDistribution
from pathlib import Path

from verifiers.errors import CannotVerify
from verifiers.languages.python.environment.layout import import_roots, is_inside
from verifiers.languages.python.environment.project import Project
from verifiers.record import Record

_LARGEST_BYTES = 4 << 30
_EXTENSION = re.compile(r"(\.[^./]+)?\.so$")
# These would act on the test runner itself.
_UNWANTED = re.compile(r"(^|/)(conftest|(site|user)customize)\.py$|\.(pth|pyc)$")
_COMMAND = """#!/usr/bin/env python
import sys
from {module} import {first}
sys.exit({attribute}())
"""


class Layout(Record):
    """`aliases` are the packages whose folder in the tree has another name."""

    roots: tuple[str, ...]
    aliases: dict[str, str]
    generates_code: bool


def unpack(wheel: Path, project: Project, folder: Path) -> Layout:
    for part in ("tree", "site", "bin"):
        (folder / part).mkdir()
    with zipfile.ZipFile(wheel) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _LARGEST_BYTES:
            raise CannotVerify(f"{wheel.name} unpacks to more than {_LARGEST_BYTES >> 30} GiB")
        files = {
            re.sub(
                r"^[^/]+\.data/(purelib|platlib)/", "", posixpath.normpath(entry.filename)
            ): entry
            for entry in archive.infolist()
            if not entry.is_dir() and is_inside(posixpath.normpath(entry.filename))
        }
        length = len(next(iter(project.blobs.values())))
        blobs = {
            name: _blob(archive.read(files[name]), length) for name in files if name.endswith(".py")
        }
        homes = _namesakes(files, project) | _homes(blobs, project)
        own, generated = set(project.blobs.values()), []
        for name, entry in files.items():
            if blobs.get(name) in own and name.partition("/")[0] not in homes:
                continue
            if target := _target(name, homes, project):
                generated.append(target)
                (folder / target).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(entry) as source, open(folder / target, "wb") as copy:
                    shutil.copyfileobj(source, copy)
                (folder / target).chmod(0o755 if entry.external_attr >> 16 & 0o100 else 0o644)
    _write_commands(folder)
    renamed = {top: home for top, home in homes.items() if posixpath.basename(home) != top}
    return Layout(
        roots=tuple(sorted({posixpath.dirname(homes[top]) for top in homes.keys() - renamed})),
        aliases=renamed,
        generates_code=any(name.endswith(".py") and "version" not in name for name in generated),
    )


def _blob(content: bytes, length: int) -> str:
    """The id that git gives this content."""
    algorithm = "sha1" if length == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()


def _namesakes(names: Iterable[str], project: Project) -> dict[str, str]:
    """For a package of which the wheel holds only compiled parts."""
    tops = {name.partition("/")[0] for name in names}
    homes = ((top, posixpath.join(root, top)) for root in import_roots(project) for top in tops)
    return {top: home for top, home in homes if f"{home}/__init__.py" in project.blobs}


def _homes(blobs: dict[str, str], project: Project) -> dict[str, str]:
    """Where each top-level package or module of the wheel lies in the tree."""
    paths = defaultdict(list)
    for path in (project.from_top(path) for path in project.paths if path.endswith(".py")):
        paths[posixpath.basename(path)].append(path)
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for name, blob in blobs.items():
        top, slash, rest = name.partition("/")
        for path in paths[posixpath.basename(name)]:
            if path.endswith(slash + rest):
                home = path.removesuffix(slash + rest)
                same, named = project.blobs[path] == blob, posixpath.basename(home) == top
                votes[top][home] += 2 * same + named
    best = {
        top: min(count, key=lambda home: (-count[home], len(home))) for top, count in votes.items()
    }
    return {top: home for top, home in best.items() if votes[top][home]}


def _target(name: str, homes: dict[str, str], project: Project) -> str | None:
    top, slash, rest = name.partition("/")
    if _UNWANTED.search(name):
        return None
    if top.endswith(".data"):
        return f"bin/{posixpath.basename(name)}" if rest.startswith("scripts/") else None
    if top not in homes:
        return None if _EXTENSION.sub(".py", name) in homes else f"site/{name}"
    path = homes[top] + slash + rest
    # A module compiled from Python would hide every change to its source.
    return None if _EXTENSION.sub(".py", path) in project.blobs else f"tree/{path}"


def _write_commands(folder: Path) -> None:
    for script in (folder / "bin").iterdir():
        script.write_bytes(re.sub(rb"\A#!python\S*", b"#!/usr/bin/env python", script.read_bytes()))
        script.chmod(0o755)
    for record in (folder / "site").glob("*.dist-info"):
        for point in PathDistribution(record).entry_points.select(group="console_scripts"):
            if re.fullmatch(r"\w[\w.+-]*", point.name) and point.attr:
                first = point.attr.partition(".")[0]
                script = folder / "bin" / point.name
                script.write_text(
                    _COMMAND.format(module=point.module, first=first, attribute=point.attr)
                )
                script.chmod(0o755)
