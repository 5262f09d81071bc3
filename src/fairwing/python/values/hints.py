"""Questions about type hints. Import it after the target, so that both have the same `typing`."""

import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, Union


def resolved(annotation: object, names: dict[str, Any]) -> Any:
    """With each string in it evaluated."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    return typing.get_type_hints(holder, names, include_extras=True)["it"]


def admits_bytes(hint: Any) -> bool:
    """Whether any bytes are a value of it."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        has_bounds = any(type(each).__module__ == "annotated_types" for each in bounds_of(hint))
        return admits_bytes(arguments[0]) and not has_bounds
    if origin in (Union, types.UnionType):
        return any(map(admits_bytes, arguments))
    if isinstance(hint, TypeVar):
        return any(map(admits_bytes, hint.__constraints__ or [hint.__bound__ or Any]))
    if meaning := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
        return admits_bytes(meaning)  # of a NewType or a `type` statement
    try:
        return hint is Any or (issubclass(bytes, origin or hint) and {*arguments} <= {int, Any})
    except TypeError:
        return False


def bounds_of(annotated: Any) -> list[Any]:
    """Pydantic's `Field` holds its own in a form that Hypothesis does not look into."""
    extras = typing.get_args(annotated)[1:]
    return [at for each in extras for at in getattr(each, "metadata", None) or [each]]


def with_each_annotated(hint: Any, change: Callable[[Any, list[Any]], Any]) -> Any:
    """`change` gets the type and the bounds of each `Annotated` in it, and gives another hint."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return change(with_each_annotated(arguments[0], change), bounds_of(hint))
    changed = tuple(with_each_annotated(each, change) for each in arguments)
    if all(new is old or new == old for new, old in zip(changed, arguments, strict=True)):
        return hint
    return Union[changed] if origin in (Union, types.UnionType) else origin[changed]  # noqa: UP007
