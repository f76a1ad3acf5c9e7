"""Writes scenarios as JavaScript: scripts for the probe, and tests for the project's runner."""

import json
import math
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from verifiers.languages.javascript.literals import NEW
from verifiers.languages.language import Expectation
from verifiers.languages.session import Observation, Script
from verifiers.values import Attribute, Call, Group, Name, Result, Scenario, Source, Value

_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_TAKEN = re.compile(r"v\d+|test|it|expect|assert|inspect|default|function|new|class|delete|import")
_RUNNER_IMPORTS = {
    "vitest": [("{ expect, test }", "vitest")],
    "jest": [],
    "mocha": [("assert", "node:assert/strict")],
    "node": [("assert", "node:assert/strict"), ("{ test }", "node:test")],
}
_SHOWN = (
    "const shown = (value) => "
    "inspect(value, { depth: 4, sorted: true, breakLength: Infinity, customInspect: false });"
)


class Style(NamedTuple):
    """How the tests in `folder` are written. `suffix` ends their imports of TypeScript files."""

    runner: str
    folder: str = ""
    requires: bool = False
    suffix: str = ""


class _Writer:
    def __init__(self) -> None:
        self.aliases: dict[tuple[str, str], str] = {}

    def clauses(self) -> list[tuple[str, str]]:
        """What to import, and from where."""
        forms = {"": "* as {1}", "default": "{1}"}
        return [
            (
                forms.get(name, "{{ {0} }}" if name == alias else "{{ {0} as {1} }}").format(
                    name, alias
                ),
                module,
            )
            for (module, name), alias in self.aliases.items()
        ]

    def write(self, value: Value) -> str:
        match value:
            case Call(callee=Attribute(owner=maker, name=name)) if name == NEW:
                return f"new {self.write(maker)}({self.listed(value.arguments)})"
            case Call():
                return f"{self.write(value.callee)}({self.listed(value.arguments)})"
            case Name():
                return self.name(value)
            case Result():
                return f"v{value.step}"
            case Group():
                return self.group(value)
            case Attribute():
                plain = _IDENTIFIER.fullmatch(value.name)
                return self.write(value.owner) + (
                    f".{value.name}" if plain else f"[{_scalar(value.name)}]"
                )
            case Source():
                return value.text
        return _scalar(value)

    def listed(self, values: Sequence[Value]) -> str:
        return ", ".join(map(self.write, values))

    def name(self, value: Name) -> str:
        if not value.module:
            return value.name
        top, dot, rest = value.name.partition(".")
        if (value.module, top) not in self.aliases:
            stem = re.sub(r"\W|^\d", "", posixpath.basename(value.module).partition(".")[0])
            alias = top if top not in ("", "default") else stem
            taken = not alias or alias in self.aliases.values() or _TAKEN.fullmatch(alias)
            self.aliases[value.module, top] = f"{alias}_{len(self.aliases)}" if taken else alias
        return self.aliases[value.module, top] + dot + rest

    def key(self, key: Value) -> str:
        if isinstance(key, Source):
            return key.text
        if not isinstance(key, str) or key == "__proto__":
            return f"[{self.write(key)}]"
        return key if _IDENTIFIER.fullmatch(key) else _scalar(key)

    def group(self, value: Group) -> str:
        if value.kind == "pair":
            key, item = value.items
            return f"{self.key(key)}: {self.write(item)}"
        inside = self.listed(value.items)
        if value.kind == "dict":
            return f"{{ {inside} }}" if inside else "{}"
        return f"new Set([{inside}])" if value.kind.endswith("set") else f"[{inside}]"


def _scalar(value: object) -> str:
    if isinstance(value, bytes):
        return f'Buffer.from("{value.hex()}", "hex")'
    if isinstance(value, float) and value.is_integer() and 0 < abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, int) and abs(value) > 1e300:
        return json.dumps(math.inf if value > 0 else -math.inf)
    return json.dumps(value, ensure_ascii=not (isinstance(value, str) and value.isprintable()))


def source(value: Value) -> str:
    return _Writer().write(value)


def script(scenario: Scenario) -> Script:
    writer = _Writer()
    steps = tuple(f"const v{n} = {writer.write(value)}" for n, value in enumerate(scenario))
    return Script(tuple(_import(*clause) for clause in writer.clauses()), steps)


def _import(what: str, module: str, *, requires: bool = False) -> str:
    if not requires:
        return f"import {what} from {json.dumps(module)};"
    return (
        f"const {what.removeprefix('* as ').replace(' as ', ': ')} = require({json.dumps(module)});"
    )


def written_test(
    style: Style, name: str, scenario: Scenario, expected: Sequence[Expectation]
) -> str:
    """Each step is awaited, as the probe does, since any call may give a promise."""
    writer, by_step = _Writer(), {each.step: each for each in expected}
    expects = style.runner in ("vitest", "jest")
    lines = []
    for number, value in enumerate(scenario):
        code, expectation = writer.write(value), by_step.get(number, Expectation(number))
        if expectation.observed and expectation.observed.kind == "raised":
            form = (
                "expect((async () => {})()).rejects.toThrow()"
                if expects
                else "assert.rejects(async () => {})"
            )
            lines.append(f"await {form.format(code)};")
            continue
        lines.append(f"const v{number} = await {code};")
        if comparison := _comparison(expectation):
            actual, wanted, equal = comparison
            if expects:
                lines.append(f"expect({actual}){'' if equal else '.not'}.toEqual({wanted});")
            else:
                lines.append(
                    f"assert.{'deepEqual' if equal else 'notDeepEqual'}({actual}, {wanted});"
                )
    clauses = [*_RUNNER_IMPORTS[style.runner]]
    if any("shown(v" in line for line in lines):
        clauses.append(("{ inspect }", "node:util"))
        lines.insert(0, _SHOWN)
    clauses += [(what, _specifier(style, module)) for what, module in writer.clauses()]
    declare = "it" if style.runner == "mocha" else "test"
    return "\n".join(
        [
            *(_import(*clause, requires=style.requires) for clause in clauses),
            "",
            f"{declare}({json.dumps(name.replace('_', ' '))}, async () => {{",
            *(f"  {line}" for line in lines),
            "});\n",
        ]
    )


def _comparison(expectation: Expectation) -> tuple[str, str, bool] | None:
    variable = f"v{expectation.step}"
    if expectation.like is not None:
        return variable, f"v{expectation.like}", True
    observed: Observation | None = expectation.unlike or expectation.observed
    if not observed or observed.kind != "returned":
        return None
    if observed.literal:
        return variable, observed.text, not expectation.unlike
    return f"shown({variable})", _scalar(observed.text), not expectation.unlike


def _specifier(style: Style, module: str) -> str:
    if not module.startswith("."):
        return module
    path = posixpath.relpath(f"/{module}", f"/{style.folder}")
    return re.sub(r"\.tsx?$", style.suffix, path if path.startswith("../") else f"./{path}")
