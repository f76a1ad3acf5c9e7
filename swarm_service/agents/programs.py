"""Finding an agent's program, and the least of the machine that it needs to see."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from verifiers.sandbox import system


class Program(NamedTuple):
    """`folders` go on the path, so that a script finds its interpreter."""

    path: Path
    readable: tuple[Path, ...]
    folders: tuple[Path, ...]


def locate(name: str) -> Program | None:
    found = shutil.which(os.path.expanduser(name))
    if found is None:
        return None
    path = Path(found).absolute()
    # A virtual environment's interpreter works only by the name of its link.
    if not (path.parent.parent / "pyvenv.cfg").exists():
        path = path.resolve()
    readable, folders = [*_installation(path), *_installation(path.resolve())], []
    if (wanted := _interpreter(path)) and (interpreter := locate(wanted)):
        readable += interpreter.readable
        folders.append(interpreter.path.parent)
    hidden = (part for part in dict.fromkeys(readable) if not system.is_shown(part))
    return Program(path, tuple(hidden), tuple(folders))


def _installation(file: Path) -> list[Path]:
    """Never a folder such as `~/.local` or `~/bin`, in which people keep other things too."""
    if modules := [folder for folder in file.parents if folder.name == "node_modules"]:
        return [modules[-1]]
    prefix = file.parent.parent
    if (prefix / "pyvenv.cfg").exists():
        lines = (line.partition("=") for line in (prefix / "pyvenv.cfg").read_text().splitlines())
        return [prefix, *(Path(v.strip()).parent for key, _, v in lines if key.strip() == "home")]
    if file.name.startswith(("python", "node")) and (prefix / "lib").is_dir():
        return [file.parent, prefix / "lib"]
    if (file.parent / "package.json").exists() or file.parent.parent.name == "versions":
        return [file.parent]
    return [file]


def _interpreter(file: Path) -> str | None:
    with file.open("rb") as content:
        line = content.readline(256)
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    named = (word for word in words if not word.endswith("/env") and not word.startswith("-"))
    return next(named, None)
