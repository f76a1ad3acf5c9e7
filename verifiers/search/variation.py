"""Varies a scenario, keeping each argument to a type that its parameter is known to take."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from verifiers.languages.session import Parameter
from verifiers.search.annotations import fields_of, is_choice, plain_values
from verifiers.search.scalars import edges, near, with_odd_letters
from verifiers.search.slots import Argument, Slots, callee_of
from verifiers.values import (
    Call,
    Group,
    Scenario,
    Value,
    children,
    decode,
    is_scalar,
    part_at,
    replaced,
    walk,
    with_steps,
)

_MOST_STEPS = 48
_ANYTHING: tuple[Value, ...] = (0, 1, 2, 1.0, 2.5, "a", "b", None, True)


class Varier:
    """`known` are values worth trying: those of the diff, the goal and other members' leads."""

    def __init__(self, slots: Slots, known: Sequence[Value], random: Random) -> None:
        self.slots, self.known, self.random = slots, list(known), random
        self._edits: list[Callable[[Scenario], Scenario | None]] = [
            *[self._edit_argument] * 6,
            *[self._add_argument] * 2,
            self._drop_keyword,
        ]

    def vary(self, scenario: Scenario) -> Scenario:
        wanted = self.random.choice((1, 1, 1, 2, 2, 3))
        for _ in range(4 * wanted):
            # In a long scenario, the order of the calls matters as much as their arguments.
            reorders = self.random.random() < min(0.5, len(scenario) / 16)
            edit = self._edit_steps if reorders else self.random.choice(self._edits)
            if wanted and (varied := edit(scenario)):
                scenario, wanted = varied, wanted - 1
        return scenario

    def at_the_edges(self, scenario: Scenario, *, rare: bool = False) -> Iterator[Scenario]:
        """The last arguments at each boundary. `rare` puts refused values and odd letters first."""
        for argument in reversed(self.slots.arguments(scenario)[-4:]):
            refused = self.slots.refused.get(argument.slot, [])
            strangers = [each for each in refused if each is None or isinstance(each, bool)]
            values = [*strangers, *with_odd_letters(argument.value)] if rare else []
            values += edges(argument.value)
            for value in () if is_choice(argument.parameter.annotation) else values:
                yield replaced(scenario, argument.position, value)

    def _edit_argument(self, scenario: Scenario) -> Scenario | None:
        if not (arguments := self._arguments_of_a_step(scenario)):
            return None
        argument = self.random.choice(arguments)
        new = self._other(argument)
        return None if new is argument.value else replaced(scenario, argument.position, new)

    def _arguments_of_a_step(self, scenario: Scenario) -> list[Argument]:
        step = self.random.randrange(len(scenario))
        inside = self.slots.arguments(scenario[step : step + 1])
        return [each._replace(position=(step, *each.position[1:])) for each in inside]

    def _other(self, argument: Argument) -> Value:
        annotation, dice = argument.parameter.annotation, self.random.random()
        tested = self.slots.accepted.get(argument.slot, [])
        declared = plain_values(annotation)
        if declared and (is_choice(annotation) or dice < 0.08):
            return self.random.choice(declared)
        if dice < 0.25 and len(tested) > 1:
            return self.random.choice(tested)
        if dice > 0.95 and (refused := self.slots.refused.get(argument.slot)):
            return self.random.choice(refused)
        alike = [each for each in self.known if type(each) is type(argument.value)]
        if dice < 0.35 and alike:
            return self.random.choice(alike)
        if (fields := fields_of(annotation)) and isinstance(argument.value, Group):
            return self._other_object(argument, fields)
        return self._near(argument.value, tested)

    def _other_object(self, argument: Argument, fields: Sequence[Any]) -> Value:
        """One field changes within its declared type, and no required one goes."""
        items = children(argument.value)
        if not all(isinstance(item, Group) and item.kind == "pair" for item in items):
            return argument.value
        given = {children(item)[0]: children(item)[1] for item in items}
        wire, annotation, _ = self.random.choice(fields)
        if (key := decode(wire)) in given:
            field = Parameter(name=str(key), kind="keyword", annotation=annotation)
            given[key] = self._other(argument._replace(parameter=field, value=given[key]))
        elif values := plain_values(annotation):
            given[key] = self.random.choice(values)
        return Group("dict", tuple(Group("pair", pair) for pair in given.items()))

    def _near(self, value: Value, tested: Sequence[Value] = ()) -> Value:
        if not isinstance(value, Group):
            return near(value, self.random, [*self.known, *tested[:10]])
        items = list(value.items)
        leaves = [(at, part) for at, part in walk(value.items) if is_scalar(part)]
        if leaves and self.random.random() < 0.6:
            position, leaf = self.random.choice(leaves)
            return Group(value.kind, replaced(value.items, position, self._near(leaf)))
        # A tuple's length is often a part of its type.
        if not items or value.kind == "tuple":
            return value
        index = self.random.randrange(len(items))
        without, doubled = items[:index] + items[index + 1 :], [*items, self._near(items[index])]
        edited = self.random.choice((without, doubled, items[::-1], items[:1], []))
        return Group(value.kind, tuple(edited)) if value.kind != "pair" else value

    def _add_argument(self, scenario: Scenario) -> Scenario | None:
        step = self.random.randrange(len(scenario))
        call = scenario[step]
        if not isinstance(call, Call):
            return None
        given = {each.parameter.name for each in self.slots.of_call(call, ())}
        parameters = self.slots.signature(call).parameters
        open_ones = [
            each
            for each in parameters
            if each.kind in ("rest", "options") or not (each.required or each.name in given)
        ]
        parameter = self.random.choice(open_ones) if open_ones else None
        if not parameter or not (values := self._values_for(call, parameter)):
            return None
        value, name = self.random.choice(values), parameter.name
        in_order = [each for each in parameters if each.kind in ("positional", "either")]
        if parameter.kind in ("rest", "positional"):
            comes_next = in_order[len(call.arguments) :][:1] in ([], [parameter])
            new = replace(call, arguments=(*call.arguments, value)) if comes_next else call
        else:
            if parameter.kind == "options":
                name = next((name for name in "abcz" if name not in given), "")
            keywords = [*call.keywords]
            keywords.insert(self.random.randint(0, len(keywords)), (name, value))
            new = replace(call, keywords=tuple(keywords)) if name else call
        return None if new is call else replaced(scenario, (step,), new)

    def _values_for(self, call: Call, parameter: Parameter) -> list[Value]:
        callee = callee_of(call)
        tested = self.slots.accepted.get((callee, parameter.name), [])
        if parameter.kind == "options":
            declared = {each.name for each in self.slots.signature(call).parameters}
            takes_any = any(each == callee and n not in declared for each, n in self.slots.accepted)
            return list(_ANYTHING) if takes_any and len(declared) <= 3 else []
        values = [*tested[:8], *plain_values(parameter.annotation)]
        default = decode(parameter.default)
        if default is not None and is_scalar(default) and not is_choice(parameter.annotation):
            values += [self._near(default) for _ in range(1 + len(values))]
        return values

    def _drop_keyword(self, scenario: Scenario) -> Scenario | None:
        optional = [
            each for each in self._arguments_of_a_step(scenario) if not each.parameter.required
        ]
        return without(scenario, self.random.choice(optional)) if optional else None

    def _edit_steps(self, scenario: Scenario) -> Scenario | None:
        if not 1 < len(scenario) < _MOST_STEPS:
            return None
        order = list(range(len(scenario)))
        chosen, place = self.random.randrange(1, len(order)), self.random.randrange(1, len(order))
        edit = self.random.choice(("repeat", "repeat", "drop", "move"))
        if edit != "repeat":
            order.remove(chosen)
        if edit != "drop":
            order[place:place] = [chosen] * (
                self.random.choice((1, 1, 2, 3)) if edit == "repeat" else 1
            )
        return with_steps(scenario, order)


def without(scenario: Scenario, argument: Argument) -> Scenario | None:
    """None if the argument is positional, and others follow it."""
    *above, index = argument.position
    call = part_at(scenario, tuple(above))
    assert isinstance(call, Call)
    number = index - 1 - len(call.arguments)
    if number >= 0:
        new = replace(call, keywords=call.keywords[:number] + call.keywords[number + 1 :])
    else:
        new = replace(call, arguments=call.arguments[:-1])
    return replaced(scenario, tuple(above), new) if number >= -1 else None
