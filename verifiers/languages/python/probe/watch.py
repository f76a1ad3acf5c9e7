"""Compiles a counter into each statement of the changed functions.

This costs a few percent, where a trace function would double the time of the suite.
"""

import ast
import builtins
import os
import re
import subprocess
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, List, Set

from . import link
from .link import settings

LINES_PER_FILE = 10_000_000
OTHER_PROCESS = 0
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_STARTS_OTHERS = re.compile(r"py|(sh|make|env|timeout|xargs)$")

reached: Set[int] = set()


def install() -> None:
    offsets = {
        link.absolute(path): (index * LINES_PER_FILE, set(names))
        for index, (path, names) in enumerate(settings["watched"])
    }
    vars(builtins)["__swarm_reach__"] = reached.add
    plain_code = SourceFileLoader.get_code
    start_process = subprocess.Popen._execute_child  # type: ignore[attr-defined]

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        path = link.absolute(link.relative(loader.path) or "")
        if path not in offsets:
            return plain_code(loader, name)
        return _compile(loader.get_data(path), path, *offsets[path])

    def execute_child(*arguments: Any, **keywords: Any) -> Any:
        if _may_run_the_project(arguments[1]):
            reached.add(OTHER_PROCESS)
        return start_process(*arguments, **keywords)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    subprocess.Popen._execute_child = execute_child  # type: ignore[attr-defined]


def _may_run_the_project(command: Any) -> bool:
    """A system tool such as git does not, unless it is one that starts other programs."""
    words = [str(word) for word in command] if isinstance(command, (list, tuple)) else []
    is_tool = bool(words) and os.path.exists(os.path.join("/usr/bin", os.path.basename(words[0])))
    return not is_tool or any(map(_STARTS_OTHERS.search, words))


def _compile(source: bytes, path: str, offset: int, names: Set[str]) -> CodeType:
    module = ast.parse(source, path)
    _visit(module, "", offset, names)
    return compile(module, path, "exec", dont_inherit=True)


def _visit(node: ast.AST, prefix: str, offset: int, names: Set[str]) -> None:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _FUNCTIONS):
            if prefix + child.name in names:
                _count_statements(child, offset)
        elif isinstance(child, ast.ClassDef):
            _visit(child, prefix + child.name + ".", offset, names)
        elif not isinstance(child, ast.expr):
            _visit(child, prefix, offset, names)


def _count_statements(function: Any, offset: int) -> None:
    if any("jit" in ast.dump(decorator) for decorator in function.decorator_list):
        return
    for node in list(ast.walk(function)):
        documented = isinstance(node, (*_FUNCTIONS, ast.ClassDef)) and ast.get_docstring(
            node, False
        )
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list):
                kept = 1 if documented and field == "body" else 0
                block[kept:] = _with_counters(block[kept:], offset)


def _with_counters(block: List[ast.stmt], offset: int) -> List[ast.stmt]:
    counted: List[ast.stmt] = []
    for statement in block:
        counter = ast.parse(f"__swarm_reach__({offset + statement.lineno})").body[0]
        for part in ast.walk(counter):
            ast.copy_location(part, statement)
        counted += [counter, statement]
    return counted
