"""What is known of each parameter: its declaration, and the values that tests pass to it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from verifiers.languages.session import Parameter, Recording, Signature
from verifiers.search.seeds import decoded
from verifiers.values import Attribute, Call, Name, Position, Scenario, Value, results_used, walk

# A function's name, or a method's name whatever its class.
Callee = Name | str
_MOST_VALUES = 60


class Argument(NamedTuple):
    position: Position
    callee: Callee
    parameter: Parameter
    value: Value

    @property
    def slot(self) -> tuple[Callee, str]:
        return self.callee, self.parameter.name


def callee_of(step: Value) -> Callee:
    target = step.callee if isinstance(step, Call) else step
    if isinstance(target, Attribute):
        return target.name
    return target if isinstance(target, Name) else ""


def short_name(callee: Callee) -> str:
    return callee.name.rpartition(".")[2] if isinstance(callee, Name) else callee


class Slots:
    def __init__(self, recorded: Recording) -> None:
        self.signatures: dict[Callee, Signature] = {}
        self.accepted: dict[tuple[Callee, str], list[Value]] = defaultdict(list)
        self.refused: dict[tuple[Callee, str], list[Value]] = defaultdict(list)
        made = [call for calls in recorded.calls.values() for call in calls]
        for call in (*made, *recorded.direct, *recorded.entries.values()):
            step = decoded(call)
            if call.signature in recorded.signatures:
                self.signatures.setdefault(callee_of(step), recorded.signatures[call.signature])
            for argument in self.of_call(step, ()):
                values = (self.refused if call.raised else self.accepted)[argument.slot]
                is_new = len(values) < _MOST_VALUES and not is_among(argument.value, values)
                values += [argument.value] if is_new and not results_used(argument.value) else []

    def signature(self, step: Value) -> Signature:
        return self.signatures.get(callee_of(step)) or Signature()

    def arguments(self, scenario: Scenario) -> list[Argument]:
        return [each for position, part in walk(scenario) for each in self.of_call(part, position)]

    def of_call(self, call: Value, position: Position) -> Iterator[Argument]:
        if not isinstance(call, Call):
            return
        callee, parameters = callee_of(call), self.signature(call).parameters
        in_order = [each for each in parameters if each.kind in ("positional", "either")]
        by_name = {each.name: each for each in parameters}
        by_kind = {each.kind: each for each in parameters}
        for number, value in enumerate(call.arguments):
            unknown = by_kind.get("rest") or Parameter(name=str(number), kind="positional")
            parameter = in_order[number] if number < len(in_order) else unknown
            yield Argument((*position, 1 + number), callee, parameter, value)
        for number, (name, value) in enumerate(call.keywords, 1 + len(call.arguments)):
            parameter = by_name.get(name) or Parameter(name=name, kind="options", required=False)
            yield Argument((*position, number), callee, parameter, value)


def is_among(value: Value, values: list[Value]) -> bool:
    """Unlike `in`, this tells 1 from 1.0 and True."""
    return any(type(value) is type(other) and value == other for other in values)
