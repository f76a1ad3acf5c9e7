"""Draws arguments from their annotations with Hypothesis."""

import string
from collections.abc import Sequence
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from verifiers.values import Call, Group, Name, Value, decode

_Strategy = st.SearchStrategy[Value]
_MOST_ITEMS = 5
# With no alphabet, Hypothesis first builds and stores a table of all Unicode.
_LETTERS = string.printable + "\x00\xa0\xdf\xe9\u0130\u0301\u0661\u200d\u4e2d\U0001f600"
# Hypothesis would read and store the constants of every local module, which here are our own.
providers._get_local_constants = Constants
_SCALARS: dict[str, _Strategy] = {
    "bool": st.booleans(),
    "int": st.integers(),
    # Beyond this, floats lose whole units, and a crash there is no reason to stop a patch.
    "float": st.floats(-1e15, 1e15, allow_subnormal=False),
    "str": st.text(_LETTERS, max_size=20),
    "bytes": st.binary(max_size=20),
    "date": st.dates().map(lambda day: Call(Name("datetime", "date"), day.timetuple()[:3])),
    "datetime": st.datetimes().map(
        lambda moment: Call(Name("datetime", "datetime"), moment.timetuple()[:6])
    ),
    "timedelta": st.integers(-(10**9), 10**9).map(
        lambda seconds: Call(Name("datetime", "timedelta"), (0, seconds))
    ),
    "Decimal": st.decimals(allow_nan=False, allow_infinity=False, places=3).map(
        lambda number: Call(Name("decimal", "Decimal"), (str(number),))
    ),
}


def draw(annotations: Sequence[Any], start: int, count: int) -> list[list[Value]]:
    drawn: list[list[Value]] = []
    for annotation in annotations:
        strategy = _strategy(annotation)
        drawn.append([] if strategy.is_empty else _sample(strategy, start + len(drawn), count))
    return drawn


def _sample(strategy: _Strategy, start: int, count: int) -> list[Value]:
    values: list[Value] = []

    @seed(start)
    @settings(
        max_examples=count,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(strategy)
    def collect(value: Value) -> None:
        values.append(value)

    collect()
    return values


def _strategy(annotation: Any) -> _Strategy:
    match annotation:
        case ["class", "builtins" | "datetime" | "decimal", name]:
            return _SCALARS.get(name, st.nothing())
        case ["literal" | "enum", [_, *_] as values]:
            return st.sampled_from([decode(value) for value in values])
        case ["union", options]:
            return st.one_of([_strategy(option) for option in options])
        case ["record", fields]:
            return st.tuples(*map(_strategy, fields)).map(lambda items: Group("tuple", items))
        case ["dict" | "mapping", [key, item]]:
            return _group("dict", st.tuples(_strategy(key), _strategy(item)).map(_pair))
        case ["list" | "sequence" | "set" | "frozenset" | "tuple" as kind, [item, *_]]:
            return _group("list" if kind == "sequence" else kind, _strategy(item))
    return st.nothing()


def _pair(items: tuple[Value, Value]) -> Value:
    return Group("pair", items)


def _group(kind: str, item: _Strategy) -> _Strategy:
    if item.is_empty:
        return st.just(Group(kind, ()))
    return st.lists(item, max_size=_MOST_ITEMS).map(lambda items: Group(kind, tuple(items)))
