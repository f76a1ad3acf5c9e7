"""Stryker's mutants of the changed lines.

Stryker writes one file that holds them all, so a warm runner only has to flip a switch.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tree_sitter import Node

from verifiers import cache
from verifiers.change import Function
from verifiers.languages.javascript import syntax, tools
from verifiers.languages.javascript.syntax import field, text
from verifiers.languages.javascript.watching import unchecked
from verifiers.languages.session import Mutant
from verifiers.record import digest
from verifiers.workspace import Workspace

_DIRECTIVE = re.compile(rb"Stryker(?= (disable|restore))")
_REPORTING = re.compile(
    r"(^|\.)_*(console|log|logger)\.\w+$|(^|\.)(debug|warn\w*|deprecate\w*|emitWarning)$"
)
_MESSAGE_NAME = re.compile(r"(?i)(msg|message|help|description|hint|reason)s?$")


def mutants(workspace: Workspace, function: Function, content: bytes) -> list[Mutant]:
    file = next(file for file in workspace.case.files if file.path == function.path)
    before = workspace.repository.read(workspace.case.base, file.old_path) or b""
    ranges = [
        [syntax.line_of(node), syntax.lines_of(node)[-1]]
        for changed in syntax.changed_functions(file, before, content)
        for node in syntax.changed_statements(content, changed)
    ]
    if not function.changed_lines:
        return []
    root, added = syntax.parse(content), file.added_lines
    own = set(syntax.changed_statements(content, function))
    found = []
    for raw in _instrumented(workspace, function.path, content, ranges)["mutants"]:
        node = root.named_descendant_for_byte_range(raw["start"], raw["end"])
        chain = list(_up_to_statement(node, content))
        is_changed = chain and chain[-1] in own and not added.isdisjoint(syntax.lines_of(chain[0]))
        if is_changed and not any(map(_only_reports, chain)):
            found.append(_mutant(function, content, raw, chain[-1]))
    return found


def mutated(workspace: Workspace, mutant: Mutant, content: bytes) -> tuple[bytes, str | None]:
    """The file to lay over `content`, and the switch that turns this mutant on in it."""
    folder = workspace.scratch / "stryker" / _name(mutant.path, content)
    listed = folder / "mutants.json"
    for raw in json.loads(listed.read_bytes())["mutants"] if listed.exists() else ():
        if _edit(content, raw) == (mutant.start, mutant.end, mutant.text):
            return (folder / "switched").read_bytes(), raw["id"]
    lines = content.split(b"\n")
    lines[mutant.start - 1 : mutant.end] = [mutant.text.removesuffix("\n").encode()]
    return unchecked(b"\n".join(lines)), None


def _name(path: str, content: bytes) -> str:
    return digest(path, content)[:24]


def _instrumented(workspace: Workspace, path: str, content: bytes, ranges: list[list[int]]) -> Any:
    def write(folder: Path) -> None:
        # A patch may not excuse its own lines. The replacement has the same length.
        source = _DIRECTIVE.sub(b"       ", content).decode(errors="replace")
        answer = tools.ask(workspace, "mutate", {"name": path, "content": source, "ranges": ranges})
        (folder / "switched").write_bytes(unchecked(answer.pop("switched").encode()))
        (folder / "mutants.json").write_text(json.dumps(answer))

    folder = cache.entry(workspace.scratch, "stryker", _name(path, content), write, user=None)
    return json.loads((folder / "mutants.json").read_bytes())


def _up_to_statement(node: Node | None, content: bytes) -> Iterator[Node]:
    definitions = syntax.definitions(content).values()
    while node:
        yield node
        if syntax.is_statement(node) or node in definitions:
            return
        node = node.parent


def _only_reports(node: Node) -> bool:
    """Logging and the text of messages, which no test need pin down."""
    callee = text(field(node, "function") or field(node, "constructor"))
    name = text(field(node, "key") or field(node, "name") or field(node, "left"))
    match node.type:
        case "call_expression" | "new_expression":
            return bool(_REPORTING.search(callee) or re.search(r"(Error|Exception)$", callee))
        case "string" | "template_string":
            return len(text(node).split()) >= 4
        case "pair" | "variable_declarator" | "assignment_expression":
            return bool(_MESSAGE_NAME.search(name) and re.search(r"[\"'`].* .*[\"'`]", text(node)))
        case "if_statement" if not field(node, "alternative"):
            body = (part for part in syntax.walk(node) if syntax.is_statement(part))
            return all(
                s.type == "expression_statement" and _only_reports(syntax.parts(s)[0]) for s in body
            )
    return node.type == "throw_statement"


def _edit(content: bytes, raw: dict[str, Any]) -> tuple[int, int, str]:
    """The first and last line that a mutant replaces, and their new text."""
    start, end = raw["start"], raw["end"]
    first, last = content.rfind(b"\n", 0, start) + 1, content.find(b"\n", end) + 1 or len(content)
    new = content[first:start] + raw["replacement"].encode() + content[end:last]
    lines = (content.count(b"\n", 0, offset) + 1 for offset in (start, end))
    return next(lines), next(lines), new.decode(errors="replace")


def _mutant(function: Function, content: bytes, raw: dict[str, Any], statement: Node) -> Mutant:
    start, end, new = _edit(content, raw)
    old = b" ".join(content.split(b"\n")[start - 1 : end]).decode(errors="replace")
    return Mutant(
        path=function.path,
        function=function.key,
        line=syntax.line_of(statement),
        start=start,
        end=end,
        text=new,
        before=" ".join(old.split()),
        after=" ".join(new.split()),
        unit=raw["id"],
    )
