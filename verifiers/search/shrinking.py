"""Makes a scenario as small as it can be while it still shows the same thing."""

from collections.abc import Callable, Iterator
from itertools import islice

from verifiers.search.bench import Bench
from verifiers.search.pairs import Pair
from verifiers.search.seeds import sliced
from verifiers.search.variation import without
from verifiers.values import Group, Scenario, Value, replaced, to_text, walk, with_steps

_ROUNDS, _PER_ROUND = 14, 60


def proven(bench: Bench, pair: Pair, shows: Callable[[Pair], object]) -> Pair | None:
    """The pair, shrunk, if each side does the same twice in a process of its own."""
    whole = bench.confirmed(pair.scenario[: pair.focus + 1])
    if not whole or not shows(whole):
        return None
    shrunk = _shrunk(bench, whole, shows)
    small = None if shrunk is whole.scenario else bench.confirmed(shrunk)
    return small if small and shows(small) else whole


def _shrunk(bench: Bench, pair: Pair, shows: Callable[[Pair], object]) -> Scenario:
    best = pair.scenario
    for _ in range(0 if pair.new.kind in ("hung", "crashed") else _ROUNDS):
        size = len(to_text(best))
        smaller = (each for each in _simpler(bench, best) if each and len(to_text(each)) < size)
        kept = [each for each in bench.compare(list(islice(smaller, _PER_ROUND))) if shows(each)]
        if not kept:
            break
        best = min((p.scenario[: p.focus + 1] for p in kept), key=lambda each: len(to_text(each)))
    return best


def _simpler(bench: Bench, scenario: Scenario) -> Iterator[Scenario | None]:
    last = len(scenario) - 1
    yield sliced(scenario, last)
    for width in dict.fromkeys((last // 2, last // 4, 1)):
        for start in range(0, last, width) if width else ():
            kept = [n for n in range(last) if not start <= n < start + width]
            yield with_steps(scenario, [*kept, last])
    for argument in bench.slots.arguments(scenario):
        if not argument.parameter.required or argument.parameter.kind == "rest":
            yield without(scenario, argument)
    for position, part in walk(scenario):
        yield from (replaced(scenario, position, small) for small in _smaller(part))


def _smaller(value: Value) -> Iterator[Value]:
    match value:
        case bool():
            return
        case int():
            yield from (1, int(value / 10) if abs(value) < 1e300 else value >> 512)
        case float():
            yield from (1.0, round(value, 1))
        case str() | bytes():
            for width in dict.fromkeys((len(value) // 2, len(value) // 5, 1)):
                cuts = range(0, len(value), width)[:12] if width and len(value) > 1 else ()
                yield from (value[:cut] + value[cut + width :] for cut in cuts)  # type: ignore[operator]
        case Group(kind=kind, items=items) if kind not in ("pair", "tuple"):
            yield Group(kind, items[: len(items) // 2])
            yield from (Group(kind, items[:n] + items[n + 1 :]) for n in range(len(items))[:8])
