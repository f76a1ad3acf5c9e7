"""The examples in a function's JSDoc, written as `call(...) // => result`, on one line or two."""

import re

from verifiers.change import Function
from verifiers.languages.javascript import literals, syntax, writing
from verifiers.languages.javascript.modules import Modules
from verifiers.languages.language import Example
from verifiers.values import Call, Group, Name, Source, Value, is_scalar, mapped

_EXAMPLE = re.compile(
    r"^[ \t*]*(?P<call>[\w$.]+\(.*\));?\s*(?:\n[ \t*]*)?"
    r"//\s*(?:=>|->|→|[Rr]eturns?:?|[Rr]esult:|[Oo]utput:)?\s*(?P<result>.+?);?\s*$",
    re.MULTILINE,
)


def examples(modules: Modules, function: Function) -> list[Example]:
    node = statement = syntax.definitions(modules.content(function.path)).get(function.name)
    while statement and statement.parent and statement.parent.parent:
        statement = statement.parent
    comment = statement and statement.prev_sibling
    name = node and modules.public_name(function.path, node)
    if not name or not comment or comment.type != "comment":
        return []
    found, text = [], syntax.text(comment)
    for match in _EXAMPLE.finditer(text):
        try:
            call, result = map(literals.read_expression, match.group("call", "result"))
            shown = _shown(result)
        except ValueError:
            continue
        if isinstance(call, Call) and call.callee == Name("", function.name):
            script = writing.script((Call(name, call.arguments),))
            line = syntax.line_of(comment) + text.count("\n", 0, match.start("call"))
            found.append(Example(script, shown, "returned", line))
    return found


def _shown(value: Value) -> str:
    """As `literal` of probe/values.cjs has it."""

    def in_order(part: Value) -> Value:
        if not (is_scalar(part) or isinstance(part, Group | Source)):
            raise ValueError("not a literal")
        if isinstance(part, Group) and part.kind == "dict":
            return Group("dict", tuple(sorted(part.items, key=repr)))
        return part

    return writing.source(mapped(value, in_order))
