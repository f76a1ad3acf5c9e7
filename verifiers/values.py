"""Scenarios: sequences of calls into a project, as data that no process has to unpickle.

A scenario is a tuple of expressions, evaluated in order. Each language writes them as source.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeGuard, Union, cast


@dataclass(frozen=True, slots=True)
class Name:
    """Something importable. `name` may be dotted."""

    module: str
    name: str


@dataclass(frozen=True, slots=True)
class Result:
    """What an earlier step returned."""

    step: int


@dataclass(frozen=True, slots=True)
class Source:
    """An expression that stands alone and is never varied, such as a small lambda."""

    text: str


class _Compound:
    """A search asks these of the same steps over and over."""

    @cached_property
    def results_used(self) -> frozenset[int]:
        return _NO_RESULTS.union(*map(results_used, children(cast("Value", self))))

    @cached_property
    def text(self) -> str:
        return json.dumps(encode(cast("Value", self)))


@dataclass(frozen=True)
class Attribute(_Compound):
    owner: "Value"
    name: str


@dataclass(frozen=True)
class Group(_Compound):
    """A `list`, `tuple`, `set` or `frozenset`, or a `dict` whose items are `pair`s."""

    kind: str
    items: tuple["Value", ...]


@dataclass(frozen=True)
class Call(_Compound):
    callee: "Value"
    arguments: tuple["Value", ...] = ()
    keywords: tuple[tuple[str, "Value"], ...] = ()


Scalar = None | bool | int | float | str | bytes
Value = Union[Scalar, Name, Result, Source, Attribute, Group, Call]  # noqa: UP007
Scenario = tuple[Value, ...]
# The way down to a part of a scenario: a step, then an index into `children` at each level.
Position = tuple[int, ...]

_NO_RESULTS: frozenset[int] = frozenset()


def is_scalar(value: object) -> TypeGuard[Scalar]:
    return value is None or isinstance(value, bool | int | float | str | bytes)


def children(value: Value) -> tuple[Value, ...]:
    if isinstance(value, Call):
        return (value.callee, *value.arguments, *(item for _, item in value.keywords))
    if isinstance(value, Group):
        return value.items
    return (value.owner,) if isinstance(value, Attribute) else ()


def with_children(value: Value, new: tuple[Value, ...]) -> Value:
    if isinstance(value, Call):
        split = 1 + len(value.arguments)
        names = (name for name, _ in value.keywords)
        return Call(new[0], new[1:split], tuple(zip(names, new[split:], strict=True)))
    if isinstance(value, Group):
        return Group(value.kind, new)
    return replace(value, owner=new[0]) if isinstance(value, Attribute) else value


def walk(values: tuple[Value, ...], above: Position = ()) -> Iterator[tuple[Position, Value]]:
    for index, value in enumerate(values):
        yield (*above, index), value
        if isinstance(value, _Compound):
            yield from walk(children(value), (*above, index))


def part_at(scenario: Scenario, position: Position) -> Value:
    value = scenario[position[0]]
    for index in position[1:]:
        value = children(value)[index]
    return value


def replaced(values: tuple[Value, ...], position: Position, new: Value) -> tuple[Value, ...]:
    index, below = position[0], position[1:]
    if below:
        new = with_children(values[index], replaced(children(values[index]), below, new))
    return (*values[:index], new, *values[index + 1 :])


def mapped(value: Value, change: Callable[[Value], Value]) -> Value:
    return change(with_children(value, tuple(mapped(child, change) for child in children(value))))


def results_used(value: Value) -> frozenset[int]:
    if isinstance(value, _Compound):
        return value.results_used
    return frozenset((value.step,)) if isinstance(value, Result) else _NO_RESULTS


def shifted(scenario: Scenario, offset: int) -> Scenario:
    """The scenario as it reads after `offset` other steps."""

    def shift(value: Value) -> Value:
        return Result(value.step + offset) if isinstance(value, Result) else value

    return tuple(mapped(step, shift) for step in scenario)


def with_steps(scenario: Scenario, order: list[int]) -> Scenario | None:
    """The steps at `order`, or None if one would lose a result that it needs."""
    moved: dict[int, int] = {}
    steps = []

    def renumber(value: Value) -> Value:
        return Result(moved[value.step]) if isinstance(value, Result) else value

    for old in order:
        if not results_used(scenario[old]) <= moved.keys():
            return None
        is_in_place = all(moved[used] == used for used in results_used(scenario[old]))
        steps.append(scenario[old] if is_in_place else mapped(scenario[old], renumber))
        moved.setdefault(old, len(steps) - 1)
    return tuple(steps)


def decode(data: Any) -> Value:
    """A value from its wire form: a JSON scalar, or a list that starts with a tag."""
    match data:
        case None | bool() | int() | float() | str():
            return data
        case ["int", str(digits)]:
            return int(digits, 16)
        case ["float", str(text)]:
            return float(text)
        case ["bytes", str(digits)]:
            return bytes.fromhex(digits)
        case ["name", str(module), str(name)]:
            return Name(module, name)
        case ["result", int(step)]:
            return Result(step)
        case ["source", str(text)]:
            return Source(text)
        case ["attribute", owner, str(name)]:
            return Attribute(decode(owner), name)
        case ["call", callee, list(arguments), list(keywords)]:
            named = tuple((str(name), decode(item)) for name, item in keywords)
            return Call(decode(callee), tuple(map(decode, arguments)), named)
        case ["list" | "tuple" | "set" | "frozenset" | "dict" | "pair" as kind, list(items)]:
            return Group(kind, tuple(map(decode, items)))
    raise ValueError(f"not a value: {data!r:.80}")


def encode(value: Value) -> Any:
    match value:
        case Name():
            return ["name", value.module, value.name]
        case Result():
            return ["result", value.step]
        case Source():
            return ["source", value.text]
        case Attribute():
            return ["attribute", encode(value.owner), value.name]
        case Call():
            named = [[name, encode(item)] for name, item in value.keywords]
            return ["call", encode(value.callee), list(map(encode, value.arguments)), named]
        case Group():
            return [value.kind, list(map(encode, value.items))]
        case bytes():
            return ["bytes", value.hex()]
        case float():
            return ["float", repr(value)]
    return ["int", hex(value)] if isinstance(value, int) and abs(value) >= 2**53 else value


def to_text(scenario: Scenario) -> str:
    """Unlike `==`, this tells 1 from 1.0 and True."""
    texts = (s.text if isinstance(s, _Compound) else json.dumps(encode(s)) for s in scenario)
    return f"[{', '.join(texts)}]"


def from_text(text: str) -> Scenario:
    return tuple(map(decode, json.loads(text)))
