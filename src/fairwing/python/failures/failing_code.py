"""Reads the source and the variables of a frame in which something was raised."""

import ast
import functools
import itertools
import opcode
from types import CodeType, FrameType, TracebackType
from typing import Any

from fairwing.python.failures.accidents import tree_of

RAISE = opcode.opmap["RAISE_VARARGS"]
STARS = 0x4 | 0x8  # CO_VARARGS and CO_VARKEYWORDS
_MOST_STACKS = 1024  # that are remembered


def is_parameter(name: ast.Name, code: CodeType) -> bool:
    """That is never changed."""
    function = function_at(code)
    stores = (at for at in ast.walk(function) if isinstance(at, ast.Name)) if function else ()
    is_changed = any(at.id == name.id and isinstance(at.ctx, ast.Store) for at in stores)
    return name.id in parameters(code) and not is_changed


def parameters(code: CodeType) -> tuple[str, ...]:
    stars = (code.co_flags & STARS).bit_count()
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]


@functools.cache
def raised_in(tree: ast.AST) -> set[str]:
    """The names of classes."""
    raised = (at.exc for at in ast.walk(tree) if isinstance(at, ast.Raise) and at.exc)
    classes = (at.func if isinstance(at, ast.Call) else at for at in raised)
    names = (getattr(at, "id", None) or getattr(at, "attr", "") for at in classes)
    return {name for name in names if name[:1].isupper()}


@functools.lru_cache(_MOST_STACKS)
def raised_under(*codes: CodeType) -> set[str]:
    """By whatever these may call in their own files, however indirectly. Calls go by name."""
    definitions: dict[str, list[ast.AST]] = {}
    for tree in map(tree_of, {each.co_filename for each in codes}):
        for name, function in functions_in(tree):
            definitions.setdefault(name, []).append(function)
        for kind in (at for at in tree.body if isinstance(at, ast.ClassDef)):
            definitions[kind.name] = [at for name, at in functions_in(kind) if name == "__init__"]
    waiting, raised = [name for code in codes for name in code.co_names], set[str]()
    for name in waiting:
        for each in definitions.pop(name, ()):
            raised |= raised_in(each)
            waiting += (getattr(at, "id", "") or getattr(at, "attr", "") for at in ast.walk(each))
    return raised


@functools.cache
def functions_in(tree: ast.AST) -> list[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    kinds = ast.FunctionDef, ast.AsyncFunctionDef
    return [(at.name, at) for at in ast.walk(tree) if isinstance(at, kinds)]


@functools.cache
def function_at(code: CodeType) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    functions = (function for _, function in functions_in(tree_of(code.co_filename)))
    firsts = {min(at.lineno for at in (each, *each.decorator_list)): each for each in functions}
    return firsts.get(code.co_firstlineno)


def node_at(step: TracebackType) -> ast.AST | None:
    return _node_of(step.tb_frame.f_code, step.tb_lasti)


@functools.cache
def _node_of(code: CodeType, instruction: int) -> ast.AST | None:
    """That failed: an expression, or else the statement that it is part of."""
    place = next(itertools.islice(code.co_positions(), instruction // 2, None))
    nodes, line = list(ast.walk(tree_of(code.co_filename))), place[0]
    expressions = (at for at in nodes if isinstance(at, ast.Subscript | ast.Call | ast.BinOp))
    for node in () if code.co_code[instruction] == RAISE else expressions:
        if (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset) == place:
            return node
    statements = (at for at in nodes if isinstance(at, ast.stmt))
    around = [at for at in statements if at.lineno <= (line or 0) <= (at.end_lineno or 0)]
    return around[-1] if around else None


def value_of(node: ast.AST, frame: FrameType) -> Any:
    """Of a name or an attribute, without running the package's code."""
    if isinstance(node, ast.Attribute):
        return getattr(value_of(node.value, frame), "__dict__", {}).get(node.attr)
    return frame.f_locals.get(node.id) if isinstance(node, ast.Name) else None
