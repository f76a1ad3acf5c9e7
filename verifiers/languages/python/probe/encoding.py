"""Live objects in the wire form of `verifiers/values.py`."""

import ast
import builtins
import datetime
import enum
import inspect
import linecache
import sys
from typing import Any, Dict, Iterator, List, Optional, Tuple

from . import link
from .link import settings

_MAX_PARTS, _MAX_TEXT = 400, 20000
_GROUPS = (list, tuple, set, frozenset)
_TIME_FIELDS: Dict[type, Tuple[str, ...]] = {
    datetime.datetime: ("year", "month", "day", "hour", "minute", "second", "microsecond"),
    datetime.date: ("year", "month", "day"),
    datetime.time: ("hour", "minute", "second", "microsecond"),
}


class NotData(Exception):
    """The object cannot be built again from a description."""


def product_modules() -> Iterator[Tuple[str, Any]]:
    """The project's loaded modules, those with the most public name first."""
    product = set(settings["product"])
    for name in sorted(sys.modules, key=lambda name: ("._" in name, name.count("."), name)):
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if isinstance(file, str) and link.relative(file) in product:
            yield name, sys.modules[name]


class Encoder:
    """`known` has the wire forms of objects that earlier steps returned, by identity."""

    def __init__(self) -> None:
        self.known: Dict[int, Tuple[Any, Any]] = {}
        self.exported: Dict[int, List[Any]] = {}
        self.parts = 0
        for module_name, module in product_modules():
            for name, value in list(vars(module).items()):
                if not name.startswith("_"):
                    self.exported.setdefault(id(value), ["name", module_name, name])

    def remember(self, value: Any, wire: Any) -> None:
        if type(value) in (list, tuple):
            for index, item in enumerate(value[:3]):
                self.remember(item, ["call", ["attribute", wire, "__getitem__"], [index], []])
        elif type(value).__module__ != "builtins" or inspect.isfunction(value):
            self.known.setdefault(id(value), (value, wire))

    def encode(self, value: Any) -> Any:
        self.parts = 0
        try:
            return self.part(value)
        except Exception as error:
            raise NotData from error

    def part(self, value: Any) -> Any:
        self.parts += 1
        kind = type(value)
        if self.parts > _MAX_PARTS or (kind in (str, bytes) and len(value) > _MAX_TEXT):
            raise NotData
        if value is None or kind is bool:
            return value
        if kind is str:
            return value.encode().decode()
        if kind is int:
            return value if abs(value) < 2**53 else ["int", hex(value)]
        if kind in (float, bytes):
            return [kind.__name__, repr(value) if kind is float else value.hex()]
        if kind in _GROUPS:
            return [kind.__name__, [self.part(item) for item in value]]
        if kind is dict:
            return ["dict", [["pair", [self.part(k), self.part(v)]] for k, v in value.items()]]
        if id(value) in self.known:
            return self.known[id(value)][1]
        return self.name(value) or self.construction(value)

    def name(self, value: Any) -> Optional[List[Any]]:
        if isinstance(value, enum.Enum):
            owner = self.name(type(value))
            return owner and ["name", owner[1], f"{owner[2]}.{value.name}"]
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
        if not isinstance(module, str) or not isinstance(name, str):
            return self.exported.get(id(value))
        found: Any = sys.modules.get(module)
        foreign = not link.relative(getattr(found, "__file__", None) or "<>")
        for step in name.split("."):
            found = getattr(found, step, None)
        own = ["name", module, name] if found is value and module != "__main__" else None
        return own if own and foreign else self.exported.get(id(value), own)

    def call(self, callee: Any, *arguments: Any, **keywords: Any) -> List[Any]:
        named = [[name, self.part(item)] for name, item in keywords.items()]
        return ["call", self.part(callee), [self.part(item) for item in arguments], named]

    def construction(self, value: Any) -> List[Any]:
        kind = type(value)
        if kind in _TIME_FIELDS:
            zone = {"tzinfo": value.tzinfo} if getattr(value, "tzinfo", None) else {}
            return self.call(kind, *(getattr(value, name) for name in _TIME_FIELDS[kind]), **zone)
        if inspect.isfunction(value):
            return ["source", _lambda_source(value)]
        if inspect.isclass(value) or inspect.ismethod(value):
            raise NotData
        if kind.__name__ in ("UUID", "PosixPath", "PurePosixPath", "Decimal", "Fraction"):
            return self.call(kind, str(value))
        if isinstance(value, dict):
            return self.call(kind, dict(value))
        if not hasattr(value, "__dict__") and not hasattr(kind, "__slots__"):
            callee, arguments, *state = value.__reduce__()
            if not any(state):
                return self.call(callee, *arguments)
        # Data classes and their like keep each argument under its own name.
        names = list(inspect.signature(kind).parameters)
        return self.call(kind, **{name: getattr(value, name) for name in names})


def _lambda_source(function: Any) -> str:
    code = function.__code__
    self_contained = not code.co_freevars and all(
        hasattr(builtins, name) or name not in function.__globals__ for name in code.co_names
    )
    if code.co_name != "<lambda>" or not self_contained:
        raise NotData
    line = linecache.getline(code.co_filename, code.co_firstlineno)
    _, text = line.split("lambda")
    for end in range(len(text), 0, -1):
        try:
            if isinstance(ast.parse("lambda" + text[:end], mode="eval").body, ast.Lambda):
                return "lambda" + text[:end].partition(" #")[0].rstrip()
        except SyntaxError:
            continue
    raise NotData
