"""mutmut's mutations of changed lines, and those it lacks: deleted statements, negated conditions.

Each node is parsed by itself, so the cost follows the size of the change and not of the file.
"""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import libcst
from mutmut.mutation.mutators import mutation_operators
from pydantic import JsonValue

from verifiers.change import Function
from verifiers.languages.python import syntax
from verifiers.languages.session import Mutant

_MUTABLE = (
    *(ast.Constant, ast.Call, ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.IfExp),
    *(ast.Lambda, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Break, ast.Continue),
)
_DELETABLE = (ast.Expr, ast.Raise, ast.Delete, ast.Break, ast.Continue)
_REPORTING = re.compile(
    r"(^|\.)_*(log(ger|ging)?|LOG(GER)?)\.\w+$|(^|\.)(warn|warn_explicit|warn_deprecated)$"
)
_MESSAGE_NAME = re.compile(r"(?i)(^|_|\.)(msg|message|help|description|doc|hint|reason)s?$")
_LONGEST_NODE = 2000
_RENDERER = libcst.Module([])


def mutants(content: bytes, function: Function, added: set[int]) -> list[Mutant]:
    module = syntax.parse(content)
    scope = module if function.is_module_level else syntax.find_function(content, function)
    if module is None or scope is None:
        return []
    source = _Source(content, function, module)
    own = list(syntax.statements(scope, into_functions=not function.is_module_level))
    found: dict[tuple[int, str], Mutant] = {}
    for statement in [scope, *own] if isinstance(scope, ast.stmt) else own:
        if statement.lineno in function.changed_lines and not _only_reports(statement):
            for node, text in _edits(source, statement, added):
                swappable = statement is not scope and not function.is_module_level
                mutant = source.edited(statement, node, text, swappable=swappable)
                found.setdefault((mutant.start, mutant.text), mutant)
    return list(found.values())


class _Source:
    def __init__(self, content: bytes, function: Function, module: ast.Module) -> None:
        self.content, self.function = content.removeprefix(b"\xef\xbb\xbf"), function
        self.starts = [0, *accumulate(map(len, self.content.splitlines(keepends=True)))]
        self.heading = [] if function.is_module_level else self._heading(module)

    def span(self, node: Any) -> tuple[int, int]:
        start = self.starts[node.lineno - 1] + node.col_offset
        return start, self.starts[node.end_lineno - 1] + node.end_col_offset

    def text(self, start: int, end: int) -> str:
        return self.content[start:end].decode(errors="replace")

    def edited(self, statement: ast.stmt, node: Any, text: str, *, swappable: bool) -> Mutant:
        start, end = self.span(node)

        def lines(first: int, last: int) -> str:
            return (
                self.text(self.starts[first - 1], start) + text + self.text(end, self.starts[last])
            )

        function, new = self.function, lines(node.lineno, node.end_lineno)
        unit: JsonValue = None
        if swappable:
            unit = {
                "name": function.name.rpartition(".")[2],
                "line": function.first_line,
                "blank": function.first_line - 1 - len(self.heading),
                "source": "".join(self.heading) + lines(function.first_line, function.last_line),
            }
        old = self.text(self.starts[node.lineno - 1], self.starts[node.end_lineno])
        return Mutant(
            path=function.path,
            function=function.key,
            line=statement.lineno,
            start=node.lineno,
            end=node.end_lineno,
            text=new,
            before=" ".join(old.split()),
            after=" ".join(new.split()),
            unit=unit,
        )

    def _heading(self, module: ast.Module) -> list[str]:
        """The lines above a function that make it compile alone as it does in its file."""
        line = self.text(*self.starts[self.function.first_line - 1 :][:2])
        indent = line[: len(line) - len(line.lstrip())]
        blocks = [f"class {name}:" for name in self.function.name.split(".")[:-1]]
        blocks = blocks or (["if 1:"] if indent else [])
        futures = [
            ast.unparse(statement)
            for statement in module.body
            if isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
        ]
        return [f"{text}\n" for text in futures] + [
            f"{indent[:depth]}{block}\n" for depth, block in enumerate(blocks)
        ]


def _edits(source: _Source, statement: ast.stmt, added: set[int]) -> Iterator[tuple[Any, str]]:
    def is_added(node: Any) -> bool:
        return not added.isdisjoint(range(node.lineno, node.end_lineno + 1))

    if isinstance(statement, _DELETABLE) or _stores_in_object(statement):
        yield statement, "pass"
    if isinstance(statement, ast.If | ast.While) and not isinstance(
        statement.test, ast.Constant | ast.UnaryOp
    ):
        yield statement.test, f"not ({source.text(*source.span(statement.test))})"
    for node in _code_in(statement):
        if isinstance(node, _MUTABLE) and is_added(node):
            text = source.text(*source.span(node))
            if len(text) <= _LONGEST_NODE:
                yield from ((node, new) for new in _by_mutmut(node, text))


def _by_mutmut(node: ast.AST, text: str) -> Iterator[str]:
    try:
        if isinstance(node, ast.stmt):
            root: Any = libcst.parse_module(text).body[0].children[0]
        else:
            root = libcst.parse_expression(f"({text})" if "\n" in text else text)
    except libcst.ParserSyntaxError:
        return
    for part in [root, *getattr(root, "comparisons", ())]:
        for target in [part, part.operator] if part is not root else [part]:
            for kind, _, operator in mutation_operators:
                for new in operator(target) if isinstance(target, kind) else ():
                    whole = new if target is root else root.deep_replace(target, new)
                    yield _RENDERER.code_for_node(whole)


def _code_in(node: ast.AST) -> Iterator[ast.AST]:
    """A statement's nodes, less annotations, messages and the statements under it."""
    yield node
    if isinstance(node, ast.JoinedStr | ast.Raise | ast.pattern):
        return
    for name, value in ast.iter_fields(node):
        if name in ("annotation", "returns", "type_params", "msg"):
            continue
        for child in value if isinstance(value, list) else [value]:
            is_code = isinstance(child, ast.AST) and not isinstance(child, ast.stmt)
            if is_code and not _is_message(child):
                yield from _code_in(child)


def _is_message(node: ast.AST) -> bool:
    if isinstance(node, ast.keyword):
        return bool(_MESSAGE_NAME.search(node.arg or ""))
    if isinstance(node, ast.Call):
        return bool(re.search(r"(Error|Exception|Warning)$", ast.unparse(node.func)))
    return isinstance(node, ast.Constant) and len(str(node.value).split()) >= 4


def _only_reports(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return bool(_REPORTING.search(ast.unparse(statement.value.func)))
    if isinstance(statement, ast.If) and not statement.orelse:
        return all(map(_only_reports, statement.body))
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        return bool(_MESSAGE_NAME.search(ast.unparse(target))) and any(
            isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value
            for node in ast.walk(statement)
        )
    return False


def _stores_in_object(statement: ast.stmt) -> bool:
    """Deleting an assignment to a plain name only raises NameError, which proves nothing."""
    if isinstance(statement, ast.Assign):
        return isinstance(statement.targets[0], ast.Attribute | ast.Subscript)
    return isinstance(statement, ast.AugAssign)
