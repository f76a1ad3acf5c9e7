"""A function's parameters and TypeScript types, in the wire form of search/annotations.py."""

from contextlib import suppress
from typing import Any

from tree_sitter import Node

from verifiers.languages.javascript import syntax
from verifiers.languages.javascript.literals import UNDEFINED, as_key, value_of
from verifiers.languages.javascript.modules import Declaration, Modules
from verifiers.languages.javascript.syntax import field, parts, text
from verifiers.languages.session import Parameter, Signature
from verifiers.values import Name, encode

_MAX_DEPTH = 6
_NOTHING = ["literal", [encode(UNDEFINED)]]
_NAMED: dict[str, Any] = {
    "string": ["class", "builtins", "str"],
    "number": ["class", "builtins", "float"],
    "boolean": ["class", "builtins", "bool"],
    "Date": ["class", "", "Date"],
    "undefined": _NOTHING,
}
_CONTAINERS = {
    **dict.fromkeys(("Array", "ReadonlyArray"), "list"),
    **dict.fromkeys(("Set", "ReadonlySet"), "set"),
    "Record": "dict",
}
_SEEN_THROUGH = ("type_annotation", "parenthesized_type", "readonly_type")


def signature(modules: Modules, declared: Declaration) -> Signature | None:
    """That of a function, or of a class's constructor."""
    path, node = modules.member(declared, "constructor") or declared
    if node.type not in syntax.FUNCTIONS:
        return None
    listed = parts(field(node, "parameters")) or list(filter(None, [field(node, "parameter")]))
    described = [_parameter(modules, path, one) for one in listed]
    others = (name for name in modules.export_names(path) if name[0] != "_")
    return Signature(
        parameters=tuple(one for one in described if one.name != "this"),
        returns=_annotation(modules, path, field(node, "return_type")),
        siblings=tuple(
            encode(Name(f"./{path}", name))
            for name in others
            if (found := modules.exported(path, name))
            and found.node.type in syntax.FUNCTIONS
            and found.node != node
        )[:100],
    )


def _parameter(modules: Modules, path: str, node: Node) -> Parameter:
    pattern, given = field(node, "pattern") or node, field(node, "value")
    annotation = _annotation(modules, path, field(node, "type"))
    default = encode(UNDEFINED)
    with suppress(ValueError):
        default = encode(value_of(given)) if given else default
    if not field(node, "type"):
        annotation = _NAMED.get(
            {"true": "boolean", "false": "boolean"}.get(text(given), given.type if given else "")
        )
    is_rest = pattern.type == "rest_pattern"
    required = node.type != "optional_parameter" and not given and not is_rest
    return Parameter(
        name=text(pattern).removeprefix("..."),
        kind="rest" if is_rest else "positional",
        required=required,
        default=None if required else default,
        annotation=(annotation[1][0] if annotation and annotation[0] == "list" else None)
        if is_rest
        else annotation,
    )


def _annotation(modules: Modules, path: str, node: Node | None, depth: int = 0) -> Any:
    """None stands for any type, which is also all that we know of one we cannot read."""
    if node is None or depth > _MAX_DEPTH:
        return None

    def inner(nodes: list[Node], deeper: int = 0) -> list[Any]:
        return [_annotation(modules, path, one, depth + deeper) for one in nodes]

    match node.type:
        case kind if kind in _SEEN_THROUGH:
            return inner(parts(node))[0]
        case "predefined_type" | "literal_type" | "type_identifier" if text(node) in _NAMED:
            return _NAMED[text(node)]
        case "literal_type":
            with suppress(ValueError):
                return ["literal", [encode(value_of(parts(node)[0]))]]
        case "union_type":
            return ["union", inner(_options(node))]
        case "array_type" | "tuple_type":
            return ["list" if node.type == "array_type" else "record", inner(parts(node), 1)]
        case "generic_type":
            return _generic(
                text(field(node, "name")), inner(parts(field(node, "type_arguments")), 1)
            )
        case "object_type" | "interface_body" if all(
            n.type == "property_signature" for n in parts(node)
        ):
            return ["object", [_property(modules, path, one, depth + 1) for one in parts(node)]]
        case "type_identifier":
            return _declared(modules, modules.local(path, text(node)), depth + 1)
    return None


def _options(union: Node) -> list[Node]:
    nested = syntax.walk(union, lambda node: node.type == "union_type")
    return [node for node in nested if node.is_named and node.type not in ("union_type", "comment")]


def _generic(name: str, arguments: list[Any]) -> Any:
    if name in _CONTAINERS:
        return [_CONTAINERS[name], arguments]
    if name == "Partial" and arguments[0] and arguments[0][0] == "object":
        return ["object", [[key, kind, False] for key, kind, _ in arguments[0][1]]]
    # A script waits for a promise.
    return arguments[0] if name in ("Promise", "Readonly") else None


def _property(modules: Modules, path: str, node: Node, depth: int) -> list[Any]:
    required = all(child.type != "?" for child in node.children)
    kind = _annotation(modules, path, field(node, "type"), depth)
    return [encode(as_key(text(field(node, "name")).strip("'\""))), kind, required]


def _declared(modules: Modules, found: Declaration | None, depth: int) -> Any:
    if not found or any(part.type == "extends_type_clause" for part in parts(found.node)):
        return None
    body = {"type_alias_declaration": "value", "interface_declaration": "body"}.get(found.node.type)
    return _annotation(modules, found.path, field(found.node, body), depth) if body else None
