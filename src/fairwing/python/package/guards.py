"""Finds the checks that a package makes before it calls one of its own functions."""

import ast
import functools
from typing import Any

from fairwing.python.failures.accidents import tree_of


def guard_of(function: Any) -> str | None:
    """The name of a function in its file that calls it after a `raise`, or inside a `try`."""
    code = getattr(function, "__code__", None)
    return _guards_in(code.co_filename).get(code.co_name) if code else None


@functools.cache
def _guards_in(file: str) -> dict[str, str]:
    guards = {}
    for caller in (at for at in ast.walk(tree_of(file)) if isinstance(at, ast.FunctionDef)):
        nodes = list(ast.walk(caller))
        raises = [at.lineno for at in nodes if isinstance(at, ast.Raise)]
        bodies = (at for each in nodes if isinstance(each, ast.Try) for at in each.body)
        tried = {at for statement in bodies for at in ast.walk(statement)}
        for call in (at for at in nodes if isinstance(at, ast.Call)):
            is_guarded = call in tried or any(line < call.lineno for line in raises)
            if is_guarded and (name := getattr(call.func, "id", caller.name)) != caller.name:
                guards[name] = caller.name
    return guards
