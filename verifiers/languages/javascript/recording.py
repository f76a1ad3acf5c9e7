"""Rewrites tests so that probe/recorder.cjs sees their calls, and gives those calls signatures."""

import json
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from verifiers.change import Change
from verifiers.languages.javascript import syntax
from verifiers.languages.javascript.literals import NEW
from verifiers.languages.javascript.modules import Declaration, Modules, bindings
from verifiers.languages.javascript.signatures import signature
from verifiers.languages.javascript.syntax import Edit, field, parts, text
from verifiers.languages.javascript.watching import at_entry, unchecked
from verifiers.languages.session import RecordedCall, Recording, Signature
from verifiers.paths import is_test_file
from verifiers.values import Attribute, Call, Name, Result, Value, decode, encode

_HOOKS = "globalThis.__swarm"
# Transformers look for these by name, and none of them is the project's.
_RUNNERS_OWN = re.compile(
    r"(super|import|require|eval|vi|vitest|jest|expect\w*|assert\w*|[xf]?(it|test|describe))\b"
)


def rewritten(
    modules: Modules, change: Change, sources: dict[str, bytes], tests: Sequence[str]
) -> dict[str, bytes]:
    files = dict(sources)
    for path, content in sources.items():
        files[path] = unchecked(syntax.edited(content, _entries(modules, change, path, content)))
    for path in filter(modules.content, tests):
        content = sources.get(path) or modules.content(path)
        root = syntax.parse(content)
        files[path] = unchecked(
            syntax.edited(content, [*_names(modules, path, root), *_calls(root)])
        )
    return files


def _entries(modules: Modules, change: Change, path: str, content: bytes) -> Iterator[Edit]:
    for key, name in _public_names(modules, change).items():
        node = syntax.definitions(content).get(key.removeprefix(f"{path}::"))
        if not node:
            continue
        listed = [field(one, "pattern") or one for one in parts(field(node, "parameters"))]
        names = list(map(text, listed)) or [text(field(node, "parameter"))]
        is_arrow = node.type == "arrow_function"
        if not is_arrow or all(re.fullmatch(r"(\.\.\.)?[\w$]*", one) for one in names):
            values = f"[{', '.join(names)}]" if is_arrow else "arguments"
            who = f"{json.dumps(name.module)}, {json.dumps(name.name)}"
            yield from at_entry(node, f"{_HOOKS}?.enter({who}, {values})")


def _public_names(modules: Modules, change: Change) -> dict[str, Name]:
    names = {}
    for function in change.functions:
        node = syntax.definitions(modules.content(function.path)).get(function.name)
        if name := node and modules.public_name(function.path, node):
            names[function.key] = name
    return names


def _names(modules: Modules, path: str, root: Node) -> Iterator[Edit]:
    """A name may be only a type's, which is gone when the file runs."""
    for binding in bindings(root):
        target = modules.packages.resolve(path, binding.specifier)
        is_own = binding.specifier.startswith((".", "@/", "~/", "#")) or target
        if is_own and not (target and is_test_file(target)) and _is_value(root, binding.local):
            module = json.dumps(_module(path, binding.specifier, target))
            note = f"{_HOOKS}.name({binding.local}, {module}, {json.dumps(binding.name)})"
            end = binding.statement.end_byte
            yield end, end, f";try {{ {note} }} catch {{}};"


def _module(importer: str, specifier: str, target: str | None) -> str:
    if target or not specifier.startswith("."):
        return f"./{target}" if target else specifier
    return f"./{importer.rpartition('/')[0] or '.'}/{specifier}"


def _is_value(root: Node, name: str) -> bool:
    used = rb"(?<![\w$.])%s(?![\w$])" % re.escape(name.encode())
    for found in re.finditer(used, root.text or b""):
        start = root.start_byte + found.start()
        node = root.descendant_for_byte_range(start, start + 1)
        parent = node and node.type == "identifier" and node.parent
        if parent and not re.match(r"import_|namespace_import|nested_type|type_query", parent.type):
            return True
    return False


def _calls(root: Node) -> Iterator[Edit]:
    for node in syntax.walk(root):
        callee = field(node, "function") or field(node, "constructor")
        if not callee or node.type not in ("call_expression", "new_expression"):
            continue
        is_new, source = node.type == "new_expression", text(callee)
        target = callee if is_new or callee.type == "identifier" else field(callee, "object")
        if target and not _RUNNERS_OWN.match(source) and not re.search(r"\?\.|\.#", source):
            yield target.start_byte, target.start_byte, f"{'(' * is_new}{_HOOKS}.watch("
            yield target.end_byte, target.end_byte, f"){')' * is_new}"


def with_signatures(recording: Recording, modules: Modules, change: Change) -> Recording:
    signatures: dict[str, Signature | None] = {}

    def signed(call: RecordedCall, earlier: Sequence[RecordedCall] = ()) -> RecordedCall:
        value = decode(call.value)
        found = _declaration(modules, value.callee, earlier) if isinstance(value, Call) else None
        if not found:
            return call
        key = f"{found.path}:{syntax.line_of(found.node)}"
        if key not in signatures:
            signatures[key] = signature(modules, found)
        return call.model_copy(update={"signature": key}) if signatures[key] else call

    entries = _public_names(modules, change).items()
    return Recording(
        calls={
            test: tuple(signed(one, all_) for one in all_) for test, all_ in recording.calls.items()
        },
        direct=tuple(map(signed, recording.direct)),
        entries={key: signed(RecordedCall(value=encode(Call(name)))) for key, name in entries},
        signatures={key: one for key, one in signatures.items() if one},
    )


def _declaration(
    modules: Modules, value: Value, calls: Sequence[RecordedCall]
) -> Declaration | None:
    """The function that a callee names, or the class of an object made with `new`."""
    match value:
        case Name(module=module) if module:
            return modules.find(value)
        case Call(callee=Attribute(owner=maker, name=name)) if name == NEW:
            return _declaration(modules, maker, calls)
        case Result(step=step) if step < len(calls):
            return _declaration(modules, decode(calls[step].value), calls[:step])
        case Attribute(owner=owner, name=name):
            found = _declaration(modules, owner, calls)
            return found if name == NEW else found and modules.member(found, name)
    return None
