"""A tree's packages, read without running any of it."""

import json
import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml

from verifiers.errors import CannotVerify
from verifiers.languages.python.environment.project import Project
from verifiers.paths import matches
from verifiers.workspace import Workspace

LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")


@dataclass(frozen=True)
class Package:
    """`folder` is from the top of the tree."""

    folder: str
    manifest: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    def table(self, field: str) -> dict[str, str]:
        found = self.manifest.get(field)
        return {name: str(text) for name, text in found.items()} if isinstance(found, dict) else {}

    @property
    def dependencies(self) -> dict[str, str]:
        return {name: v for field in DEPENDENCY_FIELDS for name, v in self.table(field).items()}

    def path(self, name: str) -> str:
        joined = posixpath.normpath(posixpath.join(self.folder, name))
        return "" if joined == "." else joined


class Packages:
    """The project's package, and the workspace that it is installed with."""

    def __init__(self, workspace: Workspace, tree: str) -> None:
        self.files = Project(workspace.repository, tree)
        self.directory = workspace.case.policy.environment.directory

    def at(self, folder: str) -> Package:
        path = posixpath.join(folder, "package.json")
        try:
            manifest = json.loads(self.files.text(path) or "{}")
        except (ValueError, RecursionError) as error:
            raise CannotVerify(f"{path} is not valid JSON: {error}") from error
        if not isinstance(manifest, dict):
            raise CannotVerify(f"{path} must hold an object")
        return Package(folder, manifest)

    @cached_property
    def folders(self) -> list[str]:
        return [posixpath.dirname(path) for path in self.files.blobs if is_manifest(path)]

    @cached_property
    def project(self) -> Package:
        """With no package.json in the project's folder, the highest one below it that has tests."""
        if self.directory in self.folders:
            return self.at(self.directory)
        return self.at(project_folder(self.directory, list(self.files.blobs)) or self.directory)

    @cached_property
    def root(self) -> Package:
        folder = self.project.folder
        while folder:
            folder = posixpath.dirname(folder)
            if self.project.folder in self._member_folders(above := self.at(folder)):
                return above
        return self.project

    @cached_property
    def members(self) -> list[Package]:
        """The root, then the packages of its workspace."""
        return [self.root, *map(self.at, self._member_folders(self.root))]

    def _member_folders(self, root: Package) -> list[str]:
        try:
            listed = yaml.safe_load(self.files.text(root.path("pnpm-workspace.yaml")))
        except yaml.YAMLError as error:
            raise CannotVerify(f"pnpm-workspace.yaml is not valid YAML: {error}") from error
        listed = listed or root.manifest.get("workspaces")
        listed = listed.get("packages") if isinstance(listed, dict) else listed
        patterns = list(map(str, listed)) if isinstance(listed, list) else []
        wanted = [root.path(f"{one}/package.json") for one in patterns if one[:1] != "!"]
        unwanted = [root.path(one[1:]) for one in patterns if one[:1] == "!"]
        return [
            folder
            for folder in self.folders
            if folder != root.folder
            and matches(f"{folder}/package.json", wanted)
            and not matches(folder, unwanted)
        ]

    def owner(self, path: str) -> Package:
        inside = (one for one in self.members if path.startswith(f"{one.folder}/"))
        return max(inside, key=lambda one: len(one.folder), default=self.root)

    def resolve(self, importer: str, specifier: str) -> str | None:
        """The source file that an import leads to, if that is a file of the tree."""
        if specifier.startswith("."):
            return self._file(Package(posixpath.dirname(importer), {}).path(specifier))
        for member in self.members:
            if member.name and f"{specifier}/".startswith(f"{member.name}/"):
                below = specifier.removeprefix(member.name).lstrip("/")
                return self._file(member.path(below)) or self._file(member.path(f"src/{below}"))
        return None

    def _file(self, path: str) -> str | None:
        stem = re.sub(r"\.[cm]?jsx?$", "", path)
        names = [path, *(stem + suffix for suffix in _SUFFIXES)]
        if path in self.folders and (entry := self.entry(self.at(path))):
            names += [entry, f"{entry}.js", f"{entry}/index.js"]
        names += [posixpath.join(path, f"index{suffix}") for suffix in _SUFFIXES]
        return next((name for name in names if name in self.files.blobs), None)

    @staticmethod
    def entry(package: Package) -> str | None:
        """The file that importing the package loads."""
        found = package.manifest.get("exports") or package.manifest.get("main")
        while isinstance(found, dict):
            keys = (".", "node", "import", "require", "default")
            found = next((found[key] for key in keys if key in found), None)
        return package.path(found) if isinstance(found, str) else None


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) == "package.json" and "node_modules/" not in path


def project_folder(directory: str, paths: list[str]) -> str | None:
    """The highest folder at or below `directory` with both a package.json and tests."""
    tests = [path for path in paths if is_test_module(path)]
    for manifest in sorted(filter(is_manifest, paths), key=lambda path: path.count("/")):
        prefix = manifest.removesuffix("package.json")
        inside = prefix.startswith(f"{directory}/".lstrip("/"))
        is_main = inside and not _SIDE_PROJECT.search(prefix.removeprefix(directory))
        if is_main and any(test.startswith(prefix) for test in tests):
            return prefix.rstrip("/")
    return None


_SIDE_PROJECT = re.compile(r"(^|/)(docs?|examples?|fixtures?|tests?|testdata|vendor|templates?)/")
_SOURCE = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")
_NAMED_AS_TEST = re.compile(r"([-_./](test|spec)|^test|(^|/)test-[^/]*)\.\w+$")
_IN_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|specs?)/")
_SUPPORT = re.compile(r"(?i)helper|fixture|setup|support|mock|common|(^|/)_[^_]|(^|/)utils?/")


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path)) and "node_modules/" not in path


def is_test_module(path: str) -> bool:
    in_folder = _IN_TEST_FOLDER.search(path) and not _SUPPORT.search(path)
    return is_source(path) and bool(_NAMED_AS_TEST.search(path) or in_folder)
