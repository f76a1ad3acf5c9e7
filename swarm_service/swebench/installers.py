"""Where interpreters and packages come from."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import uv

from verifiers import conda
from verifiers.sandbox.base import Spec

_OLDEST = (3, 6)
_PASSWORD = re.compile(r"//[^/\s]*@")
_DOWNLOAD_SETTING = re.compile(
    r"(UV|PIP)_(DEFAULT_INDEX|(EXTRA_)?INDEX(_URL)?)|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_FILE|PIP_CERT",
    re.IGNORECASE,
)


def find_python(version: str, cache: Path) -> Path:
    """Our own interpreter if it fits, else conda-forge's. uv serves none older than 3.6."""
    wanted = max(_OLDEST, tuple(map(int, version.split("."))))
    if sys.version_info[: len(wanted)] == wanted:
        return Path(sys.executable).resolve()
    return conda.prefix(f"python={'.'.join(map(str, wanted))}", cache) / "bin/python"


def uv_program() -> str:
    return os.path.realpath(uv.find_uv_bin())


def downloads(spec: Spec, store: Path | None) -> Spec:
    """The command with the network. With no `store` it is untrusted, and gets no password."""
    variables = {name: os.environ[name] for name in filter(_DOWNLOAD_SETTING.fullmatch, os.environ)}
    if store is None:
        variables = {name: _PASSWORD.sub("//", text) for name, text in variables.items()}
    else:
        caches = {"UV_CACHE_DIR": f"{store}/uv", "PIP_CACHE_DIR": f"{store}/pip"}
        variables |= {**caches, "UV_LINK_MODE": "copy"}
    return replace(
        spec,
        network=True,
        variables={**variables, **spec.variables},
        readable=[*spec.readable, Path(uv_program())],
        writable=[*spec.writable, *filter(None, [store])],
    )
