"""What an interpreter is made of, and so what a sandbox must show of it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from verifiers.errors import CannotVerify
from verifiers.record import Record
from verifiers.sandbox import system

_SECONDS = 120
_DESCRIBE = """
import sys
del sys.path[0]
import json, os, site, sysconfig
sites = site.getsitepackages() if hasattr(site, "getsitepackages") else []
sites += [path for path in sys.path if path.endswith("-packages") and path not in sites]
user = site.USER_SITE if site.ENABLE_USER_SITE and os.path.isdir(site.USER_SITE) else None
finders = [vars(module) for name, module in sys.modules.items() if name.startswith("__editable__")]
mapping = {}
for finder in finders:
    mapping.update(finder.get("MAPPING", {}))
for finder in sys.meta_path:
    mapping.update(getattr(finder, "_redirections", {}))
print("\\n" + json.dumps({
    "program": sys.executable,
    "version": "%d.%d.%d" % sys.version_info[:3],
    "prefix": sys.prefix,
    "base_prefix": getattr(sys, "real_prefix", getattr(sys, "base_prefix", sys.prefix)),
    "sites": [path for path in sites + [user] if path and os.path.isdir(path)],
    "user_base": site.USER_BASE if user else None,
    "path": [path for path in sys.path if os.path.isdir(path)],
    "mapping": mapping,
    "has_headers": os.path.exists(os.path.join(sysconfig.get_paths()["include"], "Python.h")),
}))
"""
_PROGRAM_PARTS = ("bin", "include", "lib", "lib64", "pyvenv.cfg", "ssl")
_MAY_HOLD_SECRETS = (
    "pip.conf",
    ".condarc",
    "condarc",
    ".env",
    ".git",
    "conda-meta/state",
    "share/uv",
)


class Interpreter(Record):
    """`mapping` is from the names that import hooks of editable installs serve, to their paths."""

    program: Path
    version: str
    prefix: Path
    base_prefix: Path
    sites: tuple[Path, ...]
    user_base: Path | None
    path: tuple[Path, ...]
    mapping: dict[str, Path]
    has_headers: bool

    def readable(self) -> list[Path]:
        """The interpreter, its standard library and its packages, and nothing beside them."""
        prefixes = {self.prefix, self.base_prefix, *(link.parent.parent for link in self._links())}
        parts = {part for prefix in prefixes if prefix != Path("/") for part in _parts(prefix)}
        parts |= set(self.sites)
        outermost = (part for part in parts if parts.isdisjoint(part.parents))
        return sorted(part for part in outermost if not system.is_shown(part))

    def _links(self) -> Iterator[Path]:
        link = self.program
        while link.is_symlink():
            link = Path(os.path.normpath(link.parent / link.readlink()))
            yield link
        yield self.program.resolve()


def own_interpreter() -> Interpreter:
    """The one that Swarm runs on, without Swarm's packages."""
    return bare(Path(sys.executable))


@cache
def bare(program: Path) -> Interpreter:
    """The installation behind `program`, without the packages of any environment."""
    return describe(program.resolve(), "-S")


def describe(program: str | Path, *flags: str) -> Interpreter:
    """Ask the interpreter, which must be the machine's or the caller's own."""
    if not Path(program).is_file():
        raise CannotVerify(f"There is no Python interpreter at {program}")
    try:
        done = subprocess.run(
            [program, *flags, "-E", "-B", "-c", _DESCRIBE],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotVerify(f"The interpreter {program} does not run: {error}") from error
    try:
        interpreter = Interpreter.model_validate_json(done.stdout.rstrip().rpartition(b"\n")[2])
    except ValidationError as error:
        said = done.stderr.decode(errors="replace").strip()
        raise CannotVerify(f"{program} is not a working Python interpreter. {said}") from error
    if tuple(map(int, interpreter.version.split("."))) < (3, 6):
        raise CannotVerify(f"{program} is Python {interpreter.version}; 3.6 or later is needed")
    return interpreter


def _parts(prefix: Path) -> list[Path]:
    """A prefix may be a home, a checkout or `~/.local`, or hold the password of an index."""
    home = Path.home()
    shared = home.is_relative_to(prefix) or prefix == home / ".local"
    if shared or any((prefix / name).exists() for name in _MAY_HOLD_SECRETS):
        return [prefix / name for name in _PROGRAM_PARTS if (prefix / name).exists()]
    return [prefix]
