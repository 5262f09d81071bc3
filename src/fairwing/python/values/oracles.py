"""Puts the checks of `failures/results.py` around a function that they apply to."""

import builtins
import inspect
import os
import pkgutil
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from fairwing.abi import abilities
from fairwing.errors import SetupError
from fairwing.python.failures import results
from fairwing.python.host import host
from fairwing.python.importing import module_from
from fairwing.python.values import stubs
from fairwing.python.values.harness import is_required
from fairwing.python.values.signatures import names_for


def with_annotation_checked(
    call: results.Function, function: Any, parameters: Sequence[Any] = ()
) -> Any:
    """If the `parameters` leave types unsaid, it may have been misused, and only None is judged."""
    inner = getattr(function, "__func__", function)
    if type(inner).__name__ == "_lru_cache_wrapper":
        inner = inner.__wrapped__
    # A decorator may return something else than the function whose annotations it has copied.
    is_plain = inspect.isfunction(inner) and not hasattr(inner, "__wrapped__")
    if not is_plain or inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        return call
    is_off = not host.checks_results or "annotations" in abilities.switched_off()
    if is_off or not _may_have_type(inner):
        return call
    from fairwing.python.values import declared

    hint = results.checkable(declared.result_of(inner))
    if hint in (sys.modules["typing"].Any, object, None, type(None)):
        return call
    is_exact = not any(_is_open(each, inner) for each in parameters)
    with host.unprobed():
        takes_none = results.fits(None, hint)
    if takes_none and not is_exact:
        return call
    return results.with_type_check(call, inner, hint, host.is_replayer, is_exact)


def _is_open(parameter: inspect.Parameter, function: Any) -> bool:
    from fairwing.python.values import declared, hints

    if parameter.annotation is parameter.empty:
        return is_required(parameter)
    try:
        return hints.is_open(declared.resolved(parameter.annotation, names_for(function)))
    except Exception:
        return True


def _may_have_type(function: Any) -> bool:
    """Told without importing anything, as most harnesses have none."""
    try:
        annotation = function.__annotations__.get("return")
    except NameError:  # from Python 3.14 on, they are evaluated only now
        return True
    return annotation not in (None, "None") or bool(stubs.stub_of(function.__globals__))


def inverse_named(name: str, module: ModuleType, function: Any) -> Any:
    """A function, or the name of a method of the result."""
    file, colon, inner = name.rpartition(":")
    homes: list[Any] = [module, getattr(function, "__self__", None), builtins]
    if colon and file.endswith(".py"):
        homes = [module_from(os.path.abspath(file))] if os.path.isfile(file) else []
    for home in homes if not colon or file.endswith(".py") else ():
        for part in inner.split("."):
            home = getattr(home, part, None)
        if callable(home):
            return home
    try:
        return pkgutil.resolve_name(name)
    except Exception:
        classes = [at for at in (*vars(module).values(), str, bytes) if isinstance(at, type)]
        if any(callable(getattr(each, name, None)) for each in classes):
            return name
    raise SetupError(
        f"--inverse {name} is nothing that {module.__name__} has. Name a function of it, a method "
        "of the result, a built-in, or MODULE:FUNCTION"
    )
