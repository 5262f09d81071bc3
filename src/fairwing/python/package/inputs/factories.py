"""The containers and other standard values that an input can hold, each as a call on its parts."""

import functools
import importlib
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Factory(NamedTuple):
    tag: bytes  # in an input, so it must never change
    parts_of: Callable[[Any], Iterable[Any]]
    kind: str = ""  # the class of what it makes, if it is not that itself


def _fields(names: str) -> Callable[[Any], Iterable[Any]]:
    return lambda value: [getattr(value, name) for name in names.split()]


_DAY, _CLOCK = "year month day", "hour minute second microsecond tzinfo"

# These take their parts as one list. Those of a dict are pairs.
CONTAINERS = {
    "list": Factory(b"[", list),
    "tuple": Factory(b"(", list),
    "set": Factory(b"<", lambda value: sorted(value, key=repr)),
    "frozenset": Factory(b">", lambda value: sorted(value, key=repr)),
    "dict": Factory(b"{", lambda value: value.items()),
}
FACTORIES = CONTAINERS | {
    "bytearray": Factory(b"A", lambda value: [bytes(value)]),
    "complex": Factory(b"J", _fields("real imag")),
    "range": Factory(b"R", _fields("start stop step")),
    "slice": Factory(b":", _fields("start stop step")),
    "datetime.date": Factory(b"D", _fields(_DAY)),
    "datetime.time": Factory(b"C", _fields(_CLOCK)),
    "datetime.datetime": Factory(b"T", _fields(f"{_DAY} {_CLOCK}")),
    "datetime.timedelta": Factory(b"L", _fields("days seconds microseconds")),
    "datetime.timezone": Factory(b"Z", lambda value: [value.utcoffset(None)]),
    "decimal.Decimal": Factory(b"M", lambda value: [str(value)]),
    "fractions.Fraction": Factory(b"Q", _fields("numerator denominator")),
    "io.BytesIO": Factory(b"Y", lambda value: [value.getvalue()]),
    "io.StringIO": Factory(b"S", lambda value: [value.getvalue()]),
    "pathlib.Path": Factory(b"P", lambda value: [str(value)], "pathlib.PosixPath"),
    "re.compile": Factory(b"X", _fields("pattern"), "re.Pattern"),
    "uuid.UUID": Factory(b"U", _fields("hex")),
    "iter": Factory(b"I", list, "-"),  # never recorded, as that would use the iterator up
}


@functools.cache
def _named(dotted: str) -> Any:
    module, _, name = dotted.rpartition(".")
    return getattr(importlib.import_module(module or "builtins"), name)


def made_by(factory: str, parts: list[Any]) -> Any:
    return _named(factory)(parts) if factory in CONTAINERS else _named(factory)(*parts)


def class_of(factory: str) -> type | None:
    """None if its module has not been imported, so that no value can be of it."""
    dotted = FACTORIES[factory].kind or factory
    module, _, name = dotted.rpartition(".")
    found: type | None = getattr(sys.modules.get(module or "builtins"), name, None)
    return found


def factory_of(kind: type) -> str | None:
    return next((name for name in FACTORIES if class_of(name) is kind), None)
