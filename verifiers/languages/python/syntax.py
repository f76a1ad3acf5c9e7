"""Reads Python source: its functions, their changed statements, its tests and constants."""

import ast
import warnings
from collections.abc import Iterator
from functools import lru_cache

from verifiers.change import MODULE_LEVEL, Function
from verifiers.diff import ChangedFile
from verifiers.values import Scalar, is_scalar

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_BRANCHING = (ast.If, ast.IfExp, ast.For, ast.While, ast.ExceptHandler, ast.BoolOp, ast.match_case)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@lru_cache(maxsize=16)
def parse(content: bytes) -> ast.Module | None:
    """None for a file that this Python cannot read. The suite says whether the project's can."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content)
    except (SyntaxError, ValueError, RecursionError):
        return None


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, FunctionNode]]:
    """Functions and methods by dotted name. One inside a function is a part of that function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, FunctionNode):
            yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, prefix)


def first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))])


def last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def own_parts(statement: ast.AST) -> Iterator[ast.AST]:
    """A statement's nodes, less the statements under it and its annotations."""
    for name, value in ast.iter_fields(statement):
        if name in ("annotation", "returns", "type_params"):
            continue
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt):
                yield child
                yield from own_parts(child)


def statements(node: ast.AST, *, into_functions: bool = True) -> Iterator[ast.stmt]:
    for name in _BLOCKS:
        block = getattr(node, name, None)
        for child in block if isinstance(block, list) else ():
            if isinstance(child, FunctionNode) and not into_functions:
                continue
            if isinstance(child, ast.stmt) and not _is_inert(child):
                yield child
            yield from statements(child, into_functions=into_functions)


def _is_inert(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    return isinstance(statement, ast.Pass | ast.Global | ast.Nonlocal)


def _meaning(statement: ast.stmt) -> tuple[object, ...]:
    """Equal for two statements that differ only in layout, comments or annotations."""
    shape = [
        (type(node).__name__, *(repr(v) for _, v in ast.iter_fields(node) if is_scalar(v)))
        for node in (statement, *own_parts(statement))
    ]
    return (statement.col_offset, *shape)


def changed_functions(file: ChangedFile, before: bytes, after: bytes) -> list[Function]:
    old_module, module = parse(before) or ast.Module([], []), parse(after)
    if module is None:
        return []
    added = file.added_lines
    near = added | {line for hunk in file.hunks for line in (hunk.start, hunk.start + 1)}
    old: dict[str, list[FunctionNode]] = {}
    for name, node in definitions(old_module):
        old.setdefault(name, []).append(node)

    def describe(name: str, span: range, own: list[ast.stmt], was: list[ast.stmt]) -> Function:
        known = {_meaning(statement) for statement in was}
        touched = [s for s in own if not added.isdisjoint(_own_lines(s))]
        changed = [statement for statement in touched if _meaning(statement) not in known]
        return Function(
            language="python",
            path=file.path,
            name=name,
            first_line=span.start,
            last_line=span.stop - 1,
            changed_lines=tuple(sorted({statement.lineno for statement in changed})),
            branches=sum(isinstance(n, _BRANCHING) for s in changed for n in (s, *own_parts(s))),
            is_new=name != MODULE_LEVEL and name not in old,
        )

    functions: dict[str, Function] = {}
    for name, node in definitions(module):
        span = range(first_line(node), last_line(node) + 1)
        if near.isdisjoint(span):
            continue
        own = [node, *statements(node)]
        earlier = [[was, *statements(was)] for was in old.get(name, ())]
        if list(map(_meaning, own)) not in [list(map(_meaning, was)) for was in earlier]:
            functions[name] = describe(name, span, own, [s for was in earlier for s in was])
    outside, was_outside = (
        [s for s in statements(tree, into_functions=False) if _is_computation(s)]
        for tree in (module, old_module)
    )
    if any(not added.isdisjoint(_own_lines(statement)) for statement in outside):
        top = describe(MODULE_LEVEL, range(1, after.count(b"\n") + 2), outside, was_outside)
        functions |= {MODULE_LEVEL: top} if top.changed_lines else {}
    return list(functions.values())


def _is_computation(statement: ast.stmt) -> bool:
    """Not an import, a class's heading, or metadata such as `__version__`."""
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        name = getattr(target, "id", "")
        return not (name.startswith("__") or name.lower() in ("version", "type_checking"))
    if isinstance(statement, ast.If):
        return not {"TYPE_CHECKING", "__name__"} & {
            getattr(node, "id", getattr(node, "attr", "")) for node in ast.walk(statement.test)
        }
    return not isinstance(statement, ast.Import | ast.ImportFrom | ast.ClassDef | ast.Try)


def _own_lines(statement: ast.stmt) -> range:
    body = getattr(statement, "body", None)
    end = max(first_line(body[0]) - 1, statement.lineno) if body else last_line(statement)
    return range(first_line(statement), end + 1)


def find_function(content: bytes, function: Function) -> FunctionNode | None:
    module = parse(content)
    found = definitions(module) if module else ()
    return next((node for _, node in found if first_line(node) == function.first_line), None)


def constants(content: bytes, function: Function) -> list[tuple[int, Scalar]]:
    scope = parse(content) if function.is_module_level else find_function(content, function)
    if scope is None:
        return []
    own = list(statements(scope, into_functions=not function.is_module_level))
    # A function's own statement holds its defaults.
    own += [scope] if isinstance(scope, ast.stmt) else []
    return [
        (statement.lineno, node.value)
        for statement in own
        if not isinstance(statement, ast.Raise)
        and (not function.is_module_level or statement.lineno in function.changed_lines)
        for node in own_parts(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float | str | bytes)
    ]


@lru_cache(maxsize=16)
def _tests_of(content: bytes) -> dict[str, tuple[int, str]]:
    module, lines = parse(content), content.splitlines(keepends=True)
    return {
        name: (
            node.lineno,
            b"".join(lines[first_line(node) - 1 : last_line(node)]).decode(errors="replace"),
        )
        for name, node in (definitions(module) if module else ())
    }


def test_source(content: bytes, test: str) -> tuple[int, str] | None:
    return _tests_of(content).get(test.partition("::")[2].partition("[")[0].replace("::", "."))
