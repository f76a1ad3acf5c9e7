"""Types in their wire form, where None stands for any type.

["class", module, name]      ["literal", [values]]      ["enum", [values]]
["union", [types]]           ["record", [types]]        ["dict" | "mapping", [key, item]]
["list" | "set" | "frozenset" | "tuple" | "sequence", [item]]
["object", [[key, type, required], ...]]
"""

from collections.abc import Sequence
from typing import Any

from verifiers.languages.session import Observation
from verifiers.values import Call, Group, Name, Value, decode, is_scalar

_PLAIN: dict[str, tuple[Value, ...]] = {
    "bool": (True, False),
    "int": (0, 1, 2, 3, -1, 10),
    "float": (0.0, 0.5, 1.0, 2.5, -1.0),
    "str": ("", "a", "a b", "1"),
    "bytes": (b"", b"a"),
}
# A wider number accepts a narrower one.
_STANDS_FOR = {"float": ("int",), "complex": ("int", "float"), "bytes": ("bytearray", "memoryview")}
_GROUPS = ("list", "set", "frozenset", "tuple", "dict")


def plain_values(annotation: Any) -> list[Value]:
    """A few unsurprising values of a type."""
    match annotation:
        case ["class", "builtins", name]:
            return list(_PLAIN.get(name, ()))
        case ["literal" | "enum", values]:
            return [decode(value) for value in values]
        case ["union", options]:
            return [value for option in options for value in plain_values(option)]
        case ["object", fields]:
            return _plain_objects(fields)
        case ["dict" | "mapping", _]:
            return [Group("dict", ())]
        case ["list" | "sequence" | "set" | "frozenset" | "tuple" as kind, inner]:
            items = tuple(plain_values(inner[0])[1:3]) if inner else ()
            kind = "list" if kind == "sequence" else kind
            return [Group(kind, ()), Group(kind, items)]
    return []


def _plain_objects(fields: Any) -> list[Value]:
    """One with only the required fields, and those that have one more."""
    pairs = [
        ([Group("pair", (decode(key), value)) for value in plain_values(kind)], required)
        for key, kind, required in fields
    ]
    if not all(options for options, required in pairs if required):
        return []
    least = tuple(options[len(options) // 2] for options, required in pairs if required)
    more = [(*least, pair) for options, required in pairs if not required for pair in options[:3]]
    return [Group("dict", items) for items in (least, *more)]


def names_type(annotation: Any, name: str) -> bool:
    match annotation:
        case ["class", "builtins", found]:
            return bool(found == name)
        case ["union", options]:
            return any(names_type(option, name) for option in options)
    return False


def fields_of(annotation: Any) -> list[Any]:
    return list(annotation[1]) if annotation and annotation[0] == "object" else []


def is_choice(annotation: Any) -> bool:
    """Whether only the values that it lists will do."""
    match annotation:
        case ["literal" | "enum", _]:
            return True
        case ["union", options]:
            return all(map(is_choice, options))
    return False


def inferred(values: Sequence[Value]) -> Any:
    """The type that these examples have in common."""
    options: list[Any] = []
    for value in values[:20]:
        option: Any = None
        if value is not None and is_scalar(value):
            option = ["class", "builtins", type(value).__name__]
        elif isinstance(value, Group) and value.kind in ("list", "set") and value.items:
            option = [value.kind, [inferred(value.items)]]
        elif isinstance(value, Call) and isinstance(value.callee, Name):
            option = ["class", value.callee.module, value.callee.name]
        options += [option] if option and option not in options else []
    return ["union", options]


def is_broken_by(annotation: Any, result: Observation) -> bool:
    """Whether a result is surely not of the type. Only its outermost type is looked at."""
    names = {name.rpartition(".")[2] for name in result.family}
    match annotation:
        case ["class", _, name]:
            name = name.rpartition(".")[2]
            return names.isdisjoint((name, *_STANDS_FOR.get(name, ()), "NotImplementedType"))
        case ["literal", values]:
            kinds = {getattr(v, "text", type(v).__name__) for v in map(decode, values)}
            return names.isdisjoint(kinds) and "Name" not in kinds
        case ["union", options]:
            return all(is_broken_by(option, result) for option in options)
        case [kind, _]:
            wanted = "tuple" if kind == "record" else kind
            return wanted not in names if wanted in _GROUPS else "NoneType" in names
    return False
