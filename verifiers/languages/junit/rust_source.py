"""Rust's inline tests, which share a file with the code that they judge."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_FOR_TESTS = re.compile(rb"#\[(cfg\((all\()?test[,)]|(\w+::)*(test|rstest)[\](])")
_LEADING = ("attribute_item", "line_comment", "block_comment")


class _Item(NamedTuple):
    """An item with its attributes, and the inline modules that it lies in."""

    modules: tuple[bytes, ...]
    start: int
    node: "Node"
    for_tests: bool


def with_tests(code: bytes, tests: bytes) -> bytes:
    """`code`, with the items of `tests` that only tests compile in place of its own."""
    own, theirs = ([item for item in _items(text) if item.for_tests] for text in (code, tests))
    texts = [tests[item.start : item.node.end_byte] for item in theirs]
    if texts == [code[item.start : item.node.end_byte] for item in own]:
        return code
    ends = {
        (*item.modules, _name(item.node)): item.node.end_byte - 1
        for item in _items(code)
        if item.node.type == "mod_item" and not item.for_tests and _body(item.node)
    } | {(): len(code)}
    # The lines that are left keep their numbers.
    edits = [
        (item.start, item.node.end_byte, b"\n" * code.count(b"\n", item.start, item.node.end_byte))
        for item in own
    ]
    edits += [
        (ends[item.modules], ends[item.modules], b"\n" + text + b"\n")
        for item, text in zip(theirs, texts, strict=True)
        if item.modules in ends
    ]
    parts, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[0]):
        parts += [code[done:start], text]
        done = end
    return b"".join([*parts, code[done:]])


def test_source(content: bytes, name: Sequence[str]) -> tuple[int, str] | None:
    wanted = tuple(part.encode() for part in name)
    for item in _items(content, into_tests=True):
        path = (*item.modules, _name(item.node))
        if item.node.type == "function_item" and item.for_tests and wanted[-len(path) :] == path:
            text = content[item.start : item.node.end_byte].decode(errors="replace")
            return content.count(b"\n", 0, item.start) + 1, text
    return None


def _items(content: bytes, *, into_tests: bool = False) -> Iterator[_Item]:
    pending: list[tuple[tuple[bytes, ...], Node]] = [((), _parser().parse(content).root_node)]
    for modules, parent in pending:
        attributes: list[Node] = []
        for node in parent.named_children:
            if node.type in _LEADING:
                attributes += [node] if node.type == "attribute_item" else []
                continue
            marks = (b"".join((attribute.text or b"").split()) for attribute in attributes)
            for_tests = any(map(_FOR_TESTS.match, marks))
            yield _Item(modules, [*attributes, node][0].start_byte, node, for_tests)
            attributes = []
            if node.type == "mod_item" and (body := _body(node)) and (into_tests or not for_tests):
                pending.append(((*modules, _name(node)), body))


def _name(node: "Node") -> bytes:
    name = node.child_by_field_name("name")
    return (name and name.text) or b""


def _body(node: "Node") -> "Node | None":
    return node.child_by_field_name("body")


@cache
def _parser() -> "Parser":
    import tree_sitter_rust
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_rust.language()))
