"""Finds, for a running frame, the public name under which a user would call it."""

import inspect
from types import CodeType, FrameType
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple

from . import link
from .encoding import Encoder, NotData, product_modules


class Callee(NamedTuple):
    """`function` is as the name gives it, and `innermost` the layer of it that is running."""

    wire: Any
    function: Any
    innermost: Any
    bound: bool = False
    built: Any = None
    is_property: bool = False


def _is_public(name: str) -> bool:
    """A hash is often an address, which differs from tree to tree."""
    return not name.startswith("_") or (name.endswith("__") and name != "__hash__")


def _layers(thing: Any) -> Iterator[Any]:
    """The plain functions within a decorated function, method or property."""
    for _ in range(10):
        if inspect.isfunction(thing):
            yield thing
        for name in ("__func__", "fget", "__wrapped__"):
            if inspect.getattr_static(thing, name, None) is not None:
                thing = getattr(thing, name)
                break
        else:
            return


def _runs(function: Any, frame: FrameType) -> bool:
    """All wrappers of one decorator share their code, and differ in their closure."""
    if function.__code__ is not frame.f_code:
        return False
    cells = zip(frame.f_code.co_freevars, function.__closure__ or ())
    return all(cell.cell_contents is frame.f_locals.get(name) for name, cell in cells)


class Callees:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.functions: Dict[CodeType, List[Callee]] = {}
        self.methods: Dict[type, Dict[CodeType, List[Tuple[str, Any, Any]]]] = {}
        self.modules: Dict[Optional[str], Any] = {}
        for module_name, module in product_modules():
            self.modules[link.relative(module.__file__)] = module
            for name, value in list(vars(module).items()):
                if not name.startswith("_") and callable(value):
                    self.add(["name", module_name, name], value)

    def add(self, wire: List[Any], value: Any) -> None:
        if isinstance(value, type):
            for name, member in vars(value).items():
                if isinstance(member, staticmethod) and not name.startswith("_"):
                    self.add(["name", wire[1], f"{wire[2]}.{name}"], member.__func__)
            return
        for layer in _layers(value):
            self.functions.setdefault(layer.__code__, []).append(Callee(wire, value, layer))

    def of(self, frame: FrameType) -> Callee:
        for value, wire in self.encoder.known.values():
            if inspect.isfunction(value) and _runs(value, frame):
                return Callee(wire, value, value)
        for callee in self.functions.get(frame.f_code, ()):
            if _runs(callee.innermost, frame):
                return callee
        first = frame.f_locals[frame.f_code.co_varnames[0]]
        owner = first if frame.f_code.co_argcount else first[0]
        kind = owner if isinstance(owner, type) else type(owner)
        for name, member, layer in self.methods_of(kind).get(frame.f_code, ()):
            if _runs(layer, frame):
                return self.method(owner, name, member, layer)
        raise NotData

    def methods_of(self, kind: type) -> Dict[CodeType, List[Tuple[str, Any, Any]]]:
        if kind not in self.methods:
            found = self.methods[kind] = {}
            for base in kind.__mro__[:-1]:
                for name, member in vars(base).items():
                    for layer in _layers(member) if _is_public(name) else ():
                        found.setdefault(layer.__code__, []).append((name, member, layer))
        return self.methods[kind]

    def method(self, owner: Any, name: str, member: Any, layer: Any) -> Callee:
        function = next(_layers(member))
        if name not in ("__init__", "__new__"):
            wire = ["attribute", self.encoder.encode(owner), name]
            return Callee(wire, function, layer, True, is_property=isinstance(member, property))
        # A subclass that lives inside a test has no name, but its nearest ancestor may do as well.
        for kind in (owner if name == "__new__" else type(owner)).__mro__:
            named = self.encoder.name(kind)
            if named and inspect.getattr_static(kind, name) is member:
                return Callee(named, function, layer, True, owner if name == "__init__" else None)
        raise NotData

    def entry(self, path: str, name: str) -> Optional[Callee]:
        """A changed function that can be called with no instance, if it is public."""
        owner, *rest = name.split(".")
        found = getattr(self.modules.get(path), owner, None)
        wire = self.encoder.name(found) if callable(found) and _is_public(owner) else None
        if not wire or any(part.startswith("_") for part in wire[1].split(".")):
            return None
        if not rest:
            return Callee(wire, found, found)
        member = inspect.getattr_static(found, rest[0], None)
        if rest == ["__init__"]:
            return Callee(wire, member, member, True)
        if isinstance(member, (staticmethod, classmethod)) and not rest[0].startswith("_"):
            function = getattr(found, rest[0])
            return Callee(["name", wire[1], f"{wire[2]}.{rest[0]}"], function, function)
        return None
