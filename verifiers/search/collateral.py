"""Signs that a difference from the base is not the one that was asked for."""

from collections import defaultdict
from functools import cached_property

from verifiers.search.bench import Bench
from verifiers.search.evidence import Objection, quoted
from verifiers.search.pairs import Pair, does
from verifiers.search.slots import Argument, Callee, callee_of, is_among
from verifiers.search.variation import without
from verifiers.values import Call, Group, Name, Result, Scenario, decode, is_scalar

_SMALL = 3


def under_refactor(bench: Bench, pair: Pair) -> Objection | None:
    if bench.lab.case.options.kind != "refactor" or not pair.differs:
        return None
    return _objection(bench, pair, "refactor", "changes behavior in a refactor")


class Collateral:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.options = self._options_that_the_goal_is_about()

    def beside_an_error(self, pair: Pair) -> Objection | None:
        """The goal only complains of an error, and an everyday call has a new result."""
        asked, goal = self.bench.asked, self.bench.goal
        if not _changes_result(pair) or not asked or goal.complains_of_a_result:
            return None
        if not all(each.old.kind == "raised" and goal.names(each.old.type) for each in asked):
            return None
        if not all(map(self._is_everyday, self.bench.slots.arguments(pair.scenario))):
            return None
        why = f"changes a result, though the goal is only about {asked[0].old.type}"
        return _objection(self.bench, pair, "collateral", why)

    def without_the_option(self, pair: Pair) -> Objection | None:
        """The goal is about one option, and a call that leaves it out has a new result."""
        if not self.options or not pair.differs or pair.old.kind == "hung":
            return None
        given = {each.parameter.name for each in self.bench.slots.arguments(pair.scenario)}
        if given & self.options or "returned" not in (pair.old.kind, pair.new.kind):
            return None
        if pair.old.kind == "raised" and not pair.has_history:
            return None
        why = f"changes calls that do not pass {min(self.options)}, which the goal is about"
        return _objection(self.bench, pair, "collateral", why)

    def lets_in_a_refused_value(self, pair: Pair) -> Objection | None:
        """A value that tests show to be refused, of a type that nobody asked for, now passes."""
        old, slots = pair.old, self.bench.slots
        if not (pair.differs and old.kind == "raised" and old.deliberate):
            return None
        if pair.new.kind != "returned" or self.bench.goal.says("bool|true|false|none|null|empty"):
            return None
        wanted = [each for asked in self.bench.asked for each in self._given(asked)]
        for argument in self._given(pair):
            types = {type(each.value) for each in wanted if each.slot == argument.slot}
            types = types or {type(value) for value in self.bench.goal.values}
            is_stranger = argument.value is None or isinstance(argument.value, bool)
            is_refused = is_among(argument.value, slots.refused.get(argument.slot, []))
            if is_stranger and is_refused and types and type(argument.value) not in types:
                why = f"accepts {argument.value!r}, which the tests refuse elsewhere"
                return _objection(self.bench, pair, "collateral", why)
        return None

    def changes_the_type(self, pair: Pair) -> Objection | None:
        """No test, and no run of the base, has had a result of this type from this function."""
        known = self._result_types[callee_of(pair.scenario[pair.focus])]
        known.update([pair.old.type] if pair.old.kind == "returned" else ())
        if not _changes_result(pair) or not pair.old.literal or not pair.new.literal:
            return None
        # With several types, the result follows the arguments, and a fix may well add one.
        if pair.new.type in known or len(known) > 1 or pair.old.type == "NoneType":
            return None
        is_handed_on = any(type(each.value).__name__ == pair.new.type for each in self._given(pair))
        if is_handed_on or (self.bench.lab.language.coerces and pair.new.type in ("int", "float")):
            return None
        if self.bench.goal.says(f"{pair.new.type.removesuffix('Type')}|null"):
            return None
        why = f"returns a {pair.new.type} in place of a {pair.old.type}"
        return _objection(self.bench, pair, "collateral", why)

    @cached_property
    def _result_types(self) -> dict[Callee, set[str]]:
        types = defaultdict(set)
        for _, pair in self.bench.baseline:
            for run in (pair.before, pair.after):
                for step, observed in zip(pair.scenario, run.steps, strict=False):
                    if observed.kind == "returned":
                        types[callee_of(step)].add(observed.type)
        return types

    def _given(self, pair: Pair) -> list[Argument]:
        return list(self.bench.slots.of_call(pair.scenario[pair.focus], ()))

    def _is_everyday(self, argument: Argument) -> bool:
        value = argument.value
        is_small = isinstance(value, int) and 0 <= value <= _SMALL
        if is_small or isinstance(value, Result | Name):
            return True
        asked = [each.value for pair in self.bench.asked for each in self._given(pair)]
        tested = self.bench.slots.accepted.get(argument.slot, [])
        return is_among(value, tested) and not is_among(value, asked)

    def _options_that_the_goal_is_about(self) -> set[str]:
        """Every asked change passes it, and vanishes without it, and the goal names it."""
        bench = self.bench
        if not bench.asked:
            return set()
        quoted_calls = [bench.resolved(each.call) for each in bench.goal.calls]
        with_arguments = [(call,) for call in quoted_calls if call and _has_arguments(call)]
        scenarios = [*(pair.scenario for pair in bench.asked[:20]), *with_arguments]
        names = set.intersection(*({a.parameter.name for a in self._set(s)} for s in scenarios))
        options = set()
        for name in sorted(filter(bench.goal.names, names) if with_arguments else ()):
            plain = [self._lacking(scenario, name) for scenario in scenarios]
            if not any(pair.differs for pair in bench.compare(plain)):
                options.add(name)
        return options

    def _set(self, scenario: Scenario) -> list[Argument]:
        """The options that it sets. A flag only picks among a few modes, which share their code."""
        return [
            each
            for each in self.bench.slots.arguments(scenario)
            if not each.parameter.required
            and each.parameter.kind != "options"
            and not isinstance(each.value, bool)
            and each.value != decode(each.parameter.default)
        ]

    def _lacking(self, scenario: Scenario, name: str) -> Scenario:
        for argument in reversed(self._set(scenario)):
            if argument.parameter.name == name:
                scenario = without(scenario, argument) or scenario
        return scenario


def _objection(bench: Bench, pair: Pair, kind: str, why: str) -> Objection:
    call = quoted(bench, pair.scenario[: pair.focus + 1])
    contrast = f"{does(pair.new)}, and on the base {does(pair.old)}"
    return Objection(kind, f"{why}: {call} {contrast}.", pair)


def _changes_result(pair: Pair) -> bool:
    return pair.differs and pair.old.kind == pair.new.kind == "returned"


def _has_arguments(call: Call) -> bool:
    values = (*call.arguments, *(value for _, value in call.keywords))
    return any(is_scalar(value) or isinstance(value, Group) for value in values)
