"""Reading a plan's file, or a continue.json, on the caller's machine."""

import json
from typing import Any

from swarm_service.submitting.request import read_file
from verifiers.errors import BadInput

MOST_BYTES = 16 * 2**20
_MOST_VALUES = 1_000_000


def read_document(name: str) -> Any:
    """JSON if it is named so or is valid as such, and otherwise YAML."""
    content = read_file(name, "The file", MOST_BYTES)
    try:
        return json.loads(content, object_pairs_hook=_without_repeats, parse_constant=str)
    except _Repeated as error:
        raise BadInput(f"{name}: duplicate key {error.args[0]!r}") from None
    except RecursionError:
        raise BadInput(f"{name} is nested too deeply.") from None
    except ValueError as error:
        if name.lower().endswith(".json"):
            raise BadInput(f"{name} is not valid JSON: {error}.") from None
    from verifiers.policy.loading import read_yaml

    return read_yaml(content, name, max_bytes=MOST_BYTES, max_values=_MOST_VALUES)


class _Repeated(Exception):
    pass


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A null takes its default, as a YAML key with nothing after it does."""
    seen: set[str] = set()
    for key, _ in pairs:
        if key in seen:
            raise _Repeated(key)
        seen.add(key)
    return {key: value for key, value in pairs if value is not None}
