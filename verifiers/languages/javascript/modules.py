"""Follows names through a tree's imports and exports, to where they are declared."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from verifiers.languages.javascript import syntax
from verifiers.languages.javascript.literals import string_value
from verifiers.languages.javascript.packages import Packages, is_source
from verifiers.languages.javascript.syntax import field, parts, text
from verifiers.values import Name

_MAX_HOPS = 12
_COMMONJS_EXPORT = re.compile(r"(?:module\.)?exports(?:\.([\w$]+))?")


class Binding(NamedTuple):
    """`local` stands for the export `name` of `specifier`, or for all of it if `name` is empty."""

    local: str
    specifier: str
    name: str
    statement: Node


class Declaration(NamedTuple):
    path: str
    node: Node


def bindings(root: Node) -> Iterator[Binding]:
    """What a file imports or requires at its top level."""
    for statement in parts(root):
        if statement.type == "import_statement":
            yield from _imported(statement)
        elif statement.type in ("lexical_declaration", "variable_declaration"):
            for declarator in parts(statement):
                yield from _required(declarator, statement)


def _specifier(node: Node) -> str:
    return string_value(parts(field(node, "source")))


def _imported(statement: Node) -> Iterator[Binding]:
    specifier = _specifier(statement)
    for node in syntax.walk(statement):
        if node.type == "import_specifier":
            name = text(field(node, "name"))
            yield Binding(text(field(node, "alias")) or name, specifier, name, statement)
        elif node.type == "identifier" and node.parent and node.parent.type != "import_specifier":
            name = "" if node.parent.type == "namespace_import" else "default"
            yield Binding(text(node), specifier, name, statement)


def _required(declarator: Node, statement: Node) -> Iterator[Binding]:
    loads = r"""(?:require|await import)\(\s*['"]([^'"]+)['"]\s*\)(?:\.([\w$]+))?"""
    found, target = re.fullmatch(loads, text(field(declarator, "value"))), field(declarator, "name")
    if found and target and target.type == "identifier":
        yield Binding(text(target), found[1], found[2] or "", statement)
    for part in parts(target) if found and not found[2] else ():
        if found and (pair := re.fullmatch(r"([\w$]+)(?:\s*:\s*([\w$]+))?", text(part))):
            yield Binding(pair[2] or pair[1], found[1], pair[1], statement)


class Modules:
    def __init__(self, packages: Packages) -> None:
        self.packages = packages

    def content(self, path: str) -> bytes:
        return (
            self.packages.files.text(path).encode()
            if is_source(path) or path.endswith(".d.ts")
            else b""
        )

    def find(self, name: Name) -> Declaration | None:
        """What a scenario's name stands for."""
        top, *members = name.name.split(".")
        found = self.exported(name.module.removeprefix("./"), top or "default")
        if not found and top == "default" and members:
            found = self.exported(name.module.removeprefix("./"), members.pop(0))
        for member in members:
            found = found and self.member(found, member)
        return found

    def member(self, owner: Declaration, name: str) -> Declaration | None:
        if owner.node.type == "program":
            return self.exported(owner.path, name)
        for node in parts(field(owner.node, "body") or owner.node):
            if text(field(node, "name") or field(node, "key") or node) == name:
                value = field(node, "value") or node
                is_name = value.type.endswith("identifier")
                return (
                    self.local(owner.path, text(value))
                    if is_name
                    else Declaration(owner.path, value)
                )
        return None

    def public_name(self, path: str, function: Node) -> Name | None:
        """How a script can call a function of this file, if the file exports it."""
        for name, _ in self._exports(path):
            found = self.exported(path, name)
            if found and found.path == path and found.node.byte_range == function.byte_range:
                return Name(f"./{path}", name)
        return None

    def export_names(self, path: str) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._exports(path)))

    def exported(self, path: str, name: str, hops: int = 0) -> Declaration | None:
        if hops > _MAX_HOPS:
            return None
        for exported, node in self._exports(path):
            if exported == name:
                return self._followed(path, node, hops)
        for statement in parts(syntax.parse(self.content(path))):
            if re.match(r"export (type )?\* from", text(statement)):
                other = self.packages.resolve(path, _specifier(statement))
                if found := other and self.exported(other, name, hops + 1):
                    return found
        return None

    def local(self, path: str, name: str, hops: int = 0) -> Declaration | None:
        """Of a function's overloads, the one with the body."""
        root = syntax.parse(self.content(path))
        for declared, node in _declarations(root):
            if declared == name and hops <= _MAX_HOPS:
                return self._followed(path, node, hops)
        for binding in bindings(root):
            if binding.local == name:
                return self._from(path, binding.specifier, binding.name, hops)
        return None

    def _from(self, path: str, specifier: str, name: str, hops: int) -> Declaration | None:
        other = self.packages.resolve(path, specifier)
        if other and not name:
            return Declaration(other, syntax.parse(self.content(other)))
        return self.exported(other, name, hops + 1) if other else None

    def _followed(self, path: str, node: Node, hops: int) -> Declaration | None:
        if node.type in ("export_specifier", "namespace_export"):
            statement = node.parent and (node.parent.parent if field(node, "name") else node.parent)
            name = text(field(node, "name"))
            if statement and field(statement, "source"):
                return self._from(path, _specifier(statement), name, hops)
            return self.local(path, name, hops + 1)
        if node.type.endswith("identifier"):
            return self.local(path, text(node), hops + 1)
        return Declaration(path, node)

    def _exports(self, path: str) -> Iterator[tuple[str, Node]]:
        for statement in parts(syntax.parse(self.content(path))):
            if statement.type == "export_statement":
                yield from _exported_by(statement)
            elif statement.type == "expression_statement":
                yield from _assigned_by(parts(statement)[0])


def _declarations(parent: Node) -> Iterator[tuple[str, Node]]:
    for node in parts(parent):
        if node.type in ("export_statement", "lexical_declaration", "variable_declaration"):
            yield from _declarations(node)
        elif node.type == "variable_declarator":
            if (value := field(node, "value")) and not text(value).startswith("require("):
                yield text(field(node, "name")), value
        elif node.type.endswith("_declaration") and field(node, "name"):
            yield text(field(node, "name")), node


def _exported_by(statement: Node) -> Iterator[tuple[str, Node]]:
    inner = field(statement, "declaration") or field(statement, "value")
    if inner and any(child.type == "default" for child in statement.children):
        yield from [("default", inner)] if inner.type != "function_signature" else []
    elif inner:
        yield from _declarations(statement)
    for node in () if inner else syntax.walk(statement):
        if node.type == "export_specifier":
            yield text(field(node, "alias") or field(node, "name")), node
        elif node.type == "namespace_export":
            yield text(parts(node)[0]), node


def _assigned_by(assignment: Node) -> Iterator[tuple[str, Node]]:
    found = _COMMONJS_EXPORT.fullmatch(text(field(assignment, "left")))
    if found and (value := field(assignment, "right")):
        yield found[1] or "default", value
        for node in parts(value) if value.type == "object" and not found[1] else ():
            yield (
                text(field(node, "key") or field(node, "name") or node),
                field(node, "value") or node,
            )
