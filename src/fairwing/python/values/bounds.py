"""The strategy for a type, with the bounds that Hypothesis's `from_type` would pass over."""

import typing
from typing import Annotated, Any

from hypothesis import strategies as st

from fairwing.python.values import hints

_seen_models: set[type] = set()


def strategy_of(hint: Any) -> st.SearchStrategy[Any]:
    _register_models(hint)
    return st.from_type(hints.with_each_annotated(hint, _annotated))


def _last(bounds: list[Any], name: str) -> Any:
    """Pydantic and annotated-types have the same names for them."""
    values = [getattr(each, name, None) for each in bounds]
    return next((value for value in values[::-1] if value is not None), None)


def _annotated(inner: Any, bounds: list[Any]) -> Any:
    if inner is str and (pattern := _last(bounds, "pattern")):
        sizes = range(
            _last(bounds, "min_length") or 0, (_last(bounds, "max_length") or 1 << 30) + 1
        )
        # A whole match suits every reading of the pattern; `$` alone would allow a last newline.
        return Annotated[
            str, st.from_regex(pattern, fullmatch=True).filter(lambda at: len(at) in sizes)
        ]
    if inner is int and (step := _last(bounds, "multiple_of")):
        others = [each for each in bounds if getattr(each, "multiple_of", None) is None]
        values = st.from_type(Annotated[(int, *others)] if others else int)  # type: ignore[arg-type]
        return Annotated[int, values.filter(lambda value: value % step == 0)]
    return Annotated[(inner, *bounds)]


def _register_models(hint: Any) -> None:
    """Of Pydantic, that have a pattern. Hardly any other text would pass their validation."""
    for argument in typing.get_args(hint):
        _register_models(argument)
    fields = getattr(hint, "model_fields", None) if isinstance(hint, type) else None
    if not isinstance(fields, dict) or hint in _seen_models:
        return
    _seen_models.add(hint)
    for field in fields.values():
        _register_models(field.annotation)
    if any(_last(field.metadata, "pattern") for field in fields.values()):
        arguments = {field.alias or name: _of_field(field) for name, field in fields.items()}
        st.register_type_strategy(hint, st.builds(hint, **arguments))


def _of_field(field: Any) -> st.SearchStrategy[Any]:
    """Put off, as it may hold its own model."""
    return st.deferred(lambda: strategy_of(field.rebuild_annotation()))
