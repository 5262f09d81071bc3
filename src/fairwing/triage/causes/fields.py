"""The ways in which part of an input stands for a number that an experiment can change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fairwing.model.choices import Layout

_MOST_ADDED_BYTES = 4096
_MOST_DIGITS = 15  # sites log their values as doubles
_DIGITS = re.compile(rb"-?\d+")


@dataclass(frozen=True)
class Integer:
    data: bytes
    start: int
    size: int = 1
    order: Literal["little", "big"] = "little"
    is_signed: bool = False
    is_drawn: bool = False  # True: a typed target takes it as one value

    @property
    def offsets(self) -> range:
        return range(self.start, self.start + self.size)

    @property
    def value(self) -> int:
        stored = self.data[self.start : self.start + self.size]
        return int.from_bytes(stored, self.order, signed=self.is_signed)

    @property
    def limits(self) -> tuple[int, int]:
        least = -(1 << 8 * self.size - 1) if self.is_signed else 0
        return least, least + (1 << 8 * self.size) - 1

    def input_with(self, value: int) -> bytes:
        stored = value.to_bytes(self.size, self.order, signed=self.is_signed)
        return self.data[: self.start] + stored + self.data[self.start + self.size :]


@dataclass(frozen=True)
class Decimal:
    data: bytes
    start: int
    size: int

    @property
    def offsets(self) -> range:
        return range(self.start, self.start + self.size)

    @property
    def value(self) -> int:
        return int(self.data[self.start : self.start + self.size])

    @property
    def limits(self) -> tuple[int, int]:
        most = 10 ** min(self.size + 1, _MOST_DIGITS) - 1
        return -most if self.value < 0 else 0, most

    def input_with(self, value: int) -> bytes:
        return self.data[: self.start] + b"%d" % value + self.data[self.start + self.size :]


@dataclass(frozen=True)
class Length:
    """Of the input, which loses the bytes before `end`, or gains copies of the last of them."""

    data: bytes
    end: int
    offsets = range(0)

    @property
    def value(self) -> int:
        return len(self.data)

    @property
    def limits(self) -> tuple[int, int]:
        return self.value - self.end, self.value + _MOST_ADDED_BYTES

    def input_with(self, value: int) -> bytes:
        head, size = self.data[: self.end], self.end + value - self.value
        return head[:size].ljust(size, head[-1:] or b"\0") + self.data[self.end :]


Field = Integer | Decimal | Length


def integers_around(data: bytes, offset: int) -> Iterator[Integer]:
    """Each of several bytes that takes this one in, the widest first."""
    for size in (4, 2):
        for start in range(max(0, offset - size + 1), min(offset, len(data) - size) + 1):
            yield Integer(data, start, size, "little")
            yield Integer(data, start, size, "big")


def decimal_around(data: bytes, offset: int) -> Decimal | None:
    for digits in _DIGITS.finditer(data, max(0, offset - _MOST_DIGITS), offset + _MOST_DIGITS + 1):
        if digits.start() <= offset < digits.end() and len(digits[0]) <= _MOST_DIGITS:
            return Decimal(data, digits.start(), len(digits[0]))
    return None


def drawn_numbers(data: bytes, layout: Layout) -> Iterator[Integer]:
    """Those of a typed target's values that stand in the input as they are.

    Reals of one sign are ordered as their bits are, so an integer serves to bisect them.
    """
    start = len(layout.header)
    for choice in layout.choices:
        size = len(Layout([choice, choice._replace(value=False)]).encoded()) - 1
        if type(choice.value) is int and 0 < size <= len(data) - start:
            is_signed = choice.low is None or choice.low < 0
            integer = Integer(data, start, size, is_signed=is_signed, is_drawn=True)
            if integer.value == choice.value:
                yield integer
        elif type(choice.value) is float and size <= len(data) - start:
            yield Integer(data, start, size)
        start += size
