"""Whether a project has to be built, and which of its files the result depends on."""

import posixpath
import re
from collections.abc import Iterator

from verifiers.languages.python.environment.project import Project
from verifiers.paths import is_document, is_test_file
from verifiers.record import digest

_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|pxi|rs|f|f90)$")
_APART = re.compile(r"^(\.[^/]*/|docs?/|examples?/|benchmarks?/)")
_BUILD_SCRIPT = re.compile(r"setup|build|backend|cffi|codegen|generat")
_HOLDS_VERSION = re.compile(
    r"(^|/)(__\w+__|\w*(version|about|release|meta)\w*)\.py$|^(src/)?\w+\.py$"
)
_VERSION_FILE = re.compile(r"(?:version[-_]file|write[-_]to)\W+(?:path\W+)?([\w./-]+\.py)")


def is_package(project: Project) -> bool:
    if False in (project.setting("tool.uv.package"), project.setting("tool.poetry.package-mode")):
        return False
    return project.has("setup.py") or bool(
        project.setting("build-system") or project.setting("tool.uv.package")
    )


def compiled_sources(project: Project) -> Iterator[str]:
    return filter(_COMPILED.search, _shipped(project)) if is_package(project) else iter(())


def is_compiled(path: str) -> bool:
    return bool(_COMPILED.search(path))


def generates_modules(project: Project) -> bool:
    """Whether a checkout is likely to lack modules that its build makes."""
    named = _VERSION_FILE.findall(_settings(project)) if is_package(project) else []
    return any(compiled_sources(project)) or not all(map(project.has, named))


def build_inputs(project: Project, *, all_modules: bool) -> str:
    """A name for the build's inputs. A plain module counts only by its lines about versions."""
    settings = _settings(project)
    whole, versioned = [], []
    for path in _shipped(project):
        plain = path.endswith((".py", ".pyi")) and not all_modules
        if not plain or _BUILD_SCRIPT.search(path) or f"{path}:" in settings:
            whole.append((path, project.blobs[project.from_top(path)]))
        elif _HOLDS_VERSION.search(path) or path in settings:
            versioned.append(project.from_top(path))
    contents = project.repository.read_many(project.tree, versioned)
    lines = [
        re.findall(rb"(?im)^\w*(?:version|major|minor|micro|patch).*", text)
        for text in contents.values()
    ]
    # A new package may lie in a new import root.
    folders = sorted(
        {posixpath.dirname(path) for path in _shipped(project) if path.endswith(".py")}
    )
    return digest(project.directory, whole, [found for found in lines if found], folders)


def _shipped(project: Project) -> Iterator[str]:
    return (
        path
        for path in project.paths
        if not (_APART.match(path) or is_test_file(path) or is_document(path))
    )


def _settings(project: Project) -> str:
    return "\n".join(map(project.text, ("pyproject.toml", "setup.py", "setup.cfg")))
