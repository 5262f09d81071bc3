"""Tells whether a function that has no types is one that takes bytes."""

import contextlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from fairwing.python import apart
from fairwing.python.values.harness import awaited, is_required

_SAMPLES = (b"a", b"12", b"a=1, b (2)\n", b'{"a": [1]}', bytes(range(32)))
_STAND_INS = {"int": 1, "float": 1.0, "bool": False, "str": "a", "bytes": b"a"}
_SECONDS = 2.0  # a function that is this slow to say so has not refused the type


def may_want_other_than_bytes(
    call: Callable[..., Any], parameters: Sequence[Any], doc: str
) -> bool:
    """For its required parameters that have no type."""
    required = list(filter(is_required, parameters))
    if all(each.annotation is not each.empty for each in required):
        return False
    kinds = {
        each: None if each.annotation is each.empty else inspect.formatannotation(each.annotation)
        for each in required
    }
    if ">>>" in doc or any(kind and kind.strip("'") not in _STAND_INS for kind in kinds.values()):
        return True

    return _refuses_all(call, kinds, _SAMPLES)


def takes_only_text(call: Callable[..., Any], parameters: Sequence[Any]) -> bool:
    """For one that refuses bytes."""
    texts = [each.decode() for each in _SAMPLES]
    required = list(filter(is_required, parameters))
    return len(required) == 1 and not _refuses_all(call, {required[0]: None}, texts)


def _refuses_all(
    call: Callable[..., Any], kinds: dict[Any, str | None], samples: Sequence[Any]
) -> bool:
    """For their type. `kinds` are by parameter, and those with none get the sample."""

    def try_samples(tell: apart.Tell) -> None:
        for data in samples:
            values = {
                at: _STAND_INS[kind.strip("'")] if kind else data for at, kind in kinds.items()
            }
            by_name = {at.name: values.pop(at) for at in kinds if at.kind == at.KEYWORD_ONLY}
            with contextlib.suppress(TypeError, AttributeError):
                awaited(call(*values.values(), **by_name))
                return
        tell("all refused")

    return bool(apart.told_by(try_samples, _SECONDS))
