"""What Go, Rust and Maven share: dependencies fetched once, and tests run offline."""

import re
import shutil
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from verifiers import cache
from verifiers.change import Change
from verifiers.languages.junit.mutation_tools import run_mutation_tool
from verifiers.languages.junit.session import Bench, CommandSession, Results
from verifiers.languages.language import JudgedMutant, Language
from verifiers.languages.python.environment.project import Project
from verifiers.languages.session import Session
from verifiers.languages.toolchain import Toolchain, ToolchainEnvironment
from verifiers.record import digest
from verifiers.trees import overlay
from verifiers.workspace import Workspace

# In a checkout: what the build tool writes and may use again, such as compiled dependencies.
BUILD_FOLDER = ".swarm-build"


class CommandLanguage(Language):
    """A language whose tests are run by a command, with no probe inside them."""

    @abstractmethod
    def environment(self, workspace: Workspace, tree: str) -> ToolchainEnvironment: ...

    @abstractmethod
    def run_tests(self, bench: Bench) -> Results: ...

    def session(self, workspace: Workspace, change: Change, tree: str, installed: str) -> Session:
        return CommandSession(self.environment(workspace, installed), tree, self.run_tests)

    def judged_mutants(self, workspace: Workspace, tree: str) -> list[JudgedMutant] | None:
        if not workspace.case.policy.mutation.command:
            return None
        return run_mutation_tool(self.environment(workspace, tree), tree)


class BuiltLanguage(CommandLanguage):
    """`manifest` marks a project. The files that match `dependency_files` say what it needs."""

    manifest: str
    dependency_files: re.Pattern[str]

    @abstractmethod
    def toolchain(self, workspace: Workspace) -> Toolchain: ...

    @abstractmethod
    def fetch(
        self, workspace: Workspace, project: Project, checkout: Path, downloads: Path, trusted: bool
    ) -> None:
        """Add what `project` needs to `downloads`, with the worker's logins only if `trusted`."""

    @abstractmethod
    def offline(self, downloads: Path, build: Path) -> dict[str, str]:
        """The variables that make the tool read `downloads` and write to `build`."""

    def warm_up(self, environment: ToolchainEnvironment, project: Project, checkout: Path) -> None:
        """Compile the base, so that no run need compile its dependencies."""

    def is_project(self, workspace: Workspace, paths: Sequence[str]) -> bool:
        directory = workspace.case.policy.environment.directory
        return f"{directory}/{self.manifest}".lstrip("/") in paths

    def has_suite(self, workspace: Workspace, paths: Sequence[str]) -> bool:
        return not workspace.case.policy.tests.junit and self.is_project(workspace, paths)

    def environment(self, workspace: Workspace, tree: str) -> ToolchainEnvironment:
        toolchain = self.toolchain(workspace)
        base, base_key = self._project(workspace, workspace.case.base, toolchain)
        project, key = self._project(workspace, tree, toolchain)

        def fetch_base(folder: Path) -> None:
            (folder / "downloads").mkdir()
            with workspace.checkout(base.tree) as checkout:
                if base.has(self.manifest):
                    self.fetch(workspace, base, checkout, folder / "downloads", True)
                    built = _Offline(self, workspace, toolchain, base_key, folder)
                    self.warm_up(built, base, checkout)
                if (build := checkout / BUILD_FOLDER).is_dir() and not build.is_symlink():
                    shutil.move(build, folder / "build")

        def fetch_more(folder: Path) -> None:
            trusted = workspace.case.policy.environment.trust_new_dependencies
            shutil.copytree(of_base, folder, symlinks=True, dirs_exist_ok=True)
            # These can name a program to run, which would have the network.
            settings = [path for path in project.blobs if ".cargo/" in path and not trusted]
            with workspace.checkout(
                overlay(workspace.repository, tree, base.tree, settings)
            ) as checkout:
                self.fetch(workspace, project, checkout, folder / "downloads", trusted)

        user = workspace.scratch
        entry = of_base = cache.entry(workspace.cache, self.name, base_key, fetch_base, user=user)
        if key != base_key:
            name = digest(base_key, tree)
            entry = cache.entry(workspace.cache, self.name, name, fetch_more, user=user)
        return _Offline(self, workspace, toolchain, key, entry)

    def _project(
        self, workspace: Workspace, tree: str, toolchain: Toolchain
    ) -> tuple[Project, str]:
        case = workspace.case
        project = Project(workspace.repository, tree, case.policy.environment.directory)
        files = [row for row in project.blobs.items() if self.dependency_files.search(row[0])]
        tool = case.policy.mutation.command
        return project, digest(case.repository, toolchain.version, project.directory, files, tool)


class _Offline(ToolchainEnvironment):
    """Each checkout gets its own copy of the base's build, which its code may write to."""

    def __init__(
        self,
        language: BuiltLanguage,
        workspace: Workspace,
        toolchain: Toolchain,
        key: str,
        entry: Path,
    ) -> None:
        readable = (*toolchain.readable, entry / "downloads")
        super().__init__(workspace, replace(toolchain, readable=readable), key)
        self._language, self._entry = language, entry

    def variables(self, tree: Path) -> dict[str, str]:
        offline = self._language.offline(self._entry / "downloads", tree / BUILD_FOLDER)
        return super().variables(tree) | offline

    def furnish(self, checkout: Path) -> None:
        build = checkout / BUILD_FOLDER
        if build.is_symlink() or build.is_file():
            build.unlink()
        cache.remove(build)
        if (self._entry / "build").is_dir():
            shutil.copytree(self._entry / "build", build, symlinks=True)
        super().furnish(checkout)


def differ_in(pattern: str, before: bytes, after: bytes) -> bool:
    """Whether two versions of a file differ in the parts that match."""
    parts = re.compile(pattern.encode(), re.MULTILINE)
    old, new = ([b" ".join(m[0].split()) for m in parts.finditer(text)] for text in (before, after))
    return old != new


def braced(content: bytes, header: str) -> tuple[int, str] | None:
    """The line and text of the definition that `header` starts, to the brace under its start."""
    text = content.decode(errors="replace")
    found = re.search(rf"^([ \t]*){header}(.*\}}\s*$|(?s:.*?)^\1\}})", text, re.MULTILINE)
    return (text.count("\n", 0, found.start()) + 1, found[0].rstrip()) if found else None
