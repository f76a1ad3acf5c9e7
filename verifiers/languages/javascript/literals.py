"""Values that are written out in source."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from tree_sitter import Node

from verifiers.change import Function
from verifiers.languages.javascript import syntax
from verifiers.languages.javascript.syntax import field, parts, text
from verifiers.values import Attribute, Call, Group, Name, Scalar, Source, Value

# The attribute that stands for `new`, as in `Call(Attribute(Name("", "Date"), NEW), ...)`.
NEW = "<new>"
UNDEFINED = Source("undefined")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_WORDS: dict[str, Value] = {
    "true": True,
    "false": False,
    "null": None,
    "undefined": UNDEFINED,
    "NaN": float("nan"),
    "Infinity": float("inf"),
}
_MAX_DEPTH = 30


def string_value(pieces: Iterable[Node]) -> str:
    joined = "".join(
        _unescaped(text(p)) if p.type == "escape_sequence" else text(p) for p in pieces
    )
    return joined.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: str) -> str:
    if found := re.fullmatch(r"\\[xu]\{?([0-9A-Fa-f]+)\}?", escape):
        return chr(min(int(found[1], 16), 0x10FFFF))
    return _ESCAPES.get(escape[1], escape[1:])


def read_expression(source: str) -> Value:
    root = syntax.parse(f"({source}\n)".encode())
    found = [node for statement in parts(root) for node in parts(statement)]
    if root.has_error or len(found) != 1:
        raise ValueError(source)
    return value_of(found[0])


def value_of(node: Node, depth: int = 0) -> Value:
    """A literal, or a call of literals. Raises ValueError for any other node."""
    source, inner = text(node), parts(node)
    if depth > _MAX_DEPTH:
        raise ValueError(source)
    if source in _WORDS:
        return _WORDS[source]
    match node.type:
        case "number" | "unary_expression":
            return _number(source)
        case "string" | "template_string" if all(n.type != "template_substitution" for n in inner):
            return string_value(inner)
        case "regex":
            return Source(source)
        case "parenthesized_expression" | "await_expression" if len(inner) == 1:
            return value_of(inner[0], depth + 1)
        case "array":
            return Group("list", tuple(value_of(item, depth + 1) for item in inner))
        case "object" if all(pair.type == "pair" for pair in inner):
            return Group("dict", tuple(_pair(pair, depth + 1) for pair in inner))
        case "call_expression" | "new_expression":
            return _call(node, depth + 1)
    raise ValueError(source)


def _number(source: str) -> int | float:
    digits = source.replace("_", "").replace(" ", "")
    try:
        return int(digits, 0)
    except ValueError:
        return float(digits)


def _pair(pair: Node, depth: int) -> Value:
    key, value = parts(pair)
    name = text(key) if key.type in ("property_identifier", "number") else value_of(key, depth)
    return Group("pair", (as_key(str(name)), value_of(value, depth)))


def as_key(name: str) -> Source:
    """A key is a part of an object's type, and as source it is never varied."""
    return Source(name if re.fullmatch(r"[A-Za-z_$][\w$]*", name, re.ASCII) else json.dumps(name))


def _call(node: Node, depth: int) -> Value:
    callee, given = field(node, "function") or field(node, "constructor"), field(node, "arguments")
    if not callee or (given and given.type != "arguments"):
        raise ValueError(text(node))
    target: Value
    if re.fullmatch(r"[A-Za-z_$][\w$.]*", text(callee)):
        target = Name("", text(callee))
    elif callee.type == "member_expression":
        target = Attribute(value_of(parts(callee)[0], depth), text(field(callee, "property")))
    else:
        raise ValueError(text(node))
    target = Attribute(target, NEW) if node.type == "new_expression" else target
    return Call(target, tuple(value_of(item, depth) for item in parts(given)))


def constants(content: bytes, function: Function) -> list[tuple[int, Scalar]]:
    scope = syntax.scope_of(content, function)
    own = syntax.statements(scope) if scope else []
    found: list[tuple[int, Scalar]] = []
    for statement in (
        syntax.changed_statements(content, function) if function.is_module_level else own
    ):
        for node in syntax.own_parts(statement) if statement.type != "throw_statement" else ():
            is_bare_text = node.type == "regex_pattern" or (
                node.type == "property_identifier" and node.parent and node.parent.type == "pair"
            )
            if is_bare_text or (
                node.is_named and node.type in ("number", "string", "template_string")
            ):
                signed = (
                    node.parent if node.parent and text(node.parent) == f"-{text(node)}" else node
                )
                with suppress(ValueError):
                    value = text(node) if is_bare_text else value_of(signed)
                    assert isinstance(value, int | float | str)
                    found.append((syntax.line_of(statement), value))
    return found
