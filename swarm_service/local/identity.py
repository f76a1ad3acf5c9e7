"""What a local stack was started with, so that a caller can tell when it is out of date."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from swarm_service.version import VERSION

_INSTALLED_IN = Path(__file__).parents[2]
_PACKAGES = ("swarm_service", "tasks", "verifiers")
_IDLE_SECONDS = "900"

_SETTING = re.compile(
    r"""
      SWARM_(?!(HOME|URL|TOKEN|FORCE_DISPATCH)$).*
    | UV_(?!RUN_|INTERNAL).* | PIP_.* | CONDA_(CHANNEL.*|MIRROR.*)
    | NPM_CONFIG_(REGISTRY|USERCONFIG|CAFILE) | (HTTPS?|ALL|NO)_PROXY | NETRC | HOME | PYTHONPATH
    | SSL_CERT_.* | .*_CA_(BUNDLE|CERTS) | DOCKER_HOST | SIGSTORE_.* | ACTIONS_ID_TOKEN_.*
    | (ANTHROPIC|OPENAI|GEMINI|OPENROUTER|COPILOT)_.* | .*_API_KEY | CLAUDE_CODE_OAUTH_TOKEN
    | CLAUDE_CONFIG_DIR | CODEX_HOME | (GH|GITHUB)_TOKEN
    """,
    re.VERBOSE | re.IGNORECASE,
)
# These describe the caller's own shell, project or git hook, and the stack serves every project.
_CALLERS_OWN = re.compile(
    r"GIT_(?!SSH|SSL|ASKPASS|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)).*|VIRTUAL_ENV|(OLD)?PWD|PYTEST_.*"
    r"|PYTHON(PATH|STARTUP|INSPECT|OPTIMIZE|WARNINGS|DONTWRITEBYTECODE)|CELERY_.*|SWARM_(URL|TOKEN)"
)


def stack_environment(callers: Mapping[str, str]) -> dict[str, str]:
    """The variables that the stack's processes get."""
    kept = {name: text for name, text in callers.items() if not _CALLERS_OWN.fullmatch(name)}
    kept["PATH"] = os.pathsep.join(_absolute_entries(callers.get("PATH", os.defpath)))
    # A project on PYTHONPATH could stand in for `tasks`, or for a library of ours.
    imports = [
        entry
        for entry in _absolute_entries(callers.get("PYTHONPATH", ""))
        if callers.get("SWARM_PLUGINS") or Path(entry) == _INSTALLED_IN
    ]
    if imports:
        kept["PYTHONPATH"] = os.pathsep.join(imports)
    kept["SWARM_IDLE_SECONDS"] = kept.get("SWARM_IDLE_SECONDS") or _IDLE_SECONDS
    return kept


def identify(environment: Mapping[str, str]) -> dict[str, str]:
    """A stack is replaced when `settings` differ, and when it is idle and `programs` do."""
    settings = sorted(item for item in environment.items() if _SETTING.fullmatch(item[0]))
    # Two installations from a git URL may differ and share a version number.
    code = max(time for package in _PACKAGES for time in _change_times(_INSTALLED_IN / package))
    folders = [
        entry
        for entry in environment["PATH"].split(os.pathsep)
        if not os.path.exists(f"{entry}/../pyvenv.cfg")
    ]
    return {
        "version": VERSION,
        "settings": _digest(VERSION, os.path.realpath(sys.prefix), code, settings),
        "programs": _digest(list(dict.fromkeys(folders)), environment.get("SSH_AUTH_SOCK")),
    }


def _absolute_entries(search_path: str) -> list[str]:
    return [entry for entry in search_path.split(os.pathsep) if os.path.isabs(entry)]


def _change_times(folder: str | Path) -> Iterator[int]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield entry.stat(follow_symlinks=False).st_mtime_ns
            elif entry.name not in ("__pycache__", "node_modules"):
                yield from _change_times(entry.path)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
