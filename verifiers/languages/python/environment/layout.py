"""Which folders of a tree its own code is imported from, going by its layout and settings."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from verifiers.languages.python.environment.needs import strings, table
from verifiers.languages.python.environment.project import Project

# Names that many projects have at their top, and that so tell nothing about which one it is.
_COMMON_NAMES = {
    *("benchmarks", "build", "conftest", "doc", "docs", "examples", "fabfile", "noxfile"),
    *("scripts", "setup", "test", "tests", "tools", "versioneer"),
}
_SETUP_PACKAGE_DIR = re.compile(r"""package_dir['"]?\s*[=:]\s*\{\s*(?:''|"")\s*:\s*['"]([^'"]+)""")


def import_roots(project: Project) -> list[str]:
    """From the top of the tree. The project's own folder comes last, as a source may be in it."""
    folders = [project.from_top(folder) for folder in _declared(project)]
    roots = [folder for folder in folders if folder != project.directory and is_inside(folder)]
    if not project.has("src/__init__.py"):
        roots.append(project.from_top("src"))
    found = (root for root in dict.fromkeys(roots) if _holds_python(project, root))
    return [*found, project.directory]


def is_inside(path: str) -> bool:
    return not posixpath.isabs(path) and path.split("/")[0] != ".."


def module_names(paths: Iterable[str]) -> set[str]:
    """The telling top-level modules and packages among files named from an import root."""
    names = {path.split("/")[0].removesuffix(".py") for path in paths if path.endswith(".py")}
    return {name for name in names if name.isidentifier()} - _COMMON_NAMES


def below(project: Project, folder: str) -> list[str]:
    """The files under a folder that is named from the top."""
    prefix = f"{folder}/" if folder else ""
    return [path.removeprefix(prefix) for path in project.blobs if path.startswith(prefix)]


def _holds_python(project: Project, folder: str) -> bool:
    return any(path.endswith(".py") for path in below(project, folder))


def _declared(project: Project) -> Iterator[str]:
    for key in (
        "tool.setuptools.packages.find.where",
        "tool.maturin.python-source",
        "tool.pdm.build.package-dir",
        "tool.uv.build-backend.module-root",
        "tool.pytest.ini_options.pythonpath",
        "tool.pytest.pythonpath",
    ):
        yield from strings(project.setting(key))
    yield from strings(table(project.setting("tool.setuptools.package-dir")).get(""))
    for key in ("tool.hatch.build.targets.wheel.packages", "tool.scikit-build.wheel.packages"):
        yield from (posixpath.dirname(path.rstrip("/")) for path in strings(project.setting(key)))
    for package in project.setting("tool.poetry.packages") or ():
        yield from strings(table(package).get("from"))
    yield from _SETUP_PACKAGE_DIR.findall(project.text("setup.py"))
    package_dir = project.ini("setup.cfg").get("options", {}).get("package_dir", "")
    yield from re.findall(r"^\s*=\s*(\S+)", package_dir, re.MULTILINE)
    yield from project.ini("pytest.ini").get("pytest", {}).get("pythonpath", "").split()
