"""Copies of a test, each with one literal varied wherever the test's new lines have it."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, zip_longest
from typing import Any, cast

from verifiers.languages.language import VariedTest
from verifiers.languages.python import syntax

Edit = Callable[[Any], None]

_WORD = re.compile(r"(__|[^\w\s]+|^)([A-Za-z]+)")
_MOST_WORDS = 8


def varied_tests(
    content: bytes, test: str, new_lines: set[int], most: int
) -> tuple[bytes, list[VariedTest]]:
    """The file with the copies added below the test, and the copies."""
    name = test.partition("::")[2]
    module = syntax.parse(content)
    node = dict(syntax.definitions(module)).get(name.replace("::", ".")) if module else None
    if module is None or node is None:
        return content, []
    own = set(range(node.lineno, syntax.last_line(node) + 1))
    new_lines = (new_lines & own) or own
    seen = {ast.unparse(node)}
    variants: list[VariedTest] = []
    texts: list[str] = []
    for focus, edit in islice(_edits(module, node, new_lines), 2 * most):
        before = _sliced(node, focus, new_lines)
        after = copy.deepcopy(before)
        for part in _parts(after.body, new_lines):
            edit(part)
        if len(variants) == most or (text := ast.unparse(after)) in seen:
            continue
        seen.add(text)
        old = set(ast.unparse(before).splitlines())
        changed = "\n".join(line.strip() for line in text.splitlines() if line not in old)
        if not changed:
            continue
        after.name += f"_varied_{len(variants) + 1}"
        texts.append(ast.unparse(after))
        variants.append(VariedTest(f"{test}_varied_{len(variants) + 1}", changed, texts[-1]))
    lines = content.splitlines(keepends=True)
    indent = lines[node.lineno - 1][: node.col_offset]
    added = (indent + line.encode() + b"\n" for text in texts for line in ["", *text.split("\n")])
    end = syntax.last_line(node)
    return b"".join([*lines[:end], b"\n", *added, *lines[end:]]), variants


def _parts(statements: list[ast.stmt], lines: set[int]) -> Iterator[Any]:
    for statement in statements:
        for part in ast.walk(statement):
            if isinstance(part, ast.Constant | ast.keyword | ast.Call) and part.lineno in lines:
                yield part


def _is_assertion(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return getattr(statement.value.func, "attr", "").startswith("assert")
    return isinstance(statement, ast.Assert)


def _sliced(node: Any, focus: ast.stmt, new_lines: set[int]) -> Any:
    """The test with only the assertions that an edit in `focus` is meant for."""

    def is_kept(statement: ast.stmt) -> bool:
        if statement is focus or not _is_assertion(statement):
            return True
        return not _is_assertion(focus) and any(_parts([statement], new_lines))

    sliced = copy.copy(node)
    sliced.body = list(filter(is_kept, node.body))
    return sliced


def _edits(module: ast.Module, node: Any, new_lines: set[int]) -> Iterator[tuple[ast.stmt, Edit]]:
    """Each literal gets its first edit before any gets its second."""
    words = Counter(pair for part in ast.walk(module) for pair in _WORD.findall(_text(part)))
    body = node.body[1:] if ast.get_docstring(node) else node.body
    by_literal = [
        [(statement, edit) for edit in _edits_of(part, words)]
        for statement in body
        for part in _parts([statement], new_lines)
    ]
    return (each for group in zip_longest(*by_literal) for each in group if each)


def _text(part: ast.AST) -> str:
    text = part.arg if isinstance(part, ast.keyword) else getattr(part, "value", None)
    return text if isinstance(text, str) and len(text) < 200 else ""


def _edits_of(part: Any, words: Counter[tuple[str, str]]) -> Iterator[Edit]:
    if isinstance(part, ast.Call):
        yield from (partial(_drop_keyword, each.arg) for each in part.keywords if each.arg)
    elif text := _text(part):
        # Words that follow the same mark elsewhere in the file are likely of the same kind.
        for mark, word in _WORD.findall(text)[-2:]:
            alike = (new for (its, new), _ in words.most_common() if its == mark and new != word)
            if mark:
                yield from (
                    partial(_reword, mark + word, mark + new) for new in islice(alike, _MOST_WORDS)
                )
            elif isinstance(part, ast.Constant):
                yield from (partial(_reword, word, new) for new in (word.swapcase(), f"{word}_2"))
    elif isinstance(part, ast.Constant) and isinstance(old := part.value, int | float):
        others = [not old] if isinstance(old, bool) else [-old, old + 1, old - 1, old + 2, 0]
        yield from (partial(_replace, old, new) for new in others if new != old)


def _replace(old: object, new: Any, part: Any) -> None:
    if isinstance(part, ast.Constant) and type(part.value) is type(old) and part.value == old:
        # `ast.unparse` gives a negative constant no brackets, even before `**`.
        part.value = cast("Any", _Negative(new)) if new < 0 else new


class _Negative:
    def __init__(self, number: float) -> None:
        self.number = number

    def __repr__(self) -> str:
        return f"({self.number})"


def _reword(old: str, new: str, part: Any) -> None:
    start = "(?<![A-Za-z])" if old[0].isalpha() else ""
    text = re.sub(f"{start}{re.escape(old)}(?![A-Za-z])", lambda _: new, _text(part))
    if isinstance(part, ast.keyword) and text.isidentifier():
        part.arg = text
    elif isinstance(part, ast.Constant) and text:
        part.value = text


def _drop_keyword(name: str, part: Any) -> None:
    if isinstance(part, ast.Call):
        part.keywords = [each for each in part.keywords if each.arg != name]
