"""Reads source with tree-sitter: its functions, their statements, and which of them changed."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from verifiers.change import MODULE_LEVEL, Function
from verifiers.diff import ChangedFile

FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
)
_BLOCKS = ("program", "statement_block", "switch_case", "switch_default", "else_clause")
_NOT_RUN = (
    *("comment", "type_annotation", "type_arguments", "type_parameters", "accessibility_modifier"),
    *("interface_declaration", "type_alias_declaration", "ambient_declaration"),
    *("function_signature", "type_predicate_annotation", "asserts_annotation"),
)
_INERT = (*_NOT_RUN, "empty_statement", "import_statement", "statement_block", "hash_bang_line")
_BRANCHING = (
    *("if_statement", "ternary_expression", "for_statement", "for_in_statement", "while_statement"),
    *("do_statement", "catch_clause", "switch_case", "&&", "||", "??"),
)
_NAMED_BY = {
    **dict.fromkeys(
        ("variable_declarator", "public_field_definition", "method_definition"), "name"
    ),
    **dict.fromkeys(("class_declaration", "abstract_class_declaration", "internal_module"), "name"),
    **dict.fromkeys(("function_declaration", "generator_function_declaration"), "name"),
    "pair": "key",
    "assignment_expression": "left",
}
_LAYOUT = (*";,'\"{}()", "parenthesized_expression", "statement_block")
_PLUMBING = ("module", "exports", "prototype", "this")

# Replace the bytes from the first offset to the second.
Edit = tuple[int, int, str]


@cache
def _parser(with_markup: bool) -> Parser:
    grammar = tree_sitter_typescript
    return Parser(
        Language(grammar.language_tsx() if with_markup else grammar.language_typescript())
    )


@lru_cache(maxsize=64)
def parse(content: bytes) -> Node:
    """`<T>x` is a cast in one grammar and markup in the other, so the one that fits is taken."""
    root = _parser(False).parse(content).root_node
    other = _parser(True).parse(content).root_node if root.has_error else root
    return root if other.has_error and b"</" not in content else other


def is_typescript(path: str) -> bool:
    return posixpath.splitext(path)[1] in (".ts", ".tsx", ".mts", ".cts")


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def lines_of(node: Node) -> range:
    return range(line_of(node), node.end_point[0] + 2)


def walk(node: Node, enter: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """The nodes below `node`, in order. Those below one that is not to be entered are left out."""
    pending = node.children[::-1]
    while pending:
        yield (child := pending.pop())
        if enter(child):
            pending += child.children[::-1]


def edited(content: bytes, edits: Iterable[Edit]) -> bytes:
    """Edits at one offset keep their order."""
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[0]):
        pieces += [content[done:start], new.encode()]
        done = end
    return b"".join([*pieces, content[done:]])


def _is_definition(node: Node) -> bool:
    """A function, unless it only wraps the module, as `(function () { ... })()` and UMD do."""
    if node.type not in FUNCTIONS or not node.is_named or not node.parent:
        return False
    call = (
        node.parent.parent
        if node.parent.type in ("parenthesized_expression", "arguments")
        else node.parent
    )
    callee = call and call.type == "call_expression" and field(call, "function")
    inner = parts(callee)[0] if callee and callee.type == "parenthesized_expression" else callee
    return not (inner and inner.type in FUNCTIONS)


def holds_inline_tests(node: Node) -> bool:
    return node.type == "if_statement" and text(field(node, "condition")) == "(import.meta.vitest)"


def _outside_definitions(root: Node) -> Iterator[Node]:
    found = walk(root, lambda node: not (_is_definition(node) or holds_inline_tests(node)))
    return (node for node in found if not holds_inline_tests(node))


@lru_cache(maxsize=64)
def definitions(content: bytes) -> dict[str, Node]:
    """Functions and methods by dotted name. One inside a function is a part of that function."""
    found, seen = {}, Counter[str]()
    for node in filter(_is_definition, _outside_definitions(parse(content))):
        seen[name := _name(node)] += 1
        found[name if seen[name] == 1 else f"{name}#{seen[name]}"] = node
    return found


def _name(function: Node) -> str:
    names: list[str] = []
    node: Node | None = function
    while node:
        if node.type in _NAMED_BY:
            names[:0] = text(field(node, _NAMED_BY[node.type])).strip("'\"").split(".")
        node = node.parent
    kept = [" ".join(name.split()) for name in names if name not in _PLUMBING]
    return ".".join(kept) or text(field(function, "name")) or "default"


def is_statement(node: Node) -> bool:
    parent = node.parent
    if not parent or not node.is_named or node.type in _INERT:
        return False
    if parent.type in _BLOCKS:
        is_directive = node.type == "expression_statement" and parts(node)[0].type == "string"
        return not is_directive and node != field(parent, "value")
    bodies = (field(parent, "body"), field(parent, "consequence"))
    return parent.type.endswith("_statement") and node in bodies and node.type != "switch_body"


def statements(scope: Node) -> list[Node]:
    """Those of a function, after the function itself, or those outside any function."""
    if scope.parent:
        return [scope, *filter(is_statement, walk(scope))]
    outside = _outside_definitions(scope)
    return [node for node in outside if is_statement(node) and _is_computation(node)]


def _is_computation(statement: Node) -> bool:
    """Not an import, an export, or a statement that only defines functions or types."""
    inner = field(statement, "declaration") or field(statement, "value") or statement
    own = list(own_parts(inner))
    if inner.type in (*FUNCTIONS, *_NOT_RUN, "export_statement"):
        return False
    is_wiring = text(inner).startswith(("module.exports", "exports.")) or "require(" in text(inner)
    has_data = any(node.type in ("number", "regex", "true", "false") for node in own)
    has_text = any(node.type in ("string", "template_string", "call_expression") for node in own)
    return has_data or (has_text and not is_wiring)


def own_parts(statement: Node) -> Iterator[Node]:
    """A statement's nodes, less its types, and the statements and definitions under it."""
    outside = not _is_definition(statement) and not any(map(_is_definition, _above(statement)))

    def is_own(node: Node) -> bool:
        return not (
            node.type in _NOT_RUN or is_statement(node) or (outside and _is_definition(node))
        )

    return filter(is_own, walk(statement, is_own))


