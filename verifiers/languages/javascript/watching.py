"""Puts a probe before each statement of the changed functions. Every line keeps its number."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from verifiers.change import Change, Function
from verifiers.languages.javascript import syntax
from verifiers.languages.javascript.syntax import Edit, field, line_of


def watched(change: Change, path: str, content: bytes) -> bytes:
    """The probes pass a type check, which ts-jest and ts-node make as they load the file."""
    scope = "(globalThis as any)" if syntax.is_typescript(path) else "globalThis"
    edits: list[Edit] = []
    for function in (function for function in change.functions if function.path == path):
        for node in _places(content, function):
            probe = f"void {scope}.__swarm?.at({change.place(path, line_of(node))})"
            is_scope = node == syntax.definitions(content).get(function.name)
            edits += at_entry(node, probe) if is_scope else _before(node, probe)
    # What closes an earlier statement goes ahead of what opens the next.
    return syntax.edited(content, sorted(edits, key=lambda edit: edit[2] not in "})"))


def _places(content: bytes, function: Function) -> Sequence[Node]:
    if function.is_module_level:
        return syntax.changed_statements(content, function)
    scope = syntax.scope_of(content, function)
    return syntax.statements(scope) if scope and not scope.has_error else ()


def at_entry(function: Node, expression: str) -> Iterator[Edit]:
    body = field(function, "body")
    if body and body.type != "statement_block":
        yield body.start_byte, body.start_byte, f"({expression}, "
        yield body.end_byte, body.end_byte, ")"
    elif body:
        offset = body.start_byte + 1
        for node in syntax.parts(body):
            if not (_calls_super(node) or syntax.text(node).startswith(("'use ", '"use '))):
                break
            offset = node.end_byte
        yield offset, offset, f";{expression};"


def _before(statement: Node, probe: str) -> Iterator[Edit]:
    start, end, parent = statement.start_byte, statement.end_byte, statement.parent
    if _calls_super(statement):
        yield end, end, f";{probe};"
    elif parent and parent.type in ("program", "statement_block", "switch_case", "switch_default"):
        # TypeScript wants nothing between a function's overloads and its body.
        earlier = statement.prev_named_sibling
        if not (earlier and earlier.type == "function_signature"):
            yield start, start, f"{probe};"
    elif parent and parent.type != "labeled_statement":
        yield start, start, f"{{{probe};"
        yield end, end, "}"


def _calls_super(statement: Node) -> bool:
    return syntax.text(statement).startswith("super(")


def unchecked(content: bytes) -> bytes:
    """For a rewritten file that would not pass a type check."""
    first, newline, rest = content.removeprefix(b"\xef\xbb\xbf").partition(b"\n")
    if first.startswith(b"#!"):
        return first + b"\n// @ts-nocheck\n" + rest
    return b"// @ts-nocheck\n" + first + newline + rest
