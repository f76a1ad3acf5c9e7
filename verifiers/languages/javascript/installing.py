"""Installs a tree's dependencies into the cache, and links them into its checkouts."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from verifiers import cache
from verifiers.errors import CannotVerify
from verifiers.languages.javascript.managers import DOWNLOADS, Manager
from verifiers.languages.javascript.node import from_registry, public_registries, registry
from verifiers.languages.javascript.packages import DEPENDENCY_FIELDS, LOCK_FILES, Packages
from verifiers.languages.toolchain import Toolchain, download_failure, tail, without_logins
from verifiers.record import Record, digest
from verifiers.trees import overlay
from verifiers.workspace import Workspace

_FIELDS = (*DEPENDENCY_FIELDS, "name", "bin", "workspaces", "overrides", "resolutions", "pnpm")
_SETTINGS = re.compile(
    r"(\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.[cm]js|pnpm-workspace\.yaml|(\.yarn/)?patches/.*)"
)
_CAN_NAME_CODE = re.compile(r"(^|/)(\.npmrc|\.yarnrc(\.yml)?|\.yarn/(plugins|releases)/.*)$")
_ADDRESS = re.compile(
    r"""(?:git[+\w]*://|git@|github:|gitlab:|bitbucket:|gist:|https?://[^\s"']*?\.git\b)[^\s"'#,}]*"""
    r"""|https?://[^/\s"']+"""
)
_RUNS_TESTS = re.compile(r"vitest|vite|jest|mocha|jsdom|happy-dom|tsx|ts-node|ts-jest")


class Installed(Record):
    """`versions` names what was installed, and `node_ranges` are the test tools' own needs."""

    format: int = 1
    versions: str
    node_ranges: tuple[str, ...]
    notices: tuple[str, ...]


def dependency_key(packages: Packages) -> str:
    """Changes with what is installed, and so not with a script or the project's own version."""
    prefix = f"{packages.root.folder}/".lstrip("/")
    files = [
        (path, blob)
        for path, blob in packages.files.blobs.items()
        if path.startswith(prefix)
        and (path.removeprefix(prefix) in LOCK_FILES or _SETTINGS.fullmatch(path, len(prefix)))
    ]
    manifests = [
        (member.folder, [member.manifest.get(name) for name in _FIELDS])
        for member in packages.members
    ]
    return digest(files, manifests, packages.root.manifest.get("packageManager"))


def install(
    workspace: Workspace,
    packages: Packages,
    manager: Manager,
    node: Toolchain,
    entry: Path,
    base: Path | None,
) -> None:
    """Fill `entry`. A patch starts from that of its `base`."""
    root = packages.root.folder
    trusted = base is None or workspace.case.policy.environment.trust_new_dependencies
    tree = packages.files.tree if trusted else _tamed(workspace, packages, manager, node)
    with workspace.checkout(tree) as checkout:
        for folder in (member.folder for member in packages.members):
            _clear(checkout / folder / "node_modules")
            if base and (base / "tree" / folder / "node_modules").is_dir():
                modules = Path(folder, "node_modules")
                shutil.copytree(base / "tree" / modules, checkout / modules, symlinks=True)
        has_manifest = packages.files.has(packages.root.path("package.json"))
        notices = tuple(
            _run(workspace, manager, node, checkout, root, trusted) if has_manifest else ()
        )
        cache.remove(checkout / root / DOWNLOADS)
        for modules in _module_folders(checkout, packages):
            (entry / "tree" / modules).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(checkout / modules, entry / "tree" / modules)
    found = list(_direct_dependencies(entry / "tree", packages))
    engines = (one.get("engines") for one in found if _RUNS_TESTS.fullmatch(str(one.get("name"))))
    installed = Installed(
        versions=digest([(one.get("name"), one.get("version")) for one in found]),
        node_ranges=tuple(str(one.get("node", "*")) for one in engines if isinstance(one, dict)),
        notices=notices,
    )
    (entry / "installed.json").write_text(installed.model_dump_json())


def _run(
    workspace: Workspace,
    manager: Manager,
    node: Toolchain,
    checkout: Path,
    root: str,
    trusted: bool,
) -> Iterator[str]:
    """Download, and then run the install scripts. Yields what the report should mention."""
    variables = {**node.variables, **_yarn_settings(workspace, manager, node, checkout / root)}
    run = partial(
        from_registry, workspace, replace(node, variables=variables), tree=checkout, directory=root
    )
    for attempt, command in enumerate(manager.installs):
        done = run([*command, *(() if trusted else manager.without_hooks)], with_logins=trusted)
        if not done.exit_code:
            if attempt and manager.lock_file and manager.name != "npm":
                yield f"{manager.lock_file} does not match package.json."
            break
    else:
        raise download_failure("Installing the dependencies", done, with_logins=trusted)
    if (done := run(manager.scripts, with_logins=False, network=trusted)).exit_code:
        yield f"An install script failed: {tail(done.output)[-300:]}"
    if not manager.lock_file:
        yield "There is no lock file of npm, pnpm or Yarn, so versions may drift."


