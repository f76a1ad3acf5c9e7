"""How a Python project's tests are run, and which edits change that."""

import ast
import configparser
import re
import shlex
import tomllib
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from verifiers.errors import BadInput
from verifiers.languages.python.syntax import parse, statements
from verifiers.paths import is_test_file
from verifiers.workspace import Workspace

_TEST_MODULE = re.compile(r"(^|/)(test_?[^/]*|[^/]*_tests?)\.py$")
_RUNNER_PARTS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|(site|user)customize\.py|[^/]*\.pth)$"
    r"|^(src/)?(pytest|_pytest|pluggy|unittest)(\.py$|/)"
)
_SYMPY_RUNNER = "bin/test"
_PYTHON = re.compile(r"python[\d.]*")


def is_test_module(path: str) -> bool:
    return bool(_TEST_MODULE.search(path)) and is_test_file(path)


def runner_settings(workspace: Workspace, paths: Sequence[str]) -> dict[str, Any]:
    """The probe's runner and its arguments. `auto` is pytest if it can be imported."""
    policy = workspace.case.policy
    extra = [*policy.tests.args, *workspace.case.options.test_args]
    folder = PurePosixPath(policy.environment.directory)
    command = _without_interpreter(shlex.split(policy.tests.command or ""))
    if not command and str(folder / "manage.py") in paths and not _uses_pytest(workspace, folder):
        command = ["manage.py", "test", "--noinput"]
    if command[:2] == ["-m", "pytest"]:
        return {"runner": "pytest", "pytest_arguments": [*command[2:], *extra]}
    if command[:1] == [_SYMPY_RUNNER] and str(folder / "sympy/__init__.py") in paths:
        return {"runner": "sympy", "sympy_command": [*command, *extra]}
    if command:
        return {"runner": "unittest", "unittest_command": [*command, *extra]}
    loose = [
        name
        for name in ("tests", "test")
        if str(folder / name / "__init__.py") not in paths
        and any(path.startswith(f"{folder / name}/") for path in paths)
    ]
    discovery = ["discover", *(["-s", loose[0]] if loose else [])]
    return {
        "runner": "auto",
        "pytest_arguments": extra,
        "unittest_command": ["-m", "unittest", *(extra or discovery)],
    }


def _without_interpreter(words: list[str]) -> list[str]:
    if words[:2] in (["uv", "run"], ["poetry", "run"], ["coverage", "run"]):
        words = words[2:]
    if words and _PYTHON.fullmatch(words[0]):
        return words[1:]
    if words[:1] in (["pytest"], ["py.test"]):
        return ["-m", "pytest", *words[1:]]
    if words[:1] == ["django-admin"]:
        return ["-m", "django", *words[1:]]
    if words and words[0] not in ("-m", _SYMPY_RUNNER) and not words[0].endswith(".py"):
        raise BadInput(
            f"verification.tests.command: {words[0]} is not pytest, unittest or a Python script. "
            "For any other command, name the JUnit XML that it writes in verification.tests.junit."
        )
    return words


def _uses_pytest(workspace: Workspace, folder: PurePosixPath) -> bool:
    names = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "conftest.py")
    found = workspace.repository.read_many(workspace.case.base, [str(folder / n) for n in names])
    return any(b"pytest" in path.encode() + content for path, content in found.items())


def configures_tests(path: str, before: bytes, after: bytes) -> bool:
    name = PurePosixPath(path).name
    if is_test_module(path):
        return bool(_reaching_out(after) - _reaching_out(before))
    if name in ("pyproject.toml", "setup.cfg", "tox.ini"):
        return _pytest_section(name, before) != _pytest_section(name, after)
    # In pytest's own repository, its files are the product.
    return bool(_RUNNER_PARTS.search(path)) and not (before and "pytest/" in path)


def _pytest_section(name: str, content: bytes) -> object:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        if name == "pyproject.toml":
            return tomllib.loads(text).get("tool", {}).get("pytest")
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (tomllib.TOMLDecodeError, configparser.Error):
        return text
    return [dict(parser[section]) for section in ("pytest", "tool:pytest") if section in parser]


def _reaching_out(content: bytes) -> set[str]:
    """What a test module does at import, or for good, that other modules' tests could feel."""
    module = parse(content)
    if module is None:
        return set()
    found = {
        ast.dump(statement)
        for statement in statements(module, into_functions=False)
        if isinstance(statement, ast.Expr)
        or any(
            isinstance(target, ast.Attribute | ast.Subscript)
            for target in getattr(statement, "targets", ())
        )
    }
    return found | set(map(str, re.findall(rb"pytest_plugins.*|.*autouse.*", content)))
