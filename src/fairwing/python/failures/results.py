"""Results that are wrong though nothing was raised: they break an annotation, or a round trip.

Exported tests get a copy, so it imports nothing of Fairwing's.
"""

import copy
import inspect
import sys
from collections.abc import Callable
from typing import Any

DECLARED = "Its declared type is "  # in a report, before the source of that type
_MOST_SHOWN = 70  # characters of a value
_MOST_OUTLINES, _OUTLINE_ITEMS, _OUTLINE_DEPTH = 4096, 16, 3
_IMMUTABLE = (str, bytes, int, float, bool, type(None))
_CHECKED_INSIDE = "list tuple set frozenset dict Sequence Mapping MutableMapping Set"

Function = Callable[..., Any]


class WrongResult(AssertionError):
    def __init__(self, function: Any, fault: str, message: str, detail: str = "") -> None:
        """`fault` is free of values, and tells one bug of the function from another."""
        super().__init__(f"{message}\n{detail}".strip())
        self.function, self.fault = function, fault


def _shown(value: object) -> str:
    try:
        text = repr(value)
    except Exception:
        text = f"<{type(value).__name__}>"
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}..."


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", function))


def checkable(hint: Any) -> Any:
    """With `Any` for each part on which typeguard is stricter than a type checker."""
    typing = sys.modules["typing"]  # the target's copy
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is None or origin is typing.Literal or hint is ...:
        return hint
    if origin is typing.Annotated or hasattr(hint, "__supertype__"):
        return checkable(arguments[0] if arguments else hint.__supertype__)
    if origin is typing.Union or getattr(origin, "__name__", "") == "UnionType":
        options = tuple(map(checkable, arguments))
        return typing.Any if typing.Any in options else typing.Union[options]
    kind = origin or hint
    if not isinstance(kind, type) or getattr(kind, "_is_protocol", False):
        return typing.Any
    if (
        kind.__module__.startswith(("typing", "io", "_io", "numbers"))
        or kind.__name__ == "Callable"
    ):
        return typing.Any
    if hasattr(kind, "__required_keys__"):  # a TypedDict may have more keys than it names
        return dict
    if issubclass(kind, tuple) and kind is not tuple:  # its fields may have any annotations
        return tuple
    is_standard = kind.__module__ in ("builtins", "collections.abc")
    if arguments and is_standard and kind.__name__ in _CHECKED_INSIDE.split():
        return kind[tuple(map(checkable, arguments))]  # type: ignore[index]
    return kind


def fits(value: object, hint: Any) -> bool:
    """`hint` is checkable."""
    import typeguard

    every = typeguard.CollectionCheckStrategy.ALL_ITEMS
    try:
        typeguard.check_type(value, hint, collection_check_strategy=every)
    except typeguard.TypeCheckError:
        return value is NotImplemented or _has_numpy_scalar(value)
    except Exception:  # it could not tell
        return True
    return True


def _has_numpy_scalar(value: Any) -> bool:
    """One passes for an `int`, a `float` or a `bool` wherever it goes, though it is none."""
    items = value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()
    scalar = getattr(sys.modules.get("numpy"), "generic", ())
    return any(isinstance(each, scalar) for each in (value, *items))


def _outline(value: Any, depth: int = 0) -> object:
    """Results that have the same one mostly fit the same types."""
    kind = type(value)
    if kind not in (list, tuple, set, frozenset, dict) or depth == _OUTLINE_DEPTH:
        return kind
    items = [*value.items()] if kind is dict else [*value]
    outlines = [_outline(each, depth + 1) for each in items[: _OUTLINE_ITEMS - 1] + items[-1:]]
    return kind, tuple(outlines) if kind is tuple else frozenset(outlines)


def with_type_check(
    call: Function, function: Any, hint: Any, is_thorough: bool, is_exact: bool = True
) -> Function:
    """Unless `is_thorough`, a result is checked only if its outline is new; unless `is_exact`,
    only if it is None.
    """
    passed: set[object] = set()
    source = inspect.formatannotation(hint) if isinstance(hint, type) else repr(hint)
    goes_by_value = "Literal[" in source

    def check(result: Any) -> Any:
        outline = _shown(result) if goes_by_value else _outline(result)
        if (outline in passed and not is_thorough) or not (is_exact or result is None):
            return result
        if not fits(result, hint):
            message = f"{_name(function)} returned {_shown(result)}, which is not {source}"
            raise WrongResult(function, type(result).__name__, message, DECLARED + source)
        if len(passed) < _MOST_OUTLINES:
            passed.add(outline)
        return result

    async def checked_later(*arguments: Any, **keywords: Any) -> Any:
        return check(await call(*arguments, **keywords))

    if inspect.iscoroutinefunction(function):
        return checked_later
    return lambda *arguments, **keywords: check(call(*arguments, **keywords))


def _has_equality(kind: type) -> bool:
    return any("__eq__" in vars(base) for base in kind.__mro__[:-1])


def _is_same(first: Any, second: Any) -> bool:
    """Also for NaN, for arrays, and for objects that have no `__eq__`."""
    if type(first) in (list, tuple) and type(first) is type(second):
        return len(first) == len(second) and all(map(_is_same, first, second))
    if type(first) is type(second) is dict:
        return first.keys() == second.keys() and all(
            _is_same(first[at], second[at]) for at in first
        )
    if type(first) is type(second) and not _has_equality(type(first)):
        return first is second or _is_same(first.__getstate__(), second.__getstate__())
    try:
        return bool(first == second or (first != first and second != second))
    except Exception:
        return repr(first) == repr(second)


def with_round_trip(call: Function, function: Any, inverse: Any, is_lossy: bool) -> Function:
    """`inverse` may be the name of a method of the result. It also gets what it shares by name."""
    names, shared = _parameters(function), _parameters(inverse)[1:]

    def undone(result: Any, given: dict[str, Any]) -> Any:
        if isinstance(inverse, str):
            return getattr(result, inverse)()
        return _whole(inverse(result, **{at: given[at] for at in shared if at in given}))

    def checked(*arguments: Any, **keywords: Any) -> Any:
        given = dict(zip(names, arguments, strict=False)) | keywords
        first = arguments[0] if arguments else next(iter(keywords.values()))
        original = first if type(first) in _IMMUTABLE else _copy_of(first)
        result = _whole(call(*arguments, **keywords))
        if result is None and first is not None:  # a refusal
            return result
        trip = f"{_name(function)} and {_name(inverse)}"
        try:
            back = undone(result, given)
            if is_lossy:
                original, others = _copy_of(back), dict([*keywords.items()][not arguments :])
                again = _whole(call(back, *arguments[1:], **others))
                back, trip = undone(again, given), f"a second trip through {trip}"
        except Exception as error:
            message = f"{_shown(original)} does not survive {trip}: {_shown(error)}"
            raise WrongResult(function, type(error).__name__, message) from error
        if not _is_same(original, back):
            message = f"{_shown(original)} comes back from {trip} as {_shown(back)}"
            raise WrongResult(
                function, "round trip", message, f"Between them it is {_shown(result)}"
            )
        return result

    return checked


def _parameters(function: Any) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []


def _copy_of(value: Any) -> Any:
    """The function may change its argument."""
    try:
        return copy.deepcopy(value)
    except Exception:
        return value


def _whole(result: Any) -> Any:
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    return list(result) if inspect.isgenerator(result) else result
