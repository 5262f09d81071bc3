"""The types that a function declares, also where only a type checker would see them.

Import it after the target, so that both have the same `typing`.
"""

import functools
import importlib
import inspect
import pkgutil
import typing
from pathlib import Path
from typing import Any

from fairwing.python.host import host
from fairwing.python.values import hints
from fairwing.python.values.signatures import names_for
from fairwing.python.values.stubs import stub_of

_MOST_LOOK_UPS = 32  # for one annotation; aliases can form a ring


@functools.cache
def _static(module: str, path: str) -> Any:
    """As griffe reads it, which runs nothing. None if it cannot."""
    with host.unprobed():
        import griffe

        try:
            code = Path(path).read_text(errors="replace")
            is_package = Path(path).stem == "__init__"
            parent = None
            for part in module.split(".")[:-1]:  # relative imports need them
                parent = griffe.Module(part, Path(part, "__init__.py"), parent=parent)
            name = module.rpartition(".")[2]
            file = Path(name, "__init__.py") if is_package else Path(path)
            return griffe.visit(name, file, code, parent=parent)
        except Exception:
            return None


def _look_up(name: str, names: dict[str, Any]) -> Any:
    """What a stub, or a block under TYPE_CHECKING, calls so. It may be a string to evaluate."""
    for path in filter(None, (stub_of(names), names.get("__file__"))):
        module = _static(names["__name__"], path)
        if not (member := module and module.members.get(name)):
            continue
        if member.is_alias:
            return _imported(member.target_path)
        if member.is_attribute and member.value is not None:
            return resolved(str(member.value), names)
    raise NameError(f"name {name!r} is not defined", name=name)


def _imported(dotted: str) -> Any:
    try:
        return pkgutil.resolve_name(dotted)
    except Exception as error:
        home, _, name = dotted.rpartition(".")
        try:  # that module too may have it only for a type checker
            return _look_up(name, vars(importlib.import_module(home)))
        except Exception:
            raise NameError(f"{dotted} cannot be imported ({error})") from None


def resolved(annotation: object, names: dict[str, Any]) -> Any:
    """With each string in it evaluated. `names` are the globals of its module."""
    found: dict[str, Any] = {}
    for _ in range(_MOST_LOOK_UPS):
        try:
            return hints.resolved(annotation, names | found)
        except NameError as error:
            if not error.name or error.name in found or "__name__" not in names:
                raise
            found[error.name] = _look_up(error.name, names | {error.name: Any})
    raise NameError(f"{annotation} names too much")


def in_stub(function: Any) -> dict[str, str]:
    """Annotations by parameter, and for "return". Those of overloads are joined."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    names = names_for(function)
    if not (stub := stub_of(names)) or not (owner := _static(names["__name__"], stub)):
        return {}
    *classes, name = getattr(function, "__qualname__", "").split(".")
    for each in classes:
        if not (owner := owner.members.get(each)) or owner.is_alias:
            return {}
    member = owner.members.get(name)
    if member and not member.is_alias and member.is_attribute:  # a property
        return {"return": str(member.annotation)} if member.annotation else {}
    forms = [member] if member and not member.is_alias and member.is_function else []
    found: dict[str, dict[str, None]] = {}
    for form in getattr(owner, "overloads", {}).get(name) or forms:
        pairs = [(at.name, at.annotation) for at in form.parameters] + [("return", form.returns)]
        for key, annotation in pairs:
            if annotation is not None:
                found.setdefault(key, {})[str(annotation)] = None
    return {key: " | ".join(texts) for key, texts in found.items()}


def result_of(function: Any) -> Any:
    """The type that it is declared to return. `Any` if there is no telling."""
    function = getattr(function, "__func__", function)
    try:
        own = getattr(function, "__annotations__", {})
        annotation = (own if "return" in own else in_stub(function)).get("return", typing.Any)
        return resolved(annotation, names_for(function))
    except Exception:
        return typing.Any