def _above(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _meaning(statement: Node) -> tuple[object, ...]:
    """Equal for two statements that differ only in layout, quotes, comments or annotations."""
    kept = (node for node in own_parts(statement) if node.type not in _LAYOUT)
    depth = sum(map(is_statement, _above(statement)))
    return (depth, *(node.type if node.child_count else node.text for node in kept))


def changed_functions(file: ChangedFile, before: bytes, after: bytes) -> list[Function]:
    added = file.added_lines
    near = added | {line for hunk in file.hunks for line in (hunk.start, hunk.start + 1)}
    old = definitions(before) | {MODULE_LEVEL: parse(before)}
    functions = []
    for name, node in (definitions(after) | {MODULE_LEVEL: parse(after)}).items():
        if near.isdisjoint(lines_of(node)) or (node.has_error and name != MODULE_LEVEL):
            continue
        own = [statement for statement in statements(node) if not statement.has_error]
        meanings = list(map(_meaning, own))
        known = list(map(_meaning, statements(old[name]))) if name in old else []
        unchanged = set(known)
        changed = [
            statement
            for statement, meaning in zip(own, meanings, strict=True)
            if meaning not in unchanged and not added.isdisjoint(lines_of(statement))
        ]
        if changed or (meanings != known and name != MODULE_LEVEL):
            functions.append(
                Function(
                    language="javascript",
                    path=file.path,
                    name=name,
                    first_line=line_of(node) if node.parent else 1,
                    last_line=lines_of(node)[-1],
                    changed_lines=tuple(sorted(set(map(line_of, changed)))),
                    branches=sum(n.type in _BRANCHING for s in changed for n in (s, *own_parts(s))),
                    is_new=name not in old,
                )
            )
    return functions


def scope_of(content: bytes, function: Function) -> Node | None:
    return parse(content) if function.is_module_level else definitions(content).get(function.name)


def changed_statements(content: bytes, function: Function) -> list[Node]:
    scope = scope_of(content, function)
    return (
        [node for node in statements(scope) if line_of(node) in function.changed_lines]
        if scope
        else []
    )
