"""The parts of the machine that every sandbox shows: programs, and settings that hold no secret."""

import glob
import os
from functools import cache

_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_SETTINGS = (
    "alternatives",
    "crypto-policies",
    "fonts",
    "java*",
    "ld.so.cache",
    "ld-musl-*",
    "mime.types",
    "os-release",
    "pki/ca-trust",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
)
NETWORK_SETTINGS = ("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf")


@cache
def programs() -> tuple[str, ...]:
    return tuple(path for path in _PROGRAMS if os.path.exists(path))


@cache
def settings() -> tuple[str, ...]:
    found = (path for pattern in _SETTINGS for path in sorted(glob.glob(f"/etc/{pattern}")))
    return tuple(path for path in found if os.path.exists(path))


def is_shown(path: os.PathLike[str]) -> bool:
    """Whether a sandbox shows the path without being asked."""
    return any(f"{os.fspath(path)}/".startswith(f"{top}/") for top in programs())
