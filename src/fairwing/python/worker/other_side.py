"""Makes a worker the other side of a comparison: it runs other code on the same arguments."""

import ast
import contextlib
import functools
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from types import MethodType
from typing import Any

from fairwing.abi.source_table import read_source
from fairwing.model.moves import moved
from fairwing.python.values.harness import SKIPPED
from fairwing.source.outline import parsed_python

Function = Callable[..., Any]

moves: list[tuple[str, str]] = []
instead: list[str] = []  # the file or module, and the name, of a function to call


class _Finder:
    """Lets the usual finders find a module, since some know paths that are on no list."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        others: list[Any] = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if not found:  # only the other version may have it
            return PathFinder.find_spec(name, [moved(each, moves) for each in path or sys.path])
        if not found.has_location or (there := moved(found.origin, moves)) == found.origin:
            return found  # type: ignore[no-any-return]
        if os.path.isfile(there):
            return spec_from_file_location(name, there)
        # A module may have become a package since, or the reverse.
        home = os.path.dirname(there.removesuffix("/__init__.py"))
        return PathFinder.find_spec(name, [home]) or found


def take_over(code: dict[str, Any]) -> None:
    """Before the target is loaded. The fields of `code` are those of PythonTarget.command."""
    moves.extend(map(tuple, code["moves"]))
    instead.extend(code["instead"])
    if not moves:
        return
    sys.meta_path.insert(0, _Finder())
    # A file that is in no package meets no finder. A test, or a new harness, stays as it is today.
    source = code["source"]
    is_loose = os.path.isfile(source) and not os.path.isfile(
        f"{os.path.dirname(source)}/__init__.py"
    )
    if is_loose and not code["test"] and os.path.isfile(there := moved(source, moves)):
        code["source"] = there


def calling(other: Function, function: Function) -> Function:
    """What takes the parameters of `function`, by which an input is read, and calls the `other`."""
    ours = inspect.signature(function)
    try:
        theirs = inspect.signature(other)
    except (TypeError, ValueError):  # a built-in may not say
        theirs = ours
    pairs = zip(ours.parameters, theirs.parameters, strict=False)
    renamed = {a: b for a, b in pairs if a not in theirs.parameters and b not in ours.parameters}

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> object:
        bound = ours.bind(*arguments, **keywords)
        keywords = {renamed.get(name, name): value for name, value in bound.kwargs.items()}
        try:
            theirs.bind(*bound.args, **keywords)
        except TypeError:  # one of them is new
            return SKIPPED
        return other(*bound.args, **keywords)

    return call


def with_todays_parameters(function: Function) -> Function:
    """Or a type that has been added since would make other arguments of the same input."""
    inner = inspect.unwrap(getattr(function, "__func__", function))
    if not (moves and (code := getattr(inner, "__code__", None))):
        return function
    paths = code.co_filename, moved(code.co_filename, [(new, old) for old, new in moves])
    trees = [parsed_python(read_source(path)) for path in paths]
    then, now = (_definition(tree, code.co_qualname) for tree in trees)
    if not (then and now) or ast.dump(then.args) == ast.dump(now.args):
        return function
    names = dict(inner.__globals__)
    for statement in (at for at in trees[1].body if isinstance(at, ast.Import | ast.ImportFrom)):
        with contextlib.suppress(Exception):
            exec(ast.unparse(statement), names)
    for default in (now.args.defaults, now.args.kw_defaults):  # each side has its own
        default[:] = [each and ast.Constant(None) for each in default]  # type: ignore[misc]
    exec(f"from __future__ import annotations\ndef {now.name}({ast.unparse(now.args)}): 0", names)
    stub = names[now.name]
    is_bound = isinstance(function, MethodType)
    return calling(function, MethodType(stub, function.__self__) if is_bound else stub)  # type: ignore[attr-defined]


def _definition(scope: Any, qualified: str) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    for name in qualified.split("."):
        named = [each for each in getattr(scope, "body", ()) if getattr(each, "name", "") == name]
        scope = named[-1] if named else None
    return scope if isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef) else None