def _tamed(workspace: Workspace, packages: Packages, manager: Manager, node: Toolchain) -> str:
    """A patch's tree, less all by which it could run code, or reach a host, while downloading."""
    base = Packages(workspace, workspace.case.base)
    added = sorted(_addresses(packages) - _addresses(base))
    if added:
        usual = [registry(node), *public_registries(workspace, node, manager.name)]
        added = [each for each in added if each not in _ADDRESS.findall(" ".join(usual))]
    if added:
        raise CannotVerify(
            f"The patch takes a dependency from a new place ({without_logins(added[0])}). To allow "
            "that, set verification.environment.trustNewDependencies."
        )
    paths = {*packages.files.blobs, *base.files.blobs}
    settings = list(filter(_CAN_NAME_CODE.search, paths))
    return overlay(workspace.repository, packages.files.tree, base.files.tree, settings)


def _addresses(packages: Packages) -> set[str]:
    """Each repository that a dependency comes from, and the host of each archive."""
    locks = (packages.files.text(packages.root.path(name)) for name in LOCK_FILES)
    texts = [line for lock in locks for line in re.findall(r"(?:resol|tarball).*", lock)]
    texts.append(packages.files.text(packages.root.path("pnpm-workspace.yaml")))
    for member in packages.members:
        texts += [json.dumps(member.manifest.get(name)) for name in _FIELDS if name != "bin"]
        texts += [f"github:{v}" for v in member.dependencies.values() if re.match(r"[\w-]+/", v)]
    return set(_ADDRESS.findall("\n".join(texts)))


def link_modules(entry: Path, packages: Packages, checkout: Path) -> None:
    """Tests cannot write to the cache, and links to the workspace's packages lead to `checkout`."""
    for modules in _module_folders(entry / "tree", packages):
        parent = (checkout / modules).parent
        if parent.is_dir() and parent.resolve().is_relative_to(checkout.resolve()):
            _link(entry / "tree" / modules, checkout / modules)


def _link(source: Path, target: Path) -> None:
    if target.is_symlink() or not target.is_dir():
        target.unlink(missing_ok=True)
        target.mkdir()
    for child in os.scandir(source):
        link = target / child.name
        if child.is_dir(follow_symlinks=False) and (child.name[0] == "@" or child.name == ".bin"):
            _link(Path(child.path), link)
        elif not child.name.startswith((".cache", ".vite", ".swarm", ".tmp")):
            _clear(link)
            if child.is_symlink() or child.is_dir():
                link.symlink_to(os.readlink(child) if child.is_symlink() else child.path)
            elif child.is_file():
                shutil.copy(child, link)


def _clear(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        cache.remove(path)
    path.unlink(missing_ok=True)


def _module_folders(top: Path, packages: Packages) -> list[Path]:
    """We work outside the sandbox, and so follow no link that an install script has left."""
    found = (Path(member.folder, "node_modules") for member in packages.members)
    return [
        one
        for one in found
        if (top / one).is_dir() and (top / one).resolve() == top.resolve() / one
    ]


def _direct_dependencies(top: Path, packages: Packages) -> Iterator[dict[str, object]]:
    for member in packages.members:
        for name in member.dependencies:
            for folder in dict.fromkeys([member.folder, packages.root.folder]):
                file = (top / folder / "node_modules" / name / "package.json").resolve()
                if file.is_relative_to(top.resolve()) and file.is_file():
                    try:
                        yield dict(json.loads(file.read_bytes()))
                    except (ValueError, TypeError) as error:
                        raise CannotVerify(f"the installed {name} is damaged: {error}") from error


def _yarn_settings(
    workspace: Workspace, manager: Manager, node: Toolchain, root: Path
) -> dict[str, str]:
    """Yarn reads little of npm's settings, and its lock file holds the public addresses."""
    if manager.name not in ("yarn", "berry"):
        return {}
    address, lock = registry(node), root / "yarn.lock"
    if manager.name == "berry":
        own = root / ".yarnrc.yml"
        named = own.is_file() and re.search(rb"(?m)^npmRegistryServer", own.read_bytes())
        return {} if named else {"YARN_NPM_REGISTRY_SERVER": address}
    if lock.is_file() and not lock.is_symlink():
        hosts = (urlsplit(each).netloc for each in public_registries(workspace, node, manager.name))
        public = re.compile(rf"https?://({'|'.join(map(re.escape, hosts))})(?=/)")
        lock.write_text(public.sub(lambda _: address, lock.read_text(errors="replace")))
    return {"YARN_REGISTRY": address}
