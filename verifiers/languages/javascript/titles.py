"""Finds the tests in a file, and one of them by its titles."""

import re
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from verifiers.languages.javascript import syntax
from verifiers.languages.javascript.literals import string_value

_DECLARES = re.compile(r"[xf]?(it|test|specify|describe|suite|context)\b")
_ONLY_DECLARES = re.compile(r"(?s)(it|test|describe|suite)(\.(only|skip|concurrent|each\b.*))?")
_COMMONJS = re.compile(rb"\bmodule\.exports\b|(?<![\w.])exports\.")
_PLACEHOLDER = re.compile(r"%[a-z#$]|\$[\w.]+")


class _Declared(NamedTuple):
    """`pattern` matches the titles that it can get. The one with more `fixed` text fits better."""

    pattern: re.Pattern[str]
    fixed: int
    node: Node


def test_source(content: bytes, test: str) -> tuple[int, str] | None:
    name = test.partition("::")[2]
    exact, varying = _declared(content)
    repeat = re.fullmatch(r"(?s)(.*)\[(\d+)\]", name)
    name, index = (repeat[1], int(repeat[2]) - 1) if repeat and name not in exact else (name, 0)
    fitting = [one for one in varying if name not in exact and one.pattern.fullmatch(name)]
    nodes = exact.get(name) or [one.node for one in sorted(fitting, key=lambda one: -one.fixed)[:1]]
    if not nodes:
        return None
    node = nodes[min(index, len(nodes) - 1)]
    return syntax.line_of(node), syntax.text(node)


def only_tests(content: bytes) -> bool:
    """Whether this is a file of tests, whatever its name says."""
    top = syntax.parts(syntax.parse(content))
    calls = (syntax.parts(node)[0] for node in top if node.type == "expression_statement")
    exports = any(node.type == "export_statement" for node in top)
    return any(map(_is_surely_a_test, calls)) and not (exports or _COMMONJS.search(content))


def _is_surely_a_test(call: Node) -> bool:
    given = syntax.parts(syntax.field(call, "arguments"))
    is_named_so = _ONLY_DECLARES.fullmatch(syntax.text(syntax.field(call, "function")))
    return bool(is_named_so) and len(given) > 1 and given[-1].type in syntax.FUNCTIONS


def with_tests(code: bytes, tests: bytes) -> bytes:
    """Vitest's in-source tests stand in blocks under `if (import.meta.vitest)`."""
    own, others = (
        list(filter(syntax.holds_inline_tests, syntax.parts(syntax.parse(content))))
        for content in (code, tests)
    )
    blocks = [syntax.text(node) for node in others]
    edits = [(node.start_byte, node.end_byte, blocks.pop(0) if blocks else "") for node in own]
    return syntax.edited(code, [*edits, *((len(code), len(code), f"\n{b}\n") for b in blocks)])


@lru_cache(maxsize=16)
def _declared(content: bytes) -> tuple[dict[str, list[Node]], list[_Declared]]:
    exact: dict[str, list[Node]] = {}
    varying = []
    for node in filter(_is_declaration, syntax.walk(syntax.parse(content))):
        if re.match(r"[xf]?(it|test|specify)\b", syntax.text(node)):
            pieces = _titles(node)
            fixed = "".join(filter(None, pieces))
            if None in pieces:
                pattern = "".join(".*" if piece is None else re.escape(piece) for piece in pieces)
                varying.append(_Declared(re.compile(pattern, re.DOTALL), len(fixed), node))
            else:
                exact.setdefault(fixed, []).append(node)
    return exact, varying


def _is_declaration(node: Node) -> bool:
    """The call that takes the title, and so the outer one of `test.each(rows)(title, body)`."""
    if node.type != "call_expression" or not node.parent or node.parent.type == "call_expression":
        return False
    return bool(_DECLARES.match(syntax.text(syntax.field(node, "function"))))


def _titles(test: Node) -> list[str | None]:
    """The pieces of an id's name, where None stands for any text."""
    pieces: list[str | None] = []
    node: Node | None = test
    while node:
        if _is_declaration(node):
            pieces[:0] = [*_title(node), *(["::"] if node != test else [])]
        node = node.parent
    return pieces


def _title(call: Node) -> list[str | None]:
    title = next(iter(syntax.parts(syntax.field(call, "arguments"))), None)
    if not title or title.type not in ("string", "template_string"):
        return [None]
    pieces = [
        None if part.type == "template_substitution" else string_value([part])
        for part in syntax.parts(title)
    ]
    if not re.search(r"\.(each|for)\b", syntax.text(syntax.field(call, "function"))):
        return pieces
    split = ([None] if piece is None else _PLACEHOLDER.split(piece) for piece in pieces)
    return [one for texts in split for part in texts for one in (None, part)][1:]
