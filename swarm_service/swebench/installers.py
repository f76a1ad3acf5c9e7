"""What a worker lends to a task, and its way to packages for uv and for a spec's own pip."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from verifiers.cache import entry
from verifiers.errors import SwarmError
from verifiers.languages.python.environment.indexes import Access, worker_access
from verifiers.sandbox.base import Completed, Limits, Sandbox, Spec

SETUP_LIMITS = Limits(seconds=3 * 3600, memory_mb=16384, processes=4096, output_bytes=64 << 20)
UNREACHABLE = re.compile(
    r"error sending request|Request failed after|NewConnectionError|ReadTimeoutError|"
    r"HTTP status server error|No space left on device"
)
_FOR_PIP = {
    "UV_INDEX_URL": "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX": "PIP_INDEX_URL",
    "UV_EXTRA_INDEX_URL": "PIP_EXTRA_INDEX_URL",
    "UV_INDEX": "PIP_EXTRA_INDEX_URL",
    "UV_FIND_LINKS": "PIP_FIND_LINKS",
    "UV_INSECURE_HOST": "PIP_TRUSTED_HOST",
    "UV_NO_INDEX": "PIP_NO_INDEX",
    "SSL_CERT_FILE": "PIP_CERT",
}
_INDEX_NAME = re.compile(r"(?<!\S)[\w-]+=")


class SetupFailed(SwarmError):
    """The environment, and not a prediction, is at fault. The task is tried again."""

    def __init__(self, what: str, run: Completed) -> None:
        limit = f" (over the limit on {run.exceeded})" if run.exceeded else ""
        super().__init__(f"{what} failed{limit}:\n{run.output[-3000:].strip()}")


@dataclass(frozen=True, kw_only=True)
class Machine:
    sandbox: Sandbox
    cache: Path
    scratch: Path
    log: Callable[[str], None]

    def entry(self, kind: str, name: str, build: Callable[[Path], object]) -> Path:
        return entry(self.cache, f"swebench-{kind}", name[:24], build, user=self.scratch)

    def install(self, spec: Spec) -> Completed:
        """Run a command of the set-up, with the worker's logins and the shared downloads."""
        access, store = worker_access(), self.entry("downloads", "python", lambda folder: None)
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            for name, text in access.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            variables = {
                "HOME": folder,
                "PIP_CACHE_DIR": f"{store}/pip",
                "UV_CACHE_DIR": f"{store}/uv",
                "UV_LINK_MODE": "copy",
            }
            writable = [*spec.writable, store, Path(folder)]
            spec = replace(spec, writable=writable, variables={**variables, **spec.variables})
            run = self.sandbox.run(_online(spec, access))
        return replace(run, output=access.scrubbed(run.output))

    def install_prediction(self, spec: Spec) -> Completed:
        """A prediction's code reaches the indexes too, but has no login and no shared folder."""
        access = worker_access()
        variables = {
            name: access.scrubbed(text)
            for name, text in access.variables.items()
            if name in _FOR_PIP or name.upper().endswith("_PROXY")
        }
        return self.sandbox.run(_online(spec, Access(variables, {})))


def _online(spec: Spec, access: Access) -> Spec:
    for_pip = {
        name: _INDEX_NAME.sub("", access.variables[uvs].replace(",", " "))
        for uvs, name in _FOR_PIP.items()
        if uvs in access.variables
    }
    return replace(
        spec,
        network=True,
        variables={**access.variables, **for_pip, **spec.variables},
        readable=[*spec.readable, *access.readable()],
    )
