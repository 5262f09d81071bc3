"""Questions about type hints. Import it after the target, so that both have the same `typing`."""

import inspect
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, Union


def resolved(annotation: object, names: dict[str, Any]) -> Any:
    """With each string in it evaluated."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    return typing.get_type_hints(holder, names, include_extras=True)["it"]


def is_union(hint: Any) -> bool:
    return typing.get_origin(hint) in (Union, types.UnionType)


def is_open(hint: Any) -> bool:
    """Whether it leaves the type of the value, or of something in it, unsaid."""
    is_bare = hint in (Any, object, list, tuple, dict, set, frozenset) or isinstance(hint, TypeVar)
    arguments = () if typing.get_origin(hint) is typing.Literal else typing.get_args(hint)
    return is_bare or any(map(is_open, arguments))


def cannot_make(parameter: inspect.Parameter, error: Exception) -> str:
    """With what would help."""
    annotation = parameter.annotation
    shown = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    problem = f"no values can be made for `{parameter.name}: {shown}`"
    if isinstance(error, NameError):
        return f"{problem}, as {error}. Import it, if only under TYPE_CHECKING"
    reason = str(error).partition("\n")[0].partition("; consider using")[0]
    return (
        f"{problem} ({reason}). Give its constructor's parameters types, or teach Hypothesis "
        "with hypothesis.strategies.register_type_strategy"
    )


def admits_bytes(hint: Any) -> bool:
    """Whether any bytes are a value of it."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        has_bounds = any(type(each).__module__ == "annotated_types" for each in bounds_of(hint))
        return admits_bytes(arguments[0]) and not has_bounds
    if is_union(hint):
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


def rewritten(hint: Any, change: Callable[[Any, list[Any]], Any]) -> Any:
    """`change` gets each type in it, with its bounds if it is `Annotated`, and gives another."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return change(rewritten(arguments[0], change), bounds_of(hint))
    if not arguments or origin in (typing.Literal, type) or isinstance(arguments[0], list):
        return change(hint, [])
    changed = tuple(rewritten(each, change) for each in arguments)
    if all(new is old or new == old for new, old in zip(changed, arguments, strict=True)):
        return hint
    return Union[changed] if is_union(hint) else origin[changed]  # noqa: UP007
