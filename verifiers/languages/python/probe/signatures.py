"""Signatures and annotations in their wire form."""

import collections.abc
import enum
import inspect
import sys
import typing
from typing import Any, Dict, List

from .encoding import Encoder, NotData
from .link import Message

_KINDS = ("positional", "either", "rest", "keyword", "options")
_CONTAINERS: Dict[Any, str] = {
    list: "list",
    set: "set",
    frozenset: "frozenset",
    dict: "dict",
    tuple: "tuple",
    collections.abc.Sequence: "sequence",
    collections.abc.Iterable: "sequence",
    collections.abc.Collection: "sequence",
    collections.abc.Mapping: "mapping",
}


def describe(function: Any, bound: bool, encoder: Encoder) -> Message:
    """With `bound`, the first parameter is the object that the function is called on."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return {}
    module = sys.modules.get(getattr(function, "__module__", ""))
    names = getattr(module, "__dict__", {})
    parameters = []
    for parameter in list(signature.parameters.values())[int(bound) :]:
        described = {
            "name": parameter.name,
            "kind": _KINDS[parameter.kind],
            "required": parameter.default is parameter.empty,
            "annotation": _annotation(parameter.annotation, names, encoder),
        }
        try:
            if not described["required"]:
                described["default"] = encoder.encode(parameter.default)
        except NotData:
            pass
        parameters.append(described)
    if parameters and parameters[-1]["kind"] == "options":
        known = {each["name"] for each in parameters}
        parameters[-1:-1] = [
            dict(each, kind="keyword")
            for each in _inherited(function, names, encoder)
            if not each["required"] and each["name"] not in known
        ]
    return {
        "parameters": parameters,
        "returns": _annotation(signature.return_annotation, names, encoder),
        "siblings": [] if bound else _siblings(function, names, encoder),
    }


def _inherited(function: Any, names: Dict[str, Any], encoder: Encoder) -> List[Message]:
    """The parameters of the method that this one overrides, and so probably passes `**` to."""
    owner, _, name = getattr(function, "__qualname__", "").partition(".")
    for base in getattr(names.get(owner), "__mro__", ())[1:]:
        if inspect.isfunction(vars(base).get(name)):
            return list(describe(vars(base)[name], True, encoder).get("parameters", ()))
    return []


def _siblings(function: Any, names: Dict[str, Any], encoder: Encoder) -> List[Any]:
    others = [
        encoder.name(other)
        for name, other in names.items()
        if inspect.isfunction(other)
        and other is not function
        and other.__module__ == function.__module__
        and not name.startswith("_")
    ]
    return list(filter(None, others))[:100]


def _annotation(hint: Any, names: Dict[str, Any], encoder: Encoder, depth: int = 0) -> Any:
    """None stands for any type, which is also all that we know of one we cannot read."""
    hint = getattr(hint, "__forward_arg__", hint)
    try:
        if depth > 4 or hint is inspect.Parameter.empty or hint is typing.Any:
            return None
        if isinstance(hint, str):
            return _annotation(eval(hint, dict(vars(typing), **names)), names, encoder, depth + 1)
        if hint is None or hint is type(None):
            return ["literal", [None]]
        origin, arguments = getattr(hint, "__origin__", None), getattr(hint, "__args__", ())
        if origin is getattr(typing, "Literal", ...):
            return ["literal", [encoder.encode(value) for value in arguments]]
        inner = [_annotation(item, names, encoder, depth + 1) for item in arguments or ()]
        if origin is typing.Union or type(hint).__name__ == "UnionType":
            return ["union", inner]
        if (origin or hint) in _CONTAINERS:
            fixed = origin is tuple and arguments and arguments[-1] is not ...
            return ["record" if fixed else _CONTAINERS[origin or hint], inner]
        return _class(hint, encoder)
    except Exception:
        return None


def _class(hint: Any, encoder: Encoder) -> Any:
    if type(hint) is not type and not isinstance(hint, enum.EnumMeta):
        # Protocols, abstract classes and the like accept more than their subclasses.
        return None
    if issubclass(hint, enum.Enum):
        return ["enum", [encoder.encode(member) for member in hint]]
    return None if hint is object else ["class", hint.__module__, hint.__qualname__]
