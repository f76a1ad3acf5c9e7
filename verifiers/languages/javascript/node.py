"""Which Node runs a project, and the packages that we install for ourselves."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache as memoise
from pathlib import Path
from tempfile import TemporaryDirectory

from semantic_version import NpmSpec, Version

from verifiers import cache, conda
from verifiers.errors import CannotVerify
from verifiers.languages.toolchain import (
    Toolchain,
    download,
    download_failure,
    without_logins,
    worker_settings,
)
from verifiers.record import digest
from verifiers.sandbox.base import Completed
from verifiers.workspace import Workspace

PROBE = Path(__file__).resolve().with_name("probe")
# The probe's own need.
_OLDEST = ">=18"
_MAJORS = (22, 24, 20, 18, 26, 25, 23, 21, 19)
_LOGIN = re.compile(r"(?im)^.*(_auth|_password|username|keyfile|^key\b).*$")


def choose_node(workspace: Workspace, ranges: Sequence[str]) -> Toolchain:
    """The machine's Node if it is in all the ranges, else conda-forge's. Later ranges yield."""
    if named := workspace.case.policy.environment.node:
        ranges = [named]
    installed = shutil.which("node")
    own = _describe(Path(installed).resolve()) if installed else None
    for end in range(len(ranges), 0 if named else -1, -1):
        wanted = [_OLDEST, *ranges[:end]]
        if own and satisfies(own.version, wanted):
            return own
        for major in _MAJORS:
            if satisfies(f"{major}.999.0", wanted):
                return _describe(conda.prefix(f"nodejs={major}", workspace.cache) / "bin" / "node")
    raise CannotVerify(
        f"verification.environment.node is {named}: name a major version from 18, such as 22"
    )


def satisfies(version: str, ranges: Sequence[str]) -> bool:
    for text in ranges:
        # A range that npm could not read either says nothing.
        with suppress(ValueError):
            tidy = " ".join(re.sub(r"(?<=[<>=~^])\s+|\bv(?=\d)", "", text).split())
            if Version.coerce(version) not in NpmSpec(tidy):
                return False
    return True


@memoise
def _describe(program: Path) -> Toolchain:
    done = subprocess.run([program, "--version"], cwd="/", capture_output=True, text=True, env={})
    if done.returncode:
        raise CannotVerify(f"{program} does not run: {done.stderr.strip()}")
    top = program.parent.parent
    # Not all of `top`, which may be a home folder.
    parts = (top / name for name in ("bin", "lib", "include", "ssl"))
    headers = {"npm_config_nodedir": str(top)} if (top / "include/node").is_dir() else {}
    return Toolchain(
        program=program,
        version=done.stdout.strip().removeprefix("v"),
        path=(program.parent,),
        readable=tuple(part for part in parts if part.is_dir()),
        variables={"npm_config_update_notifier": "false", **headers},
    )


def tool(workspace: Workspace, node: Toolchain, package: str) -> Path:
    """The `node_modules` that holds a package of our own, such as `fast-check@4`."""

    def install(folder: Path) -> None:
        (folder / "package.json").write_text("{}")
        command = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", package]
        done = from_registry(workspace, node, command, tree=folder, with_logins=True)
        if done.exit_code:
            raise download_failure(f"Installing {package}", done, with_logins=True)

    name = digest(package, node.version.partition(".")[0])[:24]
    return (
        cache.entry(workspace.cache, "npm-tool", name, install, user=workspace.scratch)
        / "node_modules"
    )


def from_registry(
    workspace: Workspace,
    node: Toolchain,
    command: Sequence[str],
    *,
    tree: Path,
    directory: str = "",
    with_logins: bool,
    network: bool = True,
) -> Completed:
    """Run a package manager with the worker's own settings for the registry."""
    settings = _users_settings()
    with TemporaryDirectory(dir=workspace.scratch) as folder:
        file = Path(folder, "npmrc")
        file.write_text(
            os.path.expandvars(settings)
            if with_logins
            else without_logins(_LOGIN.sub("", settings))
        )
        return download(
            workspace,
            node,
            command,
            tree=tree,
            directory=directory,
            writable=[file.parent],
            variables={"npm_config_userconfig": str(file)},
            with_logins=with_logins,
            network=network,
        )


def registry(node: Toolchain) -> str:
    """The address that the worker's own npm uses."""
    path = node.search_path()
    asked = ["npm", "config", "get", "registry"]
    done = subprocess.run(
        asked, cwd="/", capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    return without_logins(done.stdout.strip().rstrip("/"))


def public_registries(workspace: Workspace, node: Toolchain, manager: str) -> list[str]:
    """The addresses that npm, and Yarn 1 if it is the `manager`, use when nothing is set."""
    programs = [["npm", "--globalconfig=/dev/null"]]
    programs += [["yarn", "--no-default-rc", "--silent"]] if manager == "yarn" else []
    addresses = []
    with TemporaryDirectory(dir=workspace.scratch) as folder:
        for program in programs:
            asked = [*program, "config", "get", "registry"]
            done = download(
                workspace, node, asked, tree=Path(folder), with_logins=False, network=False
            )
            if not (found := re.search(r"(?m)^https?://\S+", done.output)):
                raise download_failure(f"`{' '.join(asked)}`", done, with_logins=True)
            addresses.append(found[0])
    return addresses


def _users_settings() -> str:
    named = worker_settings("NPM_CONFIG_USERCONFIG", "npm_config_userconfig").values()
    file = Path(next(iter(named), Path.home() / ".npmrc"))
    addresses = worker_settings("NPM_CONFIG_REGISTRY", "npm_config_registry").values()
    text = file.read_text(errors="replace") if file.is_file() else ""
    return "\n".join([text, *(f"registry={address}" for address in addresses), ""])
