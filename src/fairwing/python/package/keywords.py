"""Reads from a function's source which names its `**keywords` takes."""

import ast
import inspect
import keyword
import textwrap
from collections.abc import Iterator
from typing import Any

_MOST_HANDOVERS = 3
_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def keywords_of(function: Any, owner: type | None, depth: int = 0) -> Iterator[inspect.Parameter]:
    """Those that it looks up, and the options of any function that it hands them on to."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        name = inspect.getfullargspec(function).varkw
    except (OSError, TypeError, SyntaxError):
        return
    for node in ast.walk(tree):
        match node:
            case ast.Call(
                ast.Attribute(ast.Name(id), "get" | "pop" | "setdefault"),
                [ast.Constant(str(key)), *default],
            ) if id == name and is_name(key):
                yield inspect.Parameter(key, _KEYWORD, default=_literal(default))
            case ast.Subscript(ast.Name(id), ast.Constant(str(key)), ast.Load()) | ast.Compare(
                ast.Constant(str(key)), [ast.In() | ast.NotIn()], [ast.Name(id)]
            ) if id == name and is_name(key):
                yield inspect.Parameter(key, _KEYWORD, default=None)
            case ast.Call() if depth < _MOST_HANDOVERS and any(
                not each.arg and getattr(each.value, "id", "") == name for each in node.keywords
            ):
                yield from _handed_on(node, function, owner, depth)


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _literal(nodes: list[ast.expr]) -> Any:
    try:
        return ast.literal_eval(nodes[0])
    except (IndexError, ValueError, TypeError):
        return None


def _handed_on(
    call: ast.Call, function: Any, owner: type | None, depth: int
) -> Iterator[inspect.Parameter]:
    callee = _value_of(call.func, function, owner)
    try:
        parameters = list(inspect.signature(callee).parameters.values())
    except (TypeError, ValueError):
        return
    given = {each.arg for each in call.keywords}
    others = [at for at in parameters if at.name not in ("self", "cls")][len(call.args) :]
    for each in [*others, *(at for at in parameters if at.kind == _KEYWORD)]:
        is_option = each.default is not each.empty and each.kind != each.POSITIONAL_ONLY
        if is_option and each.name not in given:
            yield each.replace(kind=_KEYWORD)
    if isinstance(callee, type):
        owner, callee = callee, callee.__init__  # type: ignore[misc]
    if any(each.kind == each.VAR_KEYWORD for each in parameters):
        yield from keywords_of(inspect.unwrap(callee), owner, depth + 1)


def _value_of(node: ast.expr, function: Any, owner: type | None) -> Any:
    match node:
        case ast.Name("self" | "cls"):
            return owner
        case ast.Name(name):
            return function.__globals__.get(name)
        case ast.Call(ast.Name("super")) if owner:
            return owner.__mro__[1]
        case ast.Attribute(value, name):
            return getattr(_value_of(value, function, owner), name, None)
    return None
