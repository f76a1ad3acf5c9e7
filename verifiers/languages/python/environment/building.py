"""Builds a project of the tree in the sandbox, for its metadata, version file and extensions."""

import json
import posixpath
import re
import tempfile
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from verifiers import cache
from verifiers.errors import CannotVerify
from verifiers.languages.python.environment import sources
from verifiers.languages.python.environment.declared import add_indexes
from verifiers.languages.python.environment.installing import Installed, Installer, Order
from verifiers.languages.python.environment.needs import Needs, strings
from verifiers.languages.python.environment.project import Project
from verifiers.languages.python.environment.wheel import Layout, unpack
from verifiers.languages.running import failure, project_spec
from verifiers.languages.toolchain import Toolchain
from verifiers.record import digest
from verifiers.sandbox.base import SYSTEM_PATH, Spec
from verifiers.workspace import Workspace

_HOOKS = Path(__file__).resolve().with_name("build_hooks.py")
_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
# A checkout has no history for these tools to read a version from.
_VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
)
_CHANGELOG = re.compile(r"(docs?/(\w+/)?)?(changes|changelog|history|news)(\.\w+)?", re.IGNORECASE)
_RELEASE = re.compile(r"^[#\[ ]*(?:[\w-]+:? )?v?(\d+\.\d+(?:\.\d+)?)\b", re.MULTILINE)
_UNKNOWN_VERSION = "99.0.0"


class BuildFailed(CannotVerify):
    """The project's own build does not work."""


@dataclass(frozen=True)
class Build:
    """`folder` is as `wheel.unpack` leaves it."""

    folder: Path
    layout: Layout

    def metadata(self) -> str:
        found = self.folder.glob("site/*.dist-info/METADATA")
        return next((path.read_text(errors="replace") for path in found), "")


class Builder:
    """Other trees use what the base has built. What they build serves no tree but their own."""

    def __init__(self, workspace: Workspace, installer: Installer, base: Project) -> None:
        self._workspace, self._installer, self._base = workspace, installer, base

    def build(self, project: Project) -> Build:
        built = self._entry(project, all_modules=False)
        return self._entry(project, all_modules=True) if built.layout.generates_code else built

    def _entry(self, project: Project, *, all_modules: bool) -> Build:
        workspace, base = self._workspace, self._base.at(project.directory)
        inputs = sources.build_inputs(project, all_modules=all_modules)
        if project is not base and inputs == sources.build_inputs(base, all_modules=all_modules):
            project = base
        policy = workspace.case.policy.environment
        name = digest(
            self._installer.name,
            inputs if project is base else (project.tree, project.directory),
            _version(project),
            policy.variables,
            policy.network,
        )

        def fill(folder: Path) -> None:
            (folder / "layout.json").write_text(self._build(project, folder).model_dump_json())

        folder = cache.entry(
            workspace.cache, "python-builds", name[:24], fill, user=workspace.scratch
        )
        return Build(folder, Layout.model_validate_json((folder / "layout.json").read_bytes()))

    def _build(self, project: Project, folder: Path) -> Layout:
        work = Path(tempfile.mkdtemp(prefix="build-", dir=self._workspace.scratch))
        try:
            with self._workspace.checkout(project.tree) as checkout:
                spec = self._spec(project, checkout, work)
                self._call(project, spec, work, None)
                if (asked := _plain_file(work, "requires.json")) is not None:
                    self._call(project, spec, work, strings(json.loads(asked.read_bytes())))
            if (wheel := _plain_file(work, "*.whl")) is None:
                raise ValueError("it made no wheel")
            return unpack(wheel, project, folder)
        except (ValueError, zipfile.BadZipFile) as error:
            raise BuildFailed(f"its result cannot be read: {error}") from error
        finally:
            cache.remove(work)

    def _spec(self, project: Project, checkout: Path, work: Path) -> Spec:
        """All but the command and its build tools."""
        readable = [_HOOKS, *self._installer.python.readable()]
        variables = {"PATH": SYSTEM_PATH, **dict.fromkeys(_VERSION_VARIABLES, _version(project))}
        manifests = [path for path in project.paths if posixpath.basename(path) == "Cargo.toml"]
        if manifests and re.search("maturin|rust", str(project.setting("build-system.requires"))):
            rust = self._rust(project, posixpath.dirname(min(manifests, key=len)), work)
            readable += rust.readable
            variables |= {**rust.variables, "PATH": rust.search_path()}
        spec = project_spec(self._workspace, checkout, (), readable, variables)
        return replace(spec, directory=project.directory, writable=[work])

    def _rust(self, project: Project, crate: str, work: Path) -> Toolchain:
        """The compiler, with the crates that the base names, since the build has no network."""
        # Not at the top: that module reads trees with this package's `Project`.
        from verifiers.languages.junit.rust import Rust

        workspace, rust = self._workspace, Rust()
        trusted = workspace.case.policy.environment.trust_new_dependencies
        source = (project if trusted else self._base).at(project.from_top(crate))
        (crates := work / "crates").mkdir()
        with workspace.checkout(source.tree) as checkout:
            try:
                rust.fetch(workspace, source, checkout, crates, True)
            except CannotVerify as error:
                raise BuildFailed(str(error)) from error
        return replace(rust.toolchain(workspace), variables=rust.offline(crates, work / "target"))

    def _call(self, project: Project, spec: Spec, work: Path, more: list[str] | None) -> None:
        tools = self._tools(project, more or [])
        orders = [
            project.setting("build-system.build-backend") or _LEGACY_BACKEND,
            strings(project.setting("build-system.backend-path")),
            str(work),
            more is not None,
        ]
        path = f"{tools.program.parent}:{spec.variables['PATH']}"
        done = self._workspace.sandbox.run(
            replace(
                spec,
                command=[str(tools.program), "-I", str(_HOOKS), json.dumps(orders, default=str)],
                readable=[*spec.readable, tools.folder],
                variables={**spec.variables, "PATH": path},
            )
        )
        if done.exit_code or done.exceeded:
            raise BuildFailed(failure(done))

    def _tools(self, project: Project, more: list[str]) -> Installed:
        base = self._base.at(project.directory)
        if project is base:
            return self._installer.install(self._order(base, more))
        return self._installer.install(self._order(project, more), self._tools(base, []))

    def _order(self, project: Project, more: list[str]) -> Order:
        needs = Needs()
        listed = project.setting("build-system.requires")
        # The last setuptools with pkg_resources, which many a setup.py imports.
        lines = ["setuptools<81", "wheel"] if listed is None else strings(listed)
        needs.add(project, [*lines, *more], project.from_top("pyproject.toml"))
        add_indexes(needs, project)
        return Order.of(needs, project, ())


def _plain_file(folder: Path, pattern: str) -> Path | None:
    """A build could leave a link to a file that only we can read."""
    return next((p for p in folder.glob(pattern) if p.is_file() and not p.is_symlink()), None)


def _version(project: Project) -> str:
    """That of the source distribution, or else the newest in the changelog."""
    if "version" not in strings(project.setting("project.dynamic")) and project.setting("project"):
        return _UNKNOWN_VERSION
    if stated := re.search(r"^Version: (\S+)", project.text("PKG-INFO"), re.MULTILINE):
        return stated[1]
    logs = (
        _RELEASE.search(project.text(path)) for path in project.paths if _CHANGELOG.fullmatch(path)
    )
    return next((release[1] for release in logs if release), _UNKNOWN_VERSION)
