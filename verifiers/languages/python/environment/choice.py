"""Which Python a project gets."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from verifiers import conda
from verifiers.errors import CannotVerify
from verifiers.interpreter import Interpreter, bare, own_interpreter
from verifiers.languages.python.environment import poetry
from verifiers.languages.python.environment.project import Project
from verifiers.languages.python.environment.sources import compiled_sources
from verifiers.workspace import Workspace

# Where a range leaves the choice open, the versions that most packages have wheels for come first.
_MINORS = (12, 13, 11, 10, 14, 9, 8, 7, 6, *range(15, 20))
_PYTHON_REQUIRES = re.compile(r"""python_requires\s*=\s*['"]?([<>=!~][\d\s.,*<>=!~]+)""")


def choose_python(workspace: Workspace, projects: list[Project]) -> Interpreter:
    """One that suits the base and the patch alike, or else the last of `projects`."""
    if named := workspace.case.policy.environment.python:
        wanted = SpecifierSet(named)
    else:
        wanted = _supported(projects[-1])
        for narrower in (*map(_supported, projects[:-1]), _pinned(projects[0])):
            wanted = wanted & narrower if _minors(wanted & narrower) else wanted
    return find_python(wanted, workspace.cache, headers=any(compiled_sources(projects[-1])))


def find_python(wanted: SpecifierSet, cache: Path, *, headers: bool = False) -> Interpreter:
    """One of the machine's, or else conda-forge's."""
    for interpreter in _installed(wanted):
        if interpreter.version in wanted and (interpreter.has_headers or not headers):
            return interpreter
    if not (minors := _minors(wanted)):
        raise CannotVerify(
            f"No Python from 3.6 on is {wanted}. Set verification.environment.python, "
            "or pass --python."
        )
    exact = [each.version.removesuffix(".*") for each in wanted if each.operator == "=="]
    version = max([*exact, f"3.{minors[0]}"], key=len)
    return bare(conda.prefix(f"python={version}", cache) / "bin" / "python")


def _supported(project: Project) -> SpecifierSet:
    written = _PYTHON_REQUIRES.search(project.text("setup.cfg") + project.text("setup.py"))
    by_poetry = poetry.specifier(str(project.setting("tool.poetry.dependencies.python") or ""))
    try:
        return SpecifierSet(
            str(
                project.setting("project.requires-python")
                or by_poetry
                or (written[1] if written else "")
            )
        )
    except InvalidSpecifier:
        return SpecifierSet()


def _pinned(project: Project) -> SpecifierSet:
    text = project.text(".python-version") or project.at("").text(".python-version")
    found = re.search(r"^(?:cpython[-@])?(3\.\d+)", text, re.MULTILINE)
    return SpecifierSet(f"=={found[1]}.*" if found else "")


def _minors(wanted: SpecifierSet) -> list[int]:
    named = [each.version.removesuffix(".*") for each in wanted]
    return [
        minor
        for minor in _MINORS
        if any(wanted.filter([f"3.{minor}.99", *(v for v in named if v.startswith(f"3.{minor}."))]))
    ]


def _installed(wanted: SpecifierSet) -> Iterator[Interpreter]:
    """The worker's own, then those of PATH, uv and pyenv."""
    yield own_interpreter()
    home = Path.home()
    managed = (
        Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python"),
        Path(os.environ.get("PYENV_ROOT") or home / ".pyenv", "versions"),
    )
    # What a shim runs depends on the folder that it is called from.
    folders = [Path(entry) for entry in os.get_exec_path() if not entry.endswith("shims")]
    folders += [folder for top in managed for folder in sorted(top.glob("*/bin"), reverse=True)]
    for minor in _minors(wanted):
        for program in (folder / f"python3.{minor}" for folder in folders):
            with suppress(CannotVerify):
                if os.path.isfile(program):
                    yield bare(program)
