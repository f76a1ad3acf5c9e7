"""Puts a mutant into the functions that a warm process has already loaded."""

import gc
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Dict, Iterator, List, Tuple

from . import link
from .link import Message, settings

_functions: Dict[int, List[FunctionType]] = {}
_codes: Dict[Tuple[str, str, int], List[CodeType]] = {}
_swapped: List[Tuple[FunctionType, CodeType]] = []


def index_functions() -> None:
    """Find the live functions of the changed files, however they are wrapped or stored."""
    if _functions:
        return
    paths = {link.absolute(path) for path, _ in settings["watched"]}
    for thing in gc.get_objects():
        if type(thing) is FunctionType and thing.__code__.co_filename in paths:
            code = thing.__code__
            _functions.setdefault(id(code), []).append(thing)
            _codes.setdefault(_key(code), []).append(code)


def apply(mutant: Message) -> bool:
    """False if only a new import can do it."""
    unit, path = mutant["unit"], link.absolute(mutant["path"])
    key = (path, unit["name"], unit["line"])
    try:
        module = _compiled("\n" * unit["blank"] + unit["source"], path)
        new = next(code for code in _nested(module) if _key(code) == key)
        for old in _codes[key]:
            _replace(old, new)
    except (KeyError, StopIteration, SyntaxError, ValueError):
        return False
    return True


def undo() -> None:
    while _swapped:
        function, code = _swapped.pop()
        function.__code__ = code


def _replace(old: CodeType, new: CodeType) -> None:
    for function in _functions.get(id(old), ()):
        if old.co_freevars != new.co_freevars:
            raise ValueError("the closure differs")
        function.__code__ = new
        _swapped.append((function, old))
    # Closures that were made at import, such as a decorator's wrappers.
    for name in {code.co_name for code in _inner(old)}:
        olds, news = ([c for c in _inner(code) if c.co_name == name] for code in (old, new))
        if len(olds) == len(news):
            for pair in zip(olds, news):
                _replace(*pair)


@lru_cache(maxsize=1)
def _compiled(source: str, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _key(code: CodeType) -> Tuple[str, str, int]:
    return code.co_filename, code.co_name, code.co_firstlineno


def _inner(code: CodeType) -> List[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _nested(code: CodeType) -> Iterator[CodeType]:
    for inner in _inner(code):
        yield inner
        yield from _nested(inner)
