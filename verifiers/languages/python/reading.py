"""Reads Python in prose: the calls that a goal quotes, and the examples in a docstring."""

import ast
import doctest
import warnings

from verifiers.change import Function
from verifiers.languages.language import Example
from verifiers.languages.python import syntax
from verifiers.languages.session import Script
from verifiers.values import Attribute, Call, Group, Name, Value, is_scalar

_GROUPS = {ast.List: "list", ast.Tuple: "tuple", ast.Set: "set"}


def read_expression(text: str) -> Value:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(text) from error


def _value(node: ast.expr | None) -> Value:
    match node:
        case ast.Name(id=name):
            return Name("", name)
        case ast.Attribute(value=inner, attr=name):
            owner = _value(inner)
            is_name = isinstance(owner, Name)
            return Name("", ast.unparse(node)) if is_name else Attribute(owner, name)
        case ast.Call(func=callee, args=arguments, keywords=named) if all(k.arg for k in named):
            keywords = tuple((str(each.arg), _value(each.value)) for each in named)
            return Call(_value(callee), tuple(map(_value, arguments)), keywords)
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return Group(_GROUPS[type(node)], tuple(map(_value, items)))
        case ast.Dict(keys=keys, values=values):
            pairs = zip(map(_value, keys), map(_value, values), strict=True)
            return Group("dict", tuple(Group("pair", pair) for pair in pairs))
        case ast.Constant() | ast.UnaryOp() if is_scalar(value := ast.literal_eval(node)):
            scalar: Value = value
            return scalar
    raise ValueError("not a literal or a call")


def examples(content: bytes, function: Function, module: str) -> list[Example]:
    node = syntax.find_function(content, function)
    text = node and ast.get_docstring(node, clean=False)
    if not node or not text:
        return []
    try:
        parsed = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return []
    imports = (f"import {module.partition('.')[0]}", f"from {module} import *")
    steps: list[str] = []
    found = []
    for example in parsed:
        if example.options.get(doctest.SKIP):
            continue
        is_expression = _is_expression(example.source)
        steps.append(f"v{len(steps)} = ({example.source})" if is_expression else example.source)
        script, line = Script(imports, tuple(steps)), node.body[0].lineno + example.lineno
        if example.exc_msg:
            error = example.exc_msg.partition(":")[0].strip().rpartition(".")[2]
            found.append(Example(script, error, "raised", line))
        elif is_expression and (shown := _literal(example.want)):
            found.append(Example(script, shown, "returned", line))
    return found


def _is_expression(source: str) -> bool:
    module = syntax.parse(source.encode())
    is_one = module is not None and [type(node) for node in module.body] == [ast.Expr]
    return is_one and not source.startswith("print(")


def _literal(text: str) -> str | None:
    """Only a literal can be compared with what the probe shows."""
    try:
        return None if "..." in text else repr(ast.literal_eval(text.strip()))
    except (ValueError, SyntaxError, TypeError):
        return None
