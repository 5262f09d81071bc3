"""Writes a result as text that is the same in any process, and in any version that means the same.

It imports only the standard library, since an exported test has a copy of it.
"""

import contextlib
import datetime
import inspect
import itertools
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

_MOST_ITEMS = 10_000  # of an iterator, which may have no end
_MOST_DEPTH = 40
_NOW_SECONDS = 60  # a time this near the present is taken for a reading of the clock
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,}\b")
_FIXED = {bool, bytes, complex, float, int, range, str, type(None)}


def described(value: object) -> str:
    return _ADDRESS.sub("0x...", _text(value, ()))


def pieces_of_call(
    function: Callable[..., Any], arguments: Sequence[object], keywords: Mapping[str, object]
) -> tuple[object, list[tuple[str, str]]]:
    """Makes the call. Gives its result, and a label and a text for that and for each change."""
    named = [*((f"argument {at}", it) for at, it in enumerate(arguments, 1)), *keywords.items()]
    before = [(name, it, described(it)) for name, it in named if type(it) not in _FIXED]
    result = _finished(function(*arguments, **keywords))
    pieces = [] if result is None else [("returns", described(result))]
    after = ((name, text, described(value)) for name, value, text in before)
    return result, pieces + [
        (f"changes {name} to", now) for name, then, now in after if now != then
    ]


def make_chance_repeat() -> None:
    if random := sys.modules.get("random"):
        random.seed(0)


@contextlib.contextmanager
def expecting(texts: Sequence[str], is_sequence: bool = False) -> Iterator[Any]:
    """For a test. Gives a wrapper for each function that it calls, and then checks the outcome.

    The results of a sequence are looked at once it is over, and None is left out.
    """
    outcomes: list[Callable[[], str]] = []

    def watched(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object, **keywords: object) -> object:
            try:
                result, pieces = pieces_of_call(function, arguments, keywords)
            except Exception as error:
                outcomes.append(f"raises {type(error).__name__}".__str__)
                return None
            if not is_sequence:
                outcomes.extend(text.__str__ for _, text in pieces)
            elif result is not None:
                outcomes.append(lambda: described(result))
            return result

        return call

    make_chance_repeat()
    yield watched
    actual = [each().encode(errors="backslashreplace").decode() for each in outcomes]
    assert actual == list(texts), f"it gives {actual}, and should give {list(texts)}"


def _finished(result: Any) -> Any:
    """Awaited, and with an iterator as a list."""

    async def wait() -> object:
        if not inspect.isasyncgen(result):
            return await result
        items = []
        async for item in result:
            items.append(item)
            if len(items) == _MOST_ITEMS:
                break
        return items

    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        import asyncio

        result = asyncio.run(wait())
    is_lazy = isinstance(result, Iterator) and not hasattr(result, "read")
    return list(itertools.islice(result, _MOST_ITEMS)) if is_lazy else result


def _text(value: Any, around: tuple[int, ...]) -> str:
    kind = type(value)
    if kind in _FIXED:
        return _number(value) if kind is int or kind is float else repr(value)
    if id(value) in around or len(around) > _MOST_DEPTH:
        return "..."
    around = (*around, id(value))

    def each(items: Iterable[object]) -> list[str]:
        return [_text(item, around) for item in items]

    if isinstance(value, Mapping):
        return f"{{{', '.join(map('{}: {}'.format, each(value), each(value.values())))}}}"
    if isinstance(value, Set):
        return f"{{{', '.join(sorted(each(value)))}}}" if value else "set()"
    if isinstance(value, list):
        return f"[{', '.join(each(value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(each(value))}{',' * (len(value) == 1)})"
    if isinstance(value, BaseException):  # the wording of a message is no result
        return f"{kind.__name__}(...)"
    if isinstance(value, type) or (callable(value) and hasattr(value, "__name__")):
        return str(value.__name__)
    if isinstance(value, memoryview):
        return f"memoryview({bytes(value)!r})"
    if kind.__name__ == datetime.datetime.__name__ and _is_now(value):
        return "<now>"
    return _object(value, each)


def _number(value: float) -> str:
    if abs(value) < 1e9:
        return repr(value)
    if abs(value) > 1e99 and isinstance(value, int):  # Python refuses to write a huge one
        return hex(value)
    now = time.time()
    is_now = any(abs(value / unit - now) < _NOW_SECONDS for unit in (1, 1e3, 1e6, 1e9))
    return "<now>" if is_now else repr(value)


def _is_now(value: Any) -> bool:
    zones = [value.tzinfo] if value.tzinfo else [None, datetime.UTC]
    nows = (value.now(zone).replace(tzinfo=value.tzinfo) for zone in zones)
    return any(abs((value - now).total_seconds()) < _NOW_SECONDS for now in nows)


def _object(value: Any, each: Any) -> str:
    """By what its users can see, since a refactoring is free to change the rest."""
    kind: Any = type(value)
    slots = [name for base in kind.__mro__ for name in _slots_of(base)]
    stored = [name for name in (*getattr(value, "__dict__", ()), *slots) if name[:1] != "_"]
    has_repr = kind.__repr__ is not object.__repr__
    # Its own words show what is in no public field, such as the items of a container.
    is_generated = hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__attrs_attrs__")
    parts = []
    if has_repr and not is_generated:
        parts.append(_attempt(repr, value))
    elif hasattr(kind, "__len__") and hasattr(kind, "__iter__"):
        parts.append(_attempt(lambda: each([list(itertools.islice(value, _MOST_ITEMS))])[0]))
    elif kind.__str__ is not object.__str__:
        parts.append(_attempt(lambda: repr(str(value))))
    if not (stored or parts):
        stored = [name for name in dir(kind) if isinstance(getattr(kind, name, None), property)]
    for name in sorted({name for name in stored if name[:1] != "_"}):
        parts.append(f"{name}={_attempt(lambda at: each([getattr(value, at)])[0], name)}")
    is_alone = has_repr and not is_generated and len(parts) == 1
    return parts[0] if is_alone else f"{kind.__name__}({', '.join(parts)})"


def _slots_of(kind: type) -> Iterable[str]:
    slots = vars(kind).get("__slots__", ())
    return [slots] if isinstance(slots, str) else slots


def _attempt(function: Any, *arguments: object) -> str:
    try:
        return str(function(*arguments))
    except Exception as error:
        return f"<raises {type(error).__name__}>"
