"""Text for a result that is the same whenever the result is. It never trusts `==`."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any, List, Tuple

_ADDRESS = re.compile(r"(?<=[ =(])0x[0-9a-fA-F]{8,16}\b|(?<=id=')\d+")
_MAX_TEXT, _MAX_ITEMS, _MAX_DEPTH = 4000, 200, 6
_BRACKETS: Any = {list: "[]", tuple: "()", set: "{}", frozenset: "{}"}


def show(value: Any) -> Tuple[str, bool]:
    """The text, and whether it is source for an equal value."""
    inexact: List[bool] = []
    text = _show(value, 0, inexact).encode(errors="backslashreplace").decode()
    return text[:_MAX_TEXT], not inexact and len(text) <= _MAX_TEXT


def message(error: BaseException) -> str:
    try:
        return _ADDRESS.sub("0x", str(error))[:300]
    except Exception:
        return ""


def equals_anything(value: Any, depth: int = 0) -> bool:
    kind: Any = type(value)
    if kind in (list, tuple, dict) and depth < 2:
        parts = itertools.islice(value.values() if kind is dict else value, 20)
        return any(equals_anything(part, depth + 1) for part in parts)
    if kind.__module__ == "builtins" or kind.__eq__ is object.__eq__:
        return False
    strangers: List[Any] = [object()]
    if isinstance(value, str):
        plain = str.__str__(value)
        strangers += [plain + "\u2603", plain[:-1] + "\u2603", plain[:-2] + "qz"][: len(plain)]
    elif isinstance(value, (int, float)):
        strangers.append(float.__add__(7919.0, value))
    try:
        return any((value == stranger) is True for stranger in strangers)
    except Exception:
        return False


def _show(value: Any, depth: int, inexact: List[bool]) -> str:
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, (str, bytes)):
        return str.__repr__(value) if isinstance(value, str) else bytes.__repr__(value)
    if isinstance(value, int):
        return int.__repr__(value) if value.bit_length() < 10000 else hex(value)
    if isinstance(value, float):
        # The last digits change with the order of operations, which is no change of behavior.
        rounded = float(f"{float.__float__(value):.12g}")
        if rounded != value or not math.isfinite(value):
            inexact.append(True)
        return repr(rounded)
    if depth < _MAX_DEPTH and isinstance(value, (dict, *_BRACKETS)):
        return _show_container(value, depth + 1, inexact)
    inexact.append(True)
    return _show_object(value, depth + 1, inexact)


def _show_container(value: Any, depth: int, inexact: List[bool]) -> str:
    if len(value) > _MAX_ITEMS:
        inexact.append(True)
    if isinstance(value, Mapping):
        pairs = itertools.islice(value.items(), _MAX_ITEMS)
        shown = (f"{_show(k, depth, inexact)}: {_show(v, depth, inexact)}" for k, v in pairs)
        return "{" + ", ".join(sorted(shown)) + "}"
    items = [_show(item, depth, inexact) for item in itertools.islice(value, _MAX_ITEMS)]
    kind = next(kind for kind in _BRACKETS if isinstance(value, kind))
    if kind in (set, frozenset):
        return "{" + ", ".join(sorted(items)) + "}" if items else "set()"
    comma = "," if kind is tuple and len(items) == 1 else ""
    return f"{_BRACKETS[kind][0]}{', '.join(items)}{comma}{_BRACKETS[kind][1]}"


def _show_object(value: Any, depth: int, inexact: List[bool]) -> str:
    kind: Any = type(value)
    if isinstance(value, type):
        return type.__repr__(value)
    if depth > _MAX_DEPTH or (callable(value) and kind.__module__ == "builtins"):
        return f"<{kind.__name__}>"
    try:
        if kind.__repr__ is not object.__repr__:
            return _ADDRESS.sub("0x", repr(value))
        if kind.__str__ is not object.__str__:
            return _ADDRESS.sub("0x", f"<{kind.__name__} {value}>")
        public = {name: part for name, part in vars(value).items() if not name.startswith("_")}
        return f"<{kind.__name__} {_show(public, depth + 1, inexact)}>"
    except Exception:
        return f"<{kind.__name__}>"
