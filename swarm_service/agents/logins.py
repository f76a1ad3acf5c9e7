"""An agent's own credentials and settings, lent to it in a home that holds nothing else."""

import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from swarm_service.agents import documents
from swarm_service.agents.presets import Preset
from verifiers.errors import BadInput

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_CERTIFICATES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
_SECRET = re.compile(r"key|token|secret|password|access|refresh|authorization", re.IGNORECASE)
_RENEWABLE = re.compile(r"token|access|refresh|expir", re.IGNORECASE)
_SHORTEST_SECRET = 12
_FILE_BYTES = 64 << 20


def forwarded(preset: Preset) -> dict[str, str]:
    """The variables of this process that the agent gets."""
    patterns = (*preset.login.variables, *preset.forward, *_PROXIES, *_CERTIFICATES)
    return {
        name: text
        for name, text in os.environ.items()
        if text and not name.startswith("SWARM_") and any(fnmatchcase(name, x) for x in patterns)
    }


def check_login(name: str, preset: Preset) -> None:
    login = preset.login
    ways = [*login.variables, *(f"~/{file}" for file in login.files)]
    present = [
        *map(os.environ.get, login.variables),
        *((Path.home() / f).is_file() for f in login.files),
    ]
    if ways and not any(present):
        raise BadInput(
            f"The agent {name} is not logged in: the worker has none of {', '.join(ways)}. "
            f"Log in with its own program, set a variable, or change agents.presets.{name}.login."
        )


class Loan:
    """The private `home`, with copies of the preset's files."""

    def __init__(self, preset: Preset, home: Path) -> None:
        self.home = home
        self.variables = forwarded(preset)
        self.readable = [Path(self.variables[x]) for x in _CERTIFICATES if x in self.variables]
        self.secrets = set(_secrets(self.variables))
        for name, text in self.variables.items():
            self.secrets.update(_secrets(documents.parse(name, os.fsencode(text))))
        self._lent: dict[str, bytes] = {}
        home.mkdir(mode=0o700)
        for file in (*preset.login.files, *preset.files):
            with suppress(FileNotFoundError):
                content = self._lent[file] = (Path.home() / file).read_bytes()
                (home / file).parent.mkdir(parents=True, exist_ok=True)
                (home / file).touch(0o600)
                (home / file).write_bytes(documents.without_servers(file, content))
                self.secrets.update(_secrets(documents.parse(file, content)))

    def return_renewals(self) -> None:
        """A subscription's refresh token works once, so the user must get the new one.

        Nothing else that the agent writes in these files leaves its sandbox.
        """
        for file, lent in self._lent.items():
            content = read_confined(self.home, file)
            if content is None or content == lent:
                continue
            self.secrets.update(_secrets(_parsed(content)))
            original = (Path.home() / file).resolve()
            before, after = _parsed(lent), _parsed(content)
            renewed = _renewed(before, after)
            with suppress(OSError):
                if renewed != before and _parsed(original.read_bytes()) == before:
                    self._lent[file] = json.dumps(renewed).encode()
                    _replace(original, self._lent[file])


def read_confined(root: Path, path: str) -> bytes | None:
    """A plain file in a folder that an agent can write to. No link is followed."""
    try:
        with ExitStack() as opened:
            descriptor = None
            for part in (str(root), *PurePosixPath(path).parts):
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                descriptor = os.open(part, flags, dir_fd=descriptor)
                opened.callback(os.close, descriptor)
            assert descriptor is not None
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode):
                return os.read(descriptor, min(status.st_size, _FILE_BYTES))
    except OSError:
        pass
    return None


def _renewed(before: object, after: object, key: str = "") -> object:
    if isinstance(before, dict) and isinstance(after, dict):
        return {name: _renewed(value, after.get(name), name) for name, value in before.items()}
    plain = isinstance(before, str | int | float) and type(before) is type(after)
    return after if plain and _RENEWABLE.search(key) else before


def _secrets(document: object, key: str = "") -> Iterator[str]:
    if isinstance(document, dict):
        for name, value in document.items():
            # `env_key` and its like name the variable that holds a secret.
            if not name.startswith("env_") and not name.endswith("_env_var"):
                yield from _secrets(value, key if key.lower().endswith("tokens") else name)
    elif isinstance(document, list):
        for value in document:
            yield from _secrets(value, key)
    elif isinstance(document, str) and len(document) >= _SHORTEST_SECRET and _SECRET.search(key):
        yield document


def _parsed(content: bytes) -> object:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def _replace(file: Path, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as temporary:
        temporary.write(content)
    os.replace(temporary.name, file)
