"""The worker's own way to its packages: indexes, logins, proxy and certificates."""

import configparser
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from netrc import NetrcParseError, netrc
from pathlib import Path
from urllib.parse import unquote, urlsplit

from verifiers.record import digest

_FOR_UV = re.compile(
    r"UV_(INDEX.*|DEFAULT_INDEX|EXTRA_INDEX_URL|FIND_LINKS|NO_INDEX|INSECURE_HOST|NATIVE_TLS"
    r"|SYSTEM_CERTS|HTTP_.*|OFFLINE|EXCLUDE_NEWER|TORCH_BACKEND)"
    r"|(?i:(HTTPS?|ALL|NO)_PROXY)|SSL_CERT_(FILE|DIR)|SSL_CLIENT_CERT|GIT_SSL_CAINFO"
)
_FROM_PIP = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
    "find-links": "UV_FIND_LINKS",
    "no-index": "UV_NO_INDEX",
}
_CONNECTION_FROM_PIP = {
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}
_INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
_LOGIN = re.compile(r"(?<=://)([^/@\s]+)@")
_SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Access:
    """`files` are to lie in uv's home, by their path from it."""

    variables: dict[str, str]
    files: dict[str, str]

    @property
    def name(self) -> str:
        """Changes with the indexes, and not with a login."""
        texts = [
            *(self.variables.get(name, "") for name in _INDEXES),
            self.files.get(".config/uv/uv.toml", ""),
        ]
        return digest(*(_LOGIN.sub("", text) for text in texts))

    def readable(self) -> list[Path]:
        """Certificates, and indexes that are folders."""
        named = (text for name, text in self.variables.items() if name in _INDEXES or "SSL" in name)
        words = [word.rpartition("=")[2] for text in named for word in re.split(r"[\s,]+", text)]
        paths = [
            Path(unquote(urlsplit(word).path)) for word in words if word.startswith(("/", "file:"))
        ]
        # The pages of an index lead to files beside its `simple` folder.
        return [path.parent if path.name == "simple" else path for path in paths if path.exists()]

    def scrubbed(self, text: str) -> str:
        """`text` without any of the logins."""
        given = [*self.variables.values(), *self.files.values()]
        secrets = [login.rpartition(":")[2] for each in given for login in _LOGIN.findall(each)]
        secrets += [value for name, value in self.variables.items() if name.endswith("_PASSWORD")]
        with suppress(OSError, NetrcParseError):
            secrets += [login[2] for login in netrc(_netrc()).hosts.values()]
        text = _LOGIN.sub("", text)
        for secret in {form for each in secrets for form in (each, unquote(each))}:
            text = text.replace(secret, "****") if len(secret) >= _SHORTEST_SECRET else text
        return text


def worker_access() -> Access:
    """uv's settings. Where they name no index, pip's."""
    variables = {
        name: text for name, text in os.environ.items() if _FOR_UV.fullmatch(name) and text
    }
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    candidates = {
        ".netrc": [_netrc()],
        ".config/uv/uv.toml": [
            Path(os.environ.get("UV_CONFIG_FILE") or _configuration() / "uv/uv.toml"),
            Path("/etc/uv/uv.toml"),
        ],
        ".local/share/uv/credentials/credentials.toml": [data / "uv/credentials/credentials.toml"],
    }
    files = {name: text for name, paths in candidates.items() if (text := _first_text(paths))}
    pips = _pip_settings()
    wanted = dict(_CONNECTION_FROM_PIP)
    if not variables.keys() & set(_INDEXES) and "index" not in files.get(".config/uv/uv.toml", ""):
        wanted |= _FROM_PIP
        if pips.get("extra-index-url"):  # pip takes the best version of any index.
            variables.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    for key, name in wanted.items():
        if words := pips.get(key, "").split():
            variables.setdefault(name, ("," if key == "find-links" else " ").join(words))
    links = variables.pop("UV_FIND_LINKS", "").split(",")
    # pip passes over a missing folder.
    if kept := [link for link in links if "://" in link or os.path.isdir(link)]:
        variables["UV_FIND_LINKS"] = ",".join(kept)
    return Access(variables, files)


def _pip_settings() -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    named = os.environ.get("PIP_CONFIG_FILE", "")
    usual = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf"]
    if named != os.devnull:
        with suppress(configparser.Error):
            parser.read([*usual, _configuration() / "pip/pip.conf", named], encoding="utf-8-sig")
    found = {
        k: v for name in ("global", "install") if name in parser for k, v in parser[name].items()
    }
    found |= {name[4:].lower(): text for name, text in os.environ.items() if name[:4] == "PIP_"}
    found.setdefault("cert", os.environ.get("REQUESTS_CA_BUNDLE", ""))
    return {key.replace("_", "-"): text for key, text in found.items()}


def _configuration() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _netrc() -> Path:
    return Path(os.environ.get("NETRC") or Path.home() / ".netrc")


def _first_text(paths: list[Path]) -> str:
    for path in paths:
        with suppress(OSError):
            return path.read_text(errors="replace")
    return ""
