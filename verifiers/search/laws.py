"""Laws that the base keeps, such as "the order of keywords does not matter", and the patch breaks.

A law is learned from the base alone: it holds for a parameter if no run there says otherwise.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from verifiers.languages.language import Expectation
from verifiers.languages.session import Observation, Replay
from verifiers.search.annotations import names_type
from verifiers.search.bench import Bench
from verifiers.search.evidence import Objection, quoted
from verifiers.search.pairs import Pair, does, gist, step_of
from verifiers.search.seeds import sliced
from verifiers.search.slots import Argument, callee_of, short_name
from verifiers.values import (
    Attribute,
    Call,
    Name,
    Result,
    Scenario,
    Value,
    decode,
    replaced,
    results_used,
    shifted,
    to_text,
)

_MOST_CALLS, _MOST_PER_LAW, _FEWEST_TO_HOLD = 250, 30, 3
_Agree = Callable[[Observation, Observation], bool]


def _same(first: Observation, second: Observation) -> bool:
    return gist(first) == gist(second)


def _same_number(first: Observation, second: Observation) -> bool:
    """A function that now hands its argument on may give 1.0 for 1."""
    if first.kind == second.kind == "returned" and first.type != "str":
        return len({re.sub(r"(?<=\d)\.0\b", "", end.text) for end in (first, second)}) == 1
    return _same(first, second)


def _same_after(prefix: str) -> _Agree:
    def agree(first: Observation, second: Observation) -> bool:
        with_prefix = first.kind == second.kind == "returned" and (
            second.text.strip("'\"") == prefix + first.text.strip("'\"")
        )
        return with_prefix or _same(first, second)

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
    agree: _Agree = _same
    control: Scenario = ()

    def hold(self, first: Replay, second: Replay) -> bool | None:
        ends = step_of(first, len(self.first) - 1), step_of(second, len(self.second) - 1)
        return None if any(end.kind in ("unusable", "hung") for end in ends) else self.agree(*ends)

    def are_broken(self, first: Replay, second: Replay) -> bool:
        lenient = replace(self, agree=_same_number)
        return self.hold(first, second) is False and not lenient.hold(first, second)


class Laws:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self._asked = {
            to_text(sliced(pair.scenario, step))
            for pair in bench.asked
            for step, (old, new) in enumerate(
                zip(pair.before.steps, pair.after.steps, strict=False)
            )
            if not _same(old, new)
        }

    def broken(self, pairs: Sequence[Pair]) -> Iterator[Objection]:
        calls = _single_calls([*self.bench.asked, *pairs])
        groups: dict[object, list[Twins]] = defaultdict(list)
        for twins in (*(t for call in calls for t in self._twins(call)), *self._histories(calls)):
            group = groups[twins.law, twins.subject]
            group += [twins] if len(group) < _MOST_PER_LAW else []
        runs = self._run([twins for group in groups.values() for twins in group[:4]], {})
        # Most laws fail on their first few cases, which spares running the rest.
        hopeful = [group for group in groups.values() if False not in _on_base(group[:4], runs)]
        self._run([twins for group in hopeful for twins in group], runs)
        holding = [group for group in hopeful if _holds_on_base(group, runs)]
        as_text = {group[0].subject for group in holding if group[0].law == _AS_TEXT}
        meant = [g for g in holding if g[0].law != _AS_FLOAT_BY_CHANCE or g[0].subject in as_text]
        # One fault tends to break several laws of the same call.
        found = (objection for group in meant for objection in self._objections(group, runs))
        yield from {callee_of(each.pair.scenario[-1]): each for each in found}.values()

    def _run(self, all_twins: list[Twins], runs: dict[str, Pair]) -> dict[str, Pair]:
        wanted = {
            to_text(each): each
            for t in all_twins
            for each in (t.first, t.second, t.control)
            if each
        }
        new = {text: scenario for text, scenario in wanted.items() if text not in runs}
        runs.update(zip(new, self.bench.compare(list(new.values()), reaching=False), strict=True))
        return runs

    def _objections(self, group: list[Twins], runs: dict[str, Pair]) -> Iterator[Objection]:
        broken = [
            twins
            for twins in group
            if twins.are_broken(runs[to_text(twins.first)].after, runs[to_text(twins.second)].after)
        ]
        if any(to_text(twins.second) in self._asked for twins in broken):
            return
        for twins in sorted(broken, key=lambda each: len(to_text(each.second)))[:2]:
            first, second = self.bench.confirmed(twins.first), self.bench.confirmed(twins.second)
            if not first or not second or not twins.hold(first.before, second.before):
                continue
            if twins.are_broken(first.after, second.after):
                yield self._objection(twins, first, second)
                return

    def _objection(self, twins: Twins, first: Pair, second: Pair) -> Objection:
        ends = [step_of(pair.after, len(pair.scenario) - 1) for pair in (first, second)]
        one, other = (quoted(self.bench, each) for each in (twins.first, twins.second))
        message = (
            f"no longer {twins.law}: {one} {does(ends[0])}, but "
            f"{'then ' if twins.law == _FORGETS else ''}{other} {does(ends[1])}."
        )
        offset, last = len(twins.first), len(twins.first) + len(twins.second) - 1
        both = (*twins.first, *shifted(twins.second, offset))
        before, after = (
            Replay(one.steps + other.steps, one.reached | other.reached)
            for one, other in ((first.before, second.before), (first.after, second.after))
        )
        expected = Expectation(last, like=offset - 1)
        if twins.agree is not _same:
            unchanged = second.new if second.new.kind == "returned" and not second.differs else None
            expected = Expectation(last, second.old if second.differs else None, unlike=unchanged)
        return Objection("law", message, Pair(both, before, after), expected=[expected])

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

        slot, size, goal = argument.slot, abs(number), self.bench.goal
        control = given(size + 1 if size < 100 else 3)
        if size > 1:
            law = "treats a negative number like its positive"
            yield Twins(law, slot, given(size), given(-size), _same_after("-"), control)
        if size < 2**40 and not self.bench.lab.language.coerces:
            tested = self.bench.slots.accepted.get(slot, [])
            is_meant = names_type(argument.parameter.annotation, "float") or float in map(
                type, tested
            )
            law = _AS_FLOAT if is_meant else _AS_FLOAT_BY_CHANCE
            yield Twins(law, slot, scenario, given(float(number)), control=control)
            yield Twins(_AS_TEXT, slot, scenario, given(str(number)), control=control)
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
                Twins(_FORGETS, callee_of(later[-1]), later, (*earlier, later[-1]))
                for one, other in pairwise(scenarios)
                for earlier, later in ((one, other), (other, one))
            ]
            for scenarios in by_method.values()
        ]
        for rank in range(_MOST_PER_LAW):
            yield from (queue[rank] for queue in queues if rank < len(queue))


_AS_TEXT = "treats a number in a string like the number"
_AS_FLOAT = "treats a whole float like its integer"
_AS_FLOAT_BY_CHANCE = "treats a whole float like the integer"
_FORGETS = "answers a call whatever was called before"


def _single_calls(pairs: Sequence[Pair]) -> list[Scenario]:
    calls: dict[str, Scenario] = {}
    for pair in pairs[:_MOST_CALLS]:
        builders = set[int]().union(*map(results_used, pair.scenario))
        for step in dict.fromkeys((pair.focus, *range(min(len(pair.scenario), 6)))):
            is_call = isinstance(pair.scenario[step], Call) and step not in builders
            if is_call and len(calls) < _MOST_CALLS:
                call = sliced(pair.scenario, step)
                calls.setdefault(to_text(call), call)
    return list(calls.values())


def _on_base(group: list[Twins], runs: dict[str, Pair]) -> list[bool | None]:
    return [t.hold(runs[to_text(t.first)].before, runs[to_text(t.second)].before) for t in group]


def _holds_on_base(group: list[Twins], runs: dict[str, Pair]) -> bool:
    """A function that refuses both, or always answers alike, keeps any law by chance."""
    held = _on_base(group, runs)

    def end(scenario: Scenario) -> Observation:
        return step_of(runs[to_text(scenario)].before, len(scenario) - 1)

    telling = [
        end(twins.second)
        for twins, holds in zip(group, held, strict=True)
        if holds and not (twins.control and _same(end(twins.control), end(twins.first)))
    ]
    results = {each.text for each in telling if each.kind == "returned"}
    return False not in held and len(results) >= _FEWEST_TO_HOLD
