"""Programs that the machine lacks, installed once from conda-forge."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from verifiers import cache as caching
from verifiers.errors import CannotVerify

_INSTALL_SECONDS = 1800


def program(names: str | Sequence[str], package: str, cache: Path) -> Path:
    """The first of `names` on PATH, else the one in conda-forge's `package`."""
    names = [names] if isinstance(names, str) else names
    if found := _first(names, None) or _first(names, str(prefix(package, cache) / "bin")):
        return found
    raise CannotVerify(f"conda-forge's {package} has no program named {' or '.join(names)}")


def prefix(package: str, cache: Path) -> Path:
    """A folder that holds `package`, such as `python=3.9`, and all that it needs."""

    def install(folder: Path) -> None:
        # In a process of its own: rattler starts threads, which a forking worker must not have.
        script = Path(__file__).with_name("conda_install.py")
        command = [sys.executable, "-P", str(script), package, str(folder)]
        try:
            subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=True,
                timeout=_INSTALL_SECONDS,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            reason = str(error.stderr or error).strip()
            raise CannotVerify(
                f"{package} is not on this machine, and installing it from conda-forge failed: "
                f"{reason}"
            ) from error

    name = re.sub(r"[^\w.]", lambda match: f"-{ord(match[0]):x}-", package.replace("-", "_"))
    return caching.entry(cache.absolute(), "conda", name, install, user=None)


def _first(names: Sequence[str], path: str | None) -> Path | None:
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return Path(os.path.abspath(found)) if found else None
