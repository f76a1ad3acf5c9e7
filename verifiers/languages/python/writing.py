"""Writes scenarios as Python: scripts for the probe, and tests to paste."""

import keyword
import math
import re
from collections.abc import Sequence

from verifiers.languages.language import Expectation
from verifiers.languages.session import Observation, Script
from verifiers.values import Attribute, Call, Group, Name, Result, Scenario, Source, Value

_SUGAR = {
    ("__getitem__", 1): "{}[{}]",
    ("__contains__", 1): "({1} in {0})",
    ("__len__", 0): "len({})",
    ("__iter__", 0): "iter({})",
    ("__call__", 1): "{}({})",
    ("__str__", 0): "str({})",
    ("__repr__", 0): "repr({})",
}
_STATEMENTS = {("__setitem__", 2): "{}[{}] = {}", ("__delitem__", 1): "del {}[{}]"}
_LONGEST_DECIMAL_BITS = 10_000


class _Writer:
    def __init__(self) -> None:
        self.aliases: dict[tuple[str, str], str] = {}

    @property
    def imports(self) -> tuple[str, ...]:
        return tuple(
            f"from {module} import {name}" + (f" as {alias}" if alias != name else "")
            for (module, name), alias in self.aliases.items()
        )

    def step(self, number: int, value: Value) -> str:
        return self.sugared(value, _STATEMENTS) or f"v{number} = {self.write(value)}"

    def sugared(self, value: Value, forms: dict[tuple[str, int], str]) -> str | None:
        if isinstance(value, Call) and isinstance(value.callee, Attribute) and not value.keywords:
            form = forms.get((value.callee.name, len(value.arguments)))
            return form and form.format(*map(self.write, (value.callee.owner, *value.arguments)))
        return None

    def write(self, value: Value) -> str:
        match value:
            case Call():
                return self.sugared(value, _SUGAR) or self.call(value)
            case Name():
                return self.name(value)
            case Result():
                return f"v{value.step}"
            case Group():
                return self.group(value.kind, [self.write(item) for item in value.items])
            case Attribute():
                return f"{self.write(value.owner)}.{value.name}"
            case Source():
                return f"({value.text})"
            case float() if not math.isfinite(value):
                return f"float('{value}')"
            case int() if value.bit_length() > _LONGEST_DECIMAL_BITS:
                return hex(value)
        return repr(value)

    def name(self, value: Name) -> str:
        if value.module == "builtins":
            return value.name
        top, dot, rest = value.name.partition(".")
        if (value.module, top) not in self.aliases:
            taken = top in self.aliases.values() or re.fullmatch(r"v\d+", top)
            self.aliases[value.module, top] = f"{top}_{len(self.aliases)}" if taken else top
        return self.aliases[value.module, top] + dot + rest

    def call(self, value: Call) -> str:
        named = [
            f"{name}={self.write(item)}"
            if name.isidentifier() and not keyword.iskeyword(name)
            else f"**{{{name!r}: {self.write(item)}}}"
            for name, item in value.keywords
        ]
        return (
            f"{self.write(value.callee)}({', '.join([*map(self.write, value.arguments), *named])})"
        )

    @staticmethod
    def group(kind: str, items: list[str]) -> str:
        inside = (": " if kind == "pair" else ", ").join(items)
        match kind:
            case "list":
                return f"[{inside}]"
            case "tuple":
                return f"({inside},)" if len(items) == 1 else f"({inside})"
            case "frozenset":
                return f"frozenset([{inside}])"
            case "set" if not items:
                return "set()"
        return inside if kind == "pair" else f"{{{inside}}}"


def script(scenario: Scenario) -> Script:
    writer = _Writer()
    steps = tuple(writer.step(number, value) for number, value in enumerate(scenario))
    return Script(writer.imports, steps)


def written_test(name: str, scenario: Scenario, expected: Sequence[Expectation]) -> str:
    writer = _Writer()
    by_step = {each.step: each for each in expected}
    lines: list[str] = []
    for number, value in enumerate(scenario):
        step, expectation = writer.step(number, value), by_step.get(number)
        observed = expectation and expectation.observed
        if observed and observed.kind == "raised":
            module, _, error = observed.family[0].rpartition(".")
            lines += [f"with pytest.raises({writer.name(Name(module, error))}):", f"    {step}"]
            continue
        lines.append(step)
        if expectation and step.startswith(f"v{number} = "):
            lines += _assertions(number, expectation)
    uses_pytest = any(line.startswith("with pytest.") for line in lines)
    imports = [*(["import pytest"] if uses_pytest else []), *writer.imports]
    return "\n".join([*imports, "", "", f"def test_{name}():", *(f"    {x}" for x in lines), ""])


def _assertions(number: int, expectation: Expectation) -> list[str]:
    variable = f"v{number}"
    if expectation.like is not None:
        return [f"assert repr({variable}) == repr(v{expectation.like})"]
    if expectation.unlike:
        return [f"assert {_shown(variable, expectation.unlike, '!=')}"]
    return (
        [f"assert {_shown(variable, expectation.observed, '==')}"] if expectation.observed else []
    )


def _shown(variable: str, observed: Observation, operator: str) -> str:
    if observed.type == "generator":
        variable = f"list({variable})"
    if observed.literal:
        return f"{variable} {operator} {observed.text}"
    if observed.type == "float":
        return f"f'{{{variable}:.12g}}' {operator} '{float(observed.text):.12g}'"
    return f"repr({variable}) {operator} {observed.text!r}"
