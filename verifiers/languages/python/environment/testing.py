"""Finds what a project's tests need, in the places where projects write that down."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator

from packaging.utils import canonicalize_name

from verifiers.errors import CannotVerify
from verifiers.languages.python.environment import poetry, tox
from verifiers.languages.python.environment.needs import Needs, name_of, strings, table
from verifiers.languages.python.environment.project import Project
from verifiers.languages.python.syntax import parse

TESTS = ("test", "tests", "testing", "unit", "unittest", "pytest", "hatch-test")
DEVELOPMENT = ("dev", "devel", "develop", "development", "default", "local", "ci")
CHECKS = ("lint", "linting", "typing", "types", "type", "typecheck", "mypy", "check", "style")
_INSTALLERS = ("poetry", "pdm", "pipenv", "uv", "hatch", "flit")
_PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "setup.cfg")
# An option or setting that pytest refuses or ignores without the plugin.
_PLUGINS = {
    "pytest-cov": r"--(no-)?cov\b",
    "pytest-xdist": r"""[\s"'](-n\s*(auto|logical|\d)|-n["']|--numprocesses|--dist\b)""",
    "pytest-timeout": r"""--timeout\b|'timeout':""",
    "pytest-asyncio": r"asyncio[_-]mode",
    "pytest-django": r"DJANGO_SETTINGS_MODULE|--ds\b|--reuse-db",
    "pytest-benchmark": r"--benchmark-",
}


def add_named(
    needs: Needs, project: Project, names: Collection[str], extras: Iterable[str]
) -> bool:
    """Add each group, extra and requirements file called one of `names`. Say if there was any."""
    own = {extra for extra in extras if extra in names}
    needs.local[project.directory] |= own
    lines = [line for name in names for line in group(project, name, missing_ok=True)]
    needs.add(project, lines, project.from_top("pyproject.toml"))
    files = list(_files(project, names))
    for path in files:
        needs.add_file(project, path)
    return bool(own or lines or files)


def add_tox(needs: Needs, project: Project, version: str) -> bool:
    """Add what tox or setup.py installs for the tests. Say if there was any."""
    found = tox.testenv(project, version)
    # An installer among these is there to install the project's other groups.
    lines = [line for line in found.deps if name_of(line) not in _INSTALLERS]
    lines += _tests_require(project)
    lines += [line for name in found.groups for line in group(project, name, missing_ok=True)]
    needs.add(project, lines, project.from_top("tox.ini"))
    needs.local[project.directory].update(found.extras)
    return bool(lines or found.extras)


def group(project: Project, name: str, *, missing_ok: bool = False) -> list[str]:
    """The group of this name, in the standard's table or in that of a tool."""
    tool = table(project.setting("tool"))
    hatch = table(
        table(project.setting("tool.hatch.envs") or project.toml("hatch.toml").get("envs")).get(
            name
        )
    )
    features = ",".join(strings(hatch.get("features")))
    lines = [
        *_standard_group(project, name, ()),
        *poetry.lines(project.setting(f"tool.poetry.group.{name}.dependencies")),
        *strings(project.setting(f"tool.pdm.dev-dependencies.{name}")),
        *(
            line
            for key in ("dependencies", "extra-dependencies")
            for line in strings(hatch.get(key))
            if "{" not in line
        ),
        *([f".[{features}]"] if features else []),
    ]
    if name == "dev":
        for manager in ("uv", "rye"):
            lines += strings(table(tool.get(manager)).get("dev-dependencies"))
        lines += poetry.lines(project.setting("tool.poetry.dev-dependencies"))
        lines += poetry.lines(project.toml("Pipfile").get("dev-packages"))
    if not lines and not missing_ok:
        raise CannotVerify(f"{project.from_top('pyproject.toml')} has no dependency group {name!r}")
    return [re.sub(r"file:///\$\{PROJECT_ROOT\}([^#]*).*", r".\1", line) for line in lines]


def runner(project: Project, arguments: Iterable[str]) -> list[str]:
    """pytest, and the plugins that its settings call for."""
    sections = (project.ini(name) for name in _PYTEST_SETTINGS if not name.endswith(".toml"))
    settings = [each.get(name) for each in sections for name in ("pytest", "tool:pytest")]
    settings += [project.setting("tool.pytest"), project.toml("pytest.toml")]
    text = " ".join([repr(settings).replace("\\n", " "), *arguments])
    return ["pytest", *(name for name, sign in _PLUGINS.items() if re.search(sign, text))]


def _standard_group(project: Project, name: str, within: tuple[str, ...]) -> Iterator[str]:
    name = canonicalize_name(name)
    for key, entries in table(project.setting("dependency-groups")).items():
        if canonicalize_name(key) == name and name not in within and isinstance(entries, list):
            yield from strings(entries)
            for included in strings([table(entry).get("include-group") for entry in entries]):
                yield from _standard_group(project, included, (*within, name))


def _files(project: Project, names: Collection[str]) -> Iterator[str]:
    name = "|".join(map(re.escape, names))
    pattern = re.compile(
        rf"(requirements?[-_./]({name})|({name})[-_./]requirements?|({name})/requirements/{name})"
        r"\.(txt|pip|in)",
        re.IGNORECASE,
    )
    found = list(filter(pattern.fullmatch, project.paths))
    return (path for path in found if not path.endswith(".in") or f"{path[:-3]}.txt" not in found)


def _tests_require(project: Project) -> list[str]:
    """setuptools no longer reports these, so they are read where they are written out."""
    lines = project.ini("setup.cfg").get("options", {}).get("tests_require", "").splitlines()
    module = (
        parse(project.text("setup.py").encode())
        if "tests_require" in project.text("setup.py")
        else None
    )
    nodes = list(ast.walk(module)) if module else []
    given = [
        node.value
        for node in nodes
        if isinstance(node, ast.keyword) and node.arg == "tests_require"
    ]
    names = {node.id for value in given for node in ast.walk(value) if isinstance(node, ast.Name)}
    given += [
        node.value
        for node in nodes
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) in names
    ]
    lists = (node for value in given for node in ast.walk(value) if isinstance(node, ast.List))
    return lines + strings([getattr(item, "value", None) for node in lists for item in node.elts])
