"""The laws that a function may keep, each as pairs of scenarios that should agree."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from verifiers.languages.session import Observation, Replay
from verifiers.search.annotations import names_type
from verifiers.search.bench import Bench
from verifiers.search.pairs import gist, step_of
from verifiers.search.slots import Argument, callee_of, short_name
from verifiers.values import (
    Attribute,
    Call,
    Group,
    Name,
    Result,
    Scenario,
    Value,
    decode,
    replaced,
    to_text,
)

AS_TEXT = "treats a number in a string like the number"
_AS_FLOAT = "treats a whole float like its integer"
AS_FLOAT_BY_CHANCE = "treats a whole float like the integer"
SETTLES = "leaves its own result as it is"
FORGETS = "answers a call whatever was called before"
_MOST_HISTORIES = 30
_OPPOSITES = (
    *(("encode", "decode"), ("dumps", "loads"), ("pack", "unpack"), ("quote", "unquote")),
    *(("escape", "unescape"), ("serialize", "deserialize"), ("compress", "decompress")),
    *(("to_", "from_"), ("format", "parse"), ("stringify", "parse")),
)
_Agree = Callable[[Observation, Observation], bool]


def same(first: Observation, second: Observation) -> bool:
    return gist(first) == gist(second)


def _same_number(first: Observation, second: Observation) -> bool:
    """A function that now hands its argument on may give 1.0 for 1."""
    if first.kind == second.kind == "returned" and first.type != "str":
        return len({re.sub(r"(?<=\d)\.0\b", "", end.text) for end in (first, second)}) == 1
    return same(first, second)


def _same_after(prefix: str) -> _Agree:
    def agree(first: Observation, second: Observation) -> bool:
        with_prefix = first.kind == second.kind == "returned" and (
            second.text.strip("'\"") == prefix + first.text.strip("'\"")
        )
        return with_prefix or same(first, second)

    return agree


@dataclass(frozen=True)
class Twins:
    """Two scenarios whose last steps should agree. `second` is the less usual one.

    They count for a law only if the base tells `first` from `control`, and so uses the argument.
    """

    law: str
    subject: object
    first: Scenario
    second: Scenario
    agree: _Agree = same
    control: Scenario = ()

    def hold(self, first: Replay, second: Replay) -> bool | None:
        ends = step_of(first, len(self.first) - 1), step_of(second, len(self.second) - 1)
        return None if any(end.kind in ("unusable", "hung") for end in ends) else self.agree(*ends)

    def are_broken(self, first: Replay, second: Replay) -> bool:
        lenient = replace(self, agree=_same_number)
        return self.hold(first, second) is False and not lenient.hold(first, second)


class Catalog:
    """`asked` has the text of each single call whose change a test stands behind."""

    def __init__(self, bench: Bench, asked: set[str]) -> None:
        self.bench, self._asked = bench, asked

    def of(self, calls: list[Scenario]) -> Iterator[Twins]:
        for call in calls:
            yield from self._twins(call)
            yield from self._repeats(call)
            yield from self._untouched(call)
        yield from self._histories(calls)

    def _untouched(self, scenario: Scenario) -> Iterator[Twins]:
        if self.bench.goal.says("in.place|mutat|modif"):
            return
        last = len(scenario) - 1
        for argument in self.bench.slots.of_call(scenario[-1], (0,)):
            if isinstance(argument.value, Group) and argument.value.kind in ("list", "dict", "set"):
                named = (*scenario[:-1], argument.value)
                (call,) = replaced(scenario[-1:], argument.position, Result(last))
                law = f"leaves its argument {argument.parameter.name} as it was"
                yield Twins(law, argument.slot, named, (*named, call, Result(last)))

    def _repeats(self, scenario: Scenario) -> Iterator[Twins]:
        """A function of its own result, at once or after its inverse."""
        call, last = scenario[-1], len(scenario) - 1
        if not isinstance(call, Call) or not call.arguments or not isinstance(call.callee, Name):
            return

        def again(step: int) -> Call:
            return replace(call, arguments=(Result(step), *call.arguments[1:]))

        subject = (call.callee, tuple(sorted(name for name, _ in call.keywords)))
        if isinstance(call.arguments[0], str):
            twice, untouched = (*scenario, again(last)), (call.arguments[0],)
            # Whether a result settles depends on the options, such as a separator.
            yield Twins(SETTLES, to_text((again(0),)), scenario, twice, control=untouched)
        name = short_name(call.callee)
        inverses = {name.replace(*order) for pair in _OPPOSITES for order in (pair, pair[::-1])}
        for sibling in map(decode, self.bench.slots.signature(call).siblings):
            if isinstance(sibling, Name) and short_name(sibling) in inverses - {name}:
                there_and_back = (*scenario, Call(sibling, (Result(last),)), again(last + 1))
                yield Twins(f"is undone by {sibling.name}", subject, scenario, there_and_back)

    def _twins(self, scenario: Scenario) -> Iterator[Twins]:
        call, last = scenario[-1], len(scenario) - 1
        assert isinstance(call, Call)
        if len(call.keywords) > 1 and self._takes_any_keyword(call):
            reordered = replaced(scenario, (last,), replace(call, keywords=call.keywords[::-1]))
            yield Twins("ignores the order of keywords", callee_of(call), scenario, reordered)
        for argument in self.bench.slots.of_call(call, (last,)):
            if type(argument.value) is int:
                yield from self._numbers(scenario, argument, argument.value)
        for sibling in self._siblings_in_goal(call):
            for receiver in ((), (None,)):
                other = Call(sibling, (*receiver, *call.arguments), call.keywords)
                law = f"agrees with {short_name(sibling)}, which the goal names too"
                yield Twins(law, (call.callee, receiver), scenario, (*scenario[:-1], other))

    def _takes_any_keyword(self, call: Call) -> bool:
        return any(each.kind == "options" for each in self.bench.slots.signature(call).parameters)

    def _siblings_in_goal(self, call: Call) -> list[Name]:
        names = map(decode, self.bench.slots.signature(call).siblings)
        return [n for n in names if isinstance(n, Name) and self.bench.goal.names(short_name(n))]

    def _numbers(self, scenario: Scenario, argument: Argument, number: int) -> Iterator[Twins]:
        def given(value: Value) -> Scenario:
            return replaced(scenario, argument.position, value)

        # An option such as a format can undo a law that holds without it.
        company = frozenset(
            each.parameter.name for each in self.bench.slots.of_call(scenario[-1], ())
        )
        slot, size, goal = (argument.slot, company), abs(number), self.bench.goal
        control = given(size + 1 if size < 100 else 3)
        if size > 1:
            law = "treats a negative number like its positive"
            yield Twins(law, slot, given(size), given(-size), _same_after("-"), control)
        if size < 2**40 and not self.bench.lab.language.coerces:
            tested = self.bench.slots.accepted.get(argument.slot, [])
            is_meant = names_type(argument.parameter.annotation, "float") or float in map(
                type, tested
            )
            law = _AS_FLOAT if is_meant else AS_FLOAT_BY_CHANCE
            yield Twins(law, slot, scenario, given(float(number)), control=control)
            yield Twins(AS_TEXT, slot, scenario, given(str(number)), control=control)
        is_asked = to_text(scenario) in self._asked
        if (
            is_asked
            and 10 <= number < 2**40
            and goal.says("however (large|big|long)|any (size|length)")
        ):
            for prefix in ("1", "2", "10", "73"):
                law, larger = "fixes larger numbers too", given(int(f"{prefix}{number}"))
                yield Twins(law, slot, scenario, larger, _same_after(prefix))

    def _histories(self, calls: list[Scenario]) -> Iterator[Twins]:
        """One call on an object, alone and after another call of the same method."""
        stateful = {
            callee_of(step)
            for pair in self.bench.asked
            if pair.has_history and not isinstance(pair.scenario[pair.focus], Result)
            for step in pair.scenario
        }
        by_method: dict[object, list[Scenario]] = defaultdict(list)
        for scenario in calls:
            call = scenario[-1]
            is_method = isinstance(call, Call) and isinstance(call.callee, Attribute)
            if is_method and len(scenario) > 1 and callee_of(call) not in stateful:
                by_method[callee_of(call), to_text(scenario[:-1])].append(scenario)
        queues = [
            [
                Twins(FORGETS, callee_of(later[-1]), later, (*earlier, later[-1]))
                for one, other in pairwise(scenarios)
                for earlier, later in ((one, other), (other, one))
            ]
            for scenarios in by_method.values()
        ]
        for rank in range(_MOST_HISTORIES):
            yield from (queue[rank] for queue in queues if rank < len(queue))
