"""Environments that are a toolchain and its downloads, for the languages other than Python."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from verifiers.errors import CannotVerify
from verifiers.languages.environment import Environment
from verifiers.languages.running import OUTPUT_BYTES, failure, project_spec, set_up
from verifiers.languages.services import with_services
from verifiers.sandbox.base import SYSTEM_PATH, Completed, Limits, Spec
from verifiers.workspace import Workspace

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")
_DOWNLOAD_SECONDS = 1800
_TAIL_CHARACTERS = 2000
_NO_LOGIN = (
    " (a patch's own dependencies are fetched with no login, unless "
    "verification.environment.trustNewDependencies is set)"
)


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    """`program` and what it needs to see. `path` goes ahead of the system's."""

    program: Path
    version: str
    path: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)

    def search_path(self, *first: Path) -> str:
        return os.pathsep.join(map(str, (*first, *self.path, SYSTEM_PATH)))


class ToolchainEnvironment(Environment):
    import_roots = ()

    def __init__(self, workspace: Workspace, toolchain: Toolchain, fingerprint: str) -> None:
        self.workspace, self.toolchain = workspace, toolchain
        self.program, self.fingerprint = toolchain.program, fingerprint

    def furnish(self, checkout: Path) -> None:
        set_up(self.workspace, self._bare_spec(checkout, ()))

    def variables(self, tree: Path) -> dict[str, str]:
        """Those of the language, for a tree that shows at this path."""
        return {"PATH": self.toolchain.search_path(), **self.toolchain.variables}

    def spec(self, checkout: Path, command: Sequence[str]) -> Spec:
        return with_services(self.workspace, self._bare_spec(checkout, command))

    def _bare_spec(self, checkout: Path, command: Sequence[str]) -> Spec:
        variables = self.variables(self.workspace.sandbox.tree_path(checkout))
        return project_spec(self.workspace, checkout, command, self.toolchain.readable, variables)

    def run(self, checkout: Path, command: Sequence[str], below: str = "") -> Completed:
        """Run a command to its end in the project's folder, or in one `below` it."""
        spec = self.spec(checkout, command)
        done = self.workspace.sandbox.run(
            replace(spec, directory=os.path.join(spec.directory, below))
        )
        if done.exceeded == "time":
            raise CannotVerify(
                f"`{' '.join(command)}` ran for over {spec.limits.seconds:g} s; "
                "raise verification.tests.timeoutSeconds"
            )
        return done


def download(
    workspace: Workspace,
    toolchain: Toolchain,
    command: Sequence[str],
    *,
    tree: Path,
    directory: str = "",
    writable: Sequence[Path] = (),
    variables: Mapping[str, str] | None = None,
    with_logins: bool,
    network: bool = True,
) -> Completed:
    """Run a package manager in the sandbox, with the network and the worker's way onto it.

    Only the base's dependency files are fetched `with_logins`: a patch's can name code to run.
    """
    given = worker_settings(*_PROXIES, *_CERTIFICATES) | dict(variables or {})
    certificates = [Path(given[name]) for name in _CERTIFICATES if name in given]
    if not with_logins:
        given = {name: without_logins(text) for name, text in given.items()}
    spec = Spec(
        command=command,
        tree=tree,
        directory=directory,
        readable=[*toolchain.readable, *(path for path in certificates if path.exists())],
        writable=writable,
        variables={"PATH": toolchain.search_path(), **toolchain.variables, **given},
        network=network,
        limits=Limits(seconds=_DOWNLOAD_SECONDS, output_bytes=OUTPUT_BYTES),
    )
    return workspace.sandbox.run(spec)


def download_failure(what: str, done: Completed, *, with_logins: bool) -> CannotVerify:
    hint = "" if with_logins else _NO_LOGIN
    return CannotVerify(f"{what} failed{hint}: {without_logins(failure(done))}")


def worker_settings(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def without_logins(text: str) -> str:
    return _LOGIN_IN_URL.sub("", text)


def tail(output: str) -> str:
    return output.strip()[-_TAIL_CHARACTERS:]
