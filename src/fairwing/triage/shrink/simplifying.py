"""The passes that make a typed input's values simpler. They only decide: a callback runs each."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fairwing.model.choices import Choice, Layout
from fairwing.triage.shrink.cutting import reduce

# Gives the input as it failed, and how the target read it; None if it did not fail so.
Attempt = Callable[[bytes], tuple[bytes, Layout] | None]

_MOST_RESPELLED = 64  # characters of a text that are each made simpler
_SIMPLE_CHARACTERS, _SIMPLE_BYTES = "0Aa ", b"\0\1"


def _simplest_integer(choice: Choice) -> int:
    low, high = choice.low, choice.high
    return low if low is not None and low > 0 else high if high is not None and high < 0 else 0


def _cost(choice: Choice) -> tuple[Any, ...]:
    value = choice.value
    if type(value) is float:
        return not math.isfinite(value), len(repr(abs(value))), repr(abs(value)), str(value) < "0"
    if type(value) is str:
        simple = _SIMPLE_CHARACTERS
        return len(value), [simple.find(at) if at in simple else ord(at) + 4 for at in value]
    if type(value) is bytes:
        return len(value), value
    return abs(value - _simplest_integer(choice)), value < 0


def _order(layout: Layout) -> tuple[Any, ...]:
    """Fewer choices first, and then simpler ones."""
    return len(layout.choices), [(type(at.value).__name__, _cost(at)) for at in layout.choices]


def _simplest(choice: Choice) -> Choice:
    kind = type(choice.value)
    if kind in (str, bytes):
        return choice._replace(value=("0" if kind is str else b"\0") * (choice.low or 0))
    return choice._replace(value=_simplest_integer(choice) if kind is int else kind())


class Simplifier:
    def __init__(self, data: bytes, layout: Layout, attempt: Attempt) -> None:
        self._data, self._layout, self._attempt = data, layout, attempt
        self._tried: set[bytes] = set()

    def steps(self) -> Iterator[bytes]:
        """Yields the best so far after each attempt."""
        order = None
        while order != (order := _order(self._layout)):
            for each in (self._drop_spans, self._reset_spans, self._simplify_values, self._lift):
                for _ in each():
                    yield self._data
        self._tried.clear()
        self._try(self._layout.choices, may_be_equal=True)  # without the bytes that mean nothing
        yield self._data

    def _try(self, choices: Sequence[Choice], may_be_equal: bool = False) -> bool:
        return self._try_input(self._layout._replace(choices=choices).encoded(), may_be_equal)

    def _try_input(self, data: bytes, may_be_equal: bool = False) -> bool:
        if data == self._data or data in self._tried:
            return False
        self._tried.add(data)
        if not (result := self._attempt(data)):
            return False
        old, new = _order(self._layout), _order(result[1])
        if new < old or (may_be_equal and new == old):
            self._data, self._layout = result
            return True
        return False

    def _each_span(self, succeeds: Callable[[int, int], bool]) -> Iterator[None]:
        """The longest first."""
        number = 0
        while number < len(spans := sorted(self._layout.spans, key=lambda at: at[0] - at[1])):
            number += not succeeds(*spans[number])
            yield

    def _drop_spans(self) -> Iterator[None]:
        def drop(start: int, end: int) -> bool:
            choices, without = self._layout.choices, self._layout.without
            if without and self._try_input(without((start, end))):
                return True
            return self._try([*choices[:start], *choices[end:]])

        return self._each_span(drop)

    def _reset_spans(self) -> Iterator[None]:
        """The second does it for a collection or a union, whose first choice decides the rest."""

        def reset(count: int | None, start: int, end: int) -> bool:
            choices = self._layout.choices
            simplest = map(_simplest, choices[start:end][:count])
            return self._try([*choices[:start], *simplest, *choices[end:]])

        for count in (None, 1):
            yield from self._each_span(functools.partial(reset, count))

    def _lift(self) -> Iterator[None]:
        """Puts a part of a recursive value in the place of the whole."""
        choices, spans = self._layout.choices, self._layout.spans
        for start, end in spans:
            for first, last in spans:
                is_alike = choices[first][1:] == choices[start][1:]
                if start < first and last <= end and is_alike and choices[first].high is not None:
                    if self._try([*choices[:start], *choices[first:last], *choices[end:]]):
                        return
                    yield

    def _simplify_values(self) -> Iterator[None]:
        """Equal ones together first, since the failure may need them to stay so."""
        at = 0
        while at < len(choices := self._layout.choices):
            equal = [other for other, each in enumerate(choices) if each == choices[at]]
            if len(equal) > 1 and equal[0] == at:
                yield from self._simplify(equal)
            if at < len(self._layout.choices):
                yield from self._simplify([at])
            at += 1

    def _simplify(self, places: Sequence[int]) -> Iterator[None]:
        choices = self._layout.choices
        choice = choices[places[0]]

        def holds(value: Any) -> bool:
            new = choice._replace(value=value)
            return self._try([new if at in places else each for at, each in enumerate(choices)])

        if _cost(simplest := _simplest(choice)) >= _cost(choice) or holds(simplest.value):
            return
        yield
        if type(choice.value) is int:
            yield from _lower_integer(choice, holds)
        elif type(choice.value) is float:
            yield from _round(choice.value, holds)
        elif type(choice.value) in (str, bytes):
            yield from _shorten(choice, holds)


def _lower_integer(choice: Choice, holds: Callable[[int], bool]) -> Iterator[None]:
    base, value = _simplest_integer(choice), choice.value
    if value < 0 and not base and (choice.high is None or -value <= choice.high) and holds(-value):
        value = -value
    sign, failing, passing = (1 if value > base else -1), abs(value - base), 0
    # Small values and low bits come first: bisection finds a threshold, but not a remainder.
    low_bits = (failing & ((1 << bits) - 1) for bits in range(8, failing.bit_length(), 8))
    for distance in [*range(1, min(failing, 9)), *low_bits]:
        yield
        if holds(base + sign * distance):
            failing = distance
            break
    if not holds(base + sign * (failing - 1)) and not holds(base + sign * (failing // 2)):
        return  # it needs just this value, as after a comparison for equality
    while failing - passing > 1:
        middle = (failing + passing) // 2
        failing, passing = (middle, passing) if holds(base + sign * middle) else (failing, middle)
        yield


def _round(value: float, holds: Callable[[float], bool]) -> Iterator[None]:
    candidates = [1.0, -1.0, 0.5, *(float(f"{value:.{digits}g}") for digits in range(1, 17))]
    if math.isfinite(value):
        powers = (math.copysign(10.0**power, value) for power in (1, 2, 3, 4, 6, 9, 12, 15))
        candidates += [abs(value), float(int(value)), *powers]
    for candidate in sorted(set(candidates), key=lambda each: _cost(Choice(each))):
        if _cost(Choice(candidate)) >= _cost(Choice(value)) or holds(candidate):
            return
        yield


def _shorten(choice: Choice, holds: Callable[[Any], bool]) -> Iterator[None]:
    value, is_text = choice.value, type(choice.value) is str
    items = [value[at : at + 1] for at in range(len(value))]

    def fits(candidate: list[Any]) -> bool:
        return len(candidate) >= (choice.low or 0) and holds(value[:0].join(candidate))

    for items in reduce(items, fits):  # noqa: B007, B020
        yield
    simple = list(_SIMPLE_CHARACTERS) if is_text else [bytes([at]) for at in _SIMPLE_BYTES]
    for at in range(len(items) if len(items) <= _MOST_RESPELLED else 0):
        for each in simple[: simple.index(items[at])] if items[at] in simple else simple:
            yield
            if fits(candidate := [*items[:at], each, *items[at + 1 :]]):
                items = candidate
                break
