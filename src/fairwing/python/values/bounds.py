"""The strategy for a type, with what Hypothesis's `from_type` would pass over or refuse."""

import dataclasses
import functools
import sys
import typing
from typing import Annotated, Any

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from fairwing.python.values import declared, drawing, hints, internals, pydantic_types

_MOST_LEAVES = 12  # of a value for `Any`; a guess
_seen_records: set[type] = set()


def checked_strategy_of(hint: Any) -> st.SearchStrategy[Any]:
    """It raises if no value can be made."""
    strategy = strategy_of(hint)
    strategy.validate()
    if strategy.is_empty:
        raise InvalidArgument("it has none")
    # The types of a class's fields are looked at only when it is drawn.
    drawing.check_drawable(strategy, (InvalidArgument, NameError))
    return strategy


def strategy_of(hint: Any) -> st.SearchStrategy[Any]:
    return st.from_type(hints.rewritten(hint, _completed))


@functools.cache
def _anything() -> Any:
    """What JSON holds."""
    leaves = st.text() | st.integers() | st.floats() | st.booleans() | st.none()
    nested = st.recursive(
        leaves, lambda at: st.lists(at) | st.dictionaries(st.text(), at), max_leaves=_MOST_LEAVES
    )
    return Annotated[object, leaves | nested]


def _completed(hint: Any, bounds: list[Any]) -> Any:
    if bounds:
        return _bounded(hint, bounds)
    kind, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint is Any:
        return _anything()
    if not arguments and getattr(kind, "__module__", "") in ("builtins", "collections.abc"):
        name = getattr(kind, "__name__", "")
        if name in ("dict", "Mapping", "MutableMapping"):
            return dict[str, _anything()]  # type: ignore[misc]
        if name in ("list", "Sequence", "Iterable", "Collection"):
            return list[_anything()]  # type: ignore[misc]
        if hint is tuple:
            return tuple[_anything(), ...]  # type: ignore[misc]
        if name in ("set", "frozenset"):
            return kind[str | int]
    if isinstance(hint, type) and hint not in _seen_records:
        _seen_records.add(hint)
        if hint not in internals.registered_types() and (made := _of_class(hint)) is not None:
            st.register_type_strategy(hint, made)
    return hint


def _last(bounds: list[Any], name: str) -> Any:
    """Pydantic and annotated-types have the same names for them."""
    values = [getattr(each, name, None) for each in bounds]
    return next((value for value in values[::-1] if value is not None), None)


def _bounded(inner: Any, bounds: list[Any]) -> Any:
    if inner is str and (pattern := _last(bounds, "pattern")):
        sizes = range(
            _last(bounds, "min_length") or 0, (_last(bounds, "max_length") or 1 << 30) + 1
        )
        return Annotated[str, _matching(pattern).filter(lambda at: len(at) in sizes)]
    if inner is int and (step := _last(bounds, "multiple_of")):
        others = [each for each in bounds if getattr(each, "multiple_of", None) is None]
        values = st.from_type(Annotated[(int, *others)] if others else int)  # type: ignore[arg-type]
        return Annotated[int, values.filter(lambda value: value % step == 0)]
    if version := _last(bounds, "uuid_version"):
        return Annotated[inner, st.uuids(version=min(version, 5))]
    return Annotated[(inner, *bounds)]


def _matching(pattern: Any) -> st.SearchStrategy[str]:
    """Pydantic searches for it, so text may go on at an end that it does not anchor."""
    source = getattr(pattern, "pattern", pattern)
    # Of a whole match, since `$` alone would allow a last newline.
    parts = [st.from_regex(pattern, fullmatch=True)]
    if not any(anchor in source for anchor in ("$", r"\Z", r"\z")):
        parts.append(st.text())
    if not any(anchor in source.replace("[^", "[") for anchor in ("^", r"\A")):
        return st.tuples(*parts, st.text()).map(lambda at: at[-1] + "".join(at[:-1]))
    return st.tuples(*parts).map("".join) if parts[1:] else parts[0]


def _of_class(kind: Any) -> st.SearchStrategy[Any] | None:
    """None if Hypothesis can make it unaided."""
    if kind.__module__.startswith("pydantic"):
        return pydantic_types.strategy_of(kind)
    if isinstance(fields := getattr(kind, "model_fields", None), dict):
        types = {at.alias or name: at.rebuild_annotation() for name, at in fields.items()}
        bounds = [each for at in fields.values() for each in at.metadata]
        is_needed = bool(_last(bounds, "pattern") or _last(bounds, "uuid_version"))
    elif dataclasses.is_dataclass(kind):
        names = vars(sys.modules.get(kind.__module__, typing))
        given = [at for at in dataclasses.fields(kind) if at.init]
        try:
            types = {at.name: declared.resolved(at.type, names) for at in given}
        except NameError:
            return None
        try:
            is_needed = not typing.get_type_hints(kind)
        except NameError:  # only a type checker has some of them
            is_needed = True
    else:
        return None
    changed = {name: hints.rewritten(each, _completed) for name, each in types.items()}
    if not (is_needed or any(map(hints.is_open, types.values()))):
        return None
    return st.builds(kind, **{name: _put_off(each) for name, each in changed.items()})


def _put_off(hint: Any) -> st.SearchStrategy[Any]:
    """As a field may hold its own class."""
    return st.deferred(lambda: st.from_type(hint))
