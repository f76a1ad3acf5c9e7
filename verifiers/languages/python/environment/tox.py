"""What tox's plain test environment installs."""

import re
from dataclasses import dataclass

from verifiers.languages.python.environment.needs import strings, table
from verifiers.languages.python.environment.project import Project

_CONDITION = re.compile(r"([\w!{},. -]+):\s+(.*)")
_REFERENCE = re.compile(r"\{\[([^\]]+)\](\w+)\}")
_TEST_FACTORS = {"py", "py3", "test", "tests", "pytest", "unit", "latest"}
_DEEPEST_REFERENCE = 5


@dataclass(frozen=True)
class Testenv:
    deps: list[str]
    extras: list[str]
    groups: list[str]


def testenv(project: Project, version: str) -> Testenv:
    """For the Python of `version`. Lines that hold only for other factors are left out."""
    native = table(project.toml("tox.toml") or project.setting("tool.tox"))
    if base := table(native.get("env_run_base")):
        values = [strings(base.get(key)) for key in ("deps", "extras", "dependency_groups")]
    else:
        legacy = native.get("legacy_tox_ini")
        sections = project.ini("tox.ini", legacy if isinstance(legacy, str) else None)
        sections = sections or project.ini("setup.cfg")
        values = [
            _lines(sections, "testenv", key) for key in ("deps", "extras", "dependency_groups")
        ]
    major, minor = version.split(".")[:2]
    factors = {*_TEST_FACTORS, f"py{major}{minor}", f"{major}.{minor}", f"py{major}.{minor}"}
    deps, extras, groups = ([*filter(None, (_plain(v, factors) for v in each))] for each in values)
    return Testenv(deps, _names(extras), _names(groups))


def _lines(sections: dict[str, dict[str, str]], name: str, key: str, depth: int = 0) -> list[str]:
    def expand(reference: re.Match[str]) -> str:
        return "\n".join(_lines(sections, reference[1], reference[2], depth + 1))

    text = sections.get(name, {}).get(key, "") if depth < _DEEPEST_REFERENCE else ""
    lines = [line.strip() for line in text.splitlines()]
    expanded = (
        line if _CONDITION.fullmatch(line) else _REFERENCE.sub(expand, line) for line in lines
    )
    return "\n".join(expanded).splitlines()


def _plain(line: str, factors: set[str]) -> str:
    if conditional := _CONDITION.fullmatch(line):
        if not any(_holds(option, factors) for option in _options(conditional[1])):
            return ""
        line = conditional[2]
    line = re.sub(r"\{(toxinidir|tox_root)\}", ".", line).replace("{/}", "/")
    line = re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", line)
    return "" if "{" in line else line


def _options(condition: str) -> list[str]:
    """`py{39,310}-x,y` is `py39-x`, `py310-x` or `y`."""
    condition = condition.replace(" ", "")
    for _ in range(_DEEPEST_REFERENCE):
        condition = re.sub(
            r"([^,{}]*)\{([^{}]*)\}([^,{}]*)",
            lambda match: ",".join(match[1] + each + match[3] for each in match[2].split(",")),
            condition,
        )
    return condition.split(",")


def _holds(option: str, factors: set[str]) -> bool:
    return all((part.lstrip("!") in factors) != part.startswith("!") for part in option.split("-"))


def _names(lines: list[str]) -> list[str]:
    return [name for line in lines for name in re.findall(r"[\w.-]+", line.partition("#")[0])]
