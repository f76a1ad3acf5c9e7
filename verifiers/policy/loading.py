"""Reads gates.yaml, and says exactly what is wrong with a bad one."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from verifiers.errors import BadInput
from verifiers.falsifiers import catalog
from verifiers.policy import Policy
from verifiers.policy.section import Section

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000
MAX_DEPTH = 32

_ROOT = "verification"
_MAX_PROBLEMS = 10
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_EXPECTED = {
    "model_type": "expected keys and values",
    "dict_type": "expected keys and values",
    "tuple_type": "expected a list",
    "list_type": "expected a list",
    "string_type": "expected text",
    "float_parsing": "expected a number",
    "float_type": "expected a number",
    "int_parsing": "expected a whole number",
    "int_type": "expected a whole number",
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
}


def load_policy(content: bytes, source: str) -> Policy:
    """`source` names the file in messages. Raises `BadInput`."""
    document = read_yaml(content, source)
    try:
        policy = Policy.model_validate(_verification(document, source))
    except ValidationError as error:
        problems = "; ".join(_describe(detail) for detail in error.errors()[:_MAX_PROBLEMS])
        raise BadInput(f"{source}: {problems}") from None
    for name in policy.falsifiers:
        if name not in catalog():
            raise BadInput(
                f"{source}: {_ROOT}.falsifiers: unknown falsifier {name!r}"
                f" (known: {', '.join(catalog())})"
            )
    return policy


def read_yaml(
    content: bytes, source: str, *, max_bytes: int = MAX_BYTES, max_values: int = MAX_VALUES
) -> Any:
    """Lists, mappings and text, within the limits. Raises `BadInput`."""
    if len(content) > max_bytes:
        raise BadInput(f"{source} is {len(content)} bytes, and the limit is {max_bytes}")
    try:
        return _Reader(max_values).read(content)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        before, found, _ = content.partition("\xa0".encode())
        if found:
            problem += f" (line {len((before + found).splitlines())} has a no-break space)"
        raise BadInput(f"{source}{line}: {problem}") from None
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise BadInput(f"{source} is not YAML text in UTF-8: {reason}") from None


class _Loader(yaml.SafeLoader):
    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            problem = f"nested more than {MAX_DEPTH} levels deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class _Reader:
    """Leaves every scalar as text for its key's type to read, so `off` and `3.10` survive."""

    def __init__(self, max_values: int) -> None:
        self._values = 0
        self._max_values = max_values

    def read(self, content: bytes) -> Any:
        root = yaml.compose(content, _Loader)
        return None if root is None else self._value(root, 0)

    def _value(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        if self._values > self._max_values:
            raise _refusal(node, f"more than {self._max_values} values once aliases are expanded")
        if depth > MAX_DEPTH:
            raise _refusal(node, f"aliases nest more than {MAX_DEPTH} levels deep")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, depth + 1) for item in node.value]
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise _refusal(node, f"{node.tag} reads as a YAML tag: put the value in quotes")
        return None if node.tag == _NULL else node.value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, child in node.value:
            value = self._value(child, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal(key, "a key must be text")
            if key.tag == _MERGE:
                for parent in value if isinstance(value, list) else [value]:
                    if not isinstance(parent, dict):
                        raise _refusal(key, "<< needs keys and values to merge")
                    inherited = parent | inherited
            elif key.value in own:
                raise _refusal(key, f"duplicate key {key.value!r}")
            else:
                own[key.value] = value
        # A key with nothing after it takes its default.
        return {key: value for key, value in (inherited | own).items() if value is not None}


def _refusal(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _verification(document: object, source: str) -> object:
    """Other tools' keys may stand beside ours, but a slip must not silently drop the policy."""
    if document is None:
        return {}
    if not isinstance(document, dict):
        raise BadInput(f"{source}: expected a top-level key {_ROOT!r}, got {_shown(document)}")
    if _ROOT in document:
        return document[_ROOT]
    for key in document:
        if get_close_matches(key.lower(), [_ROOT], cutoff=0.85):
            raise BadInput(f"{source}: unknown key {key!r} (did you mean {_ROOT!r}?)")
        if key in _keys(Policy):
            raise BadInput(f"{source}: {key!r} must be indented under a top-level key {_ROOT!r}")
    return {}


def _describe(detail: ErrorDetails) -> str:
    place = ".".join(map(str, (_ROOT, *detail["loc"])))
    if detail["type"] == "extra_forbidden":
        return f"unknown key {place}{_hint(str(detail['loc'][-1]))}"
    if detail["type"] == "missing":
        return f"{place} is missing"
    if detail["type"] == "value_error":
        return f"{place}: {detail['msg'].removeprefix('Value error, ')}"
    expected = _EXPECTED.get(detail["type"], detail["msg"].replace("Input should", "should"))
    return f"{place}: {expected}, got {_shown(detail['input'])}"


def _hint(key: str) -> str:
    known = {name.lower(): name for name in _keys(*Section.__subclasses__())}
    close = [known[name] for name in get_close_matches(key.lower(), known, n=1, cutoff=0.75)]
    if close == [key]:
        return " (it belongs in another section)"
    return f" (did you mean {close[0]!r}?)" if close else ""


def _keys(*sections: type[Section]) -> Iterable[str]:
    return {
        field.alias or name for section in sections for name, field in section.model_fields.items()
    }


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "keys and values"
    return "nothing" if value is None else repr(str(value)[:60])
