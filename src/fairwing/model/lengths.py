"""Lengths and offsets inside an input, and edits that keep them true.

runtime/mutate/lengths.c does the same for the inputs that a worker makes.
"""

import struct
from collections.abc import Iterable
from typing import Literal, NamedTuple

from fairwing.model.checksums import Checksum

_LAYOUT = struct.Struct("6I")


class Length(NamedTuple):
    """An integer that grows and shrinks with a span of the input: `struct fw_length`."""

    at: int
    width: int
    is_big_endian: int
    value: int
    start: int  # 0 for an offset
    end: int

    @property
    def room(self) -> int:
        """By how much it can grow."""
        return (1 << 8 * self.width) - 1 - self.value

    def spelled(self, value: int) -> bytes:
        order: Literal["big", "little"] = "big" if self.is_big_endian else "little"
        return value.to_bytes(self.width, order)


class Structure(NamedTuple):
    """What the search has proved of one input and its target, for shrinking to keep true."""

    lengths: tuple[Length, ...]
    checksums: tuple[Checksum, ...]


NO_STRUCTURE = Structure((), ())


def packed(lengths: Iterable[Length]) -> bytes:
    return b"".join(_LAYOUT.pack(*length) for length in lengths)


def unpacked(data: bytes) -> tuple[Length, ...]:
    return tuple(map(Length._make, _LAYOUT.iter_unpack(data)))


class Framed(NamedTuple):
    """An input with its lengths."""

    data: bytes
    lengths: tuple[Length, ...] = ()

    def inserted(self, position: int, piece: bytes, innermost: int | None = None) -> "Framed":
        """Of the spans that end at `position`, those grow which start no later than `innermost`."""
        size, last_start = len(piece), position if innermost is None else innermost
        moved = []
        for length in self.lengths:
            at, width, _, value, start, end = length
            if position < start:
                start, end = start + size, end + size
            elif position < end or (position == end and start <= last_start):
                value, end = value + size, end + size
            if not at < position < at + width:
                at += size * (position <= at)
                moved.append(length._replace(at=at, value=value, start=start, end=end))
        return _written(self.data[:position] + piece + self.data[position:], moved)

    def removed(self, first: int, last: int) -> "Framed":
        """Without the bytes from `first` up to `last`."""

        def place(old: int) -> int:
            return old if old <= first else max(first, old - (last - first))

        moved = []
        for length in self.lengths:
            at, width, _, value, start, end = length
            if last <= at or first >= at + width:
                value -= end - start - (place(end) - place(start))
                moved.append(
                    length._replace(at=place(at), value=value, start=place(start), end=place(end))
                )
        return _written(self.data[:first] + self.data[last:], moved)

    def replaced(self, first: int, last: int, piece: bytes) -> "Framed":
        return self.inserted(last, piece, first).removed(first, last)


def _written(data: bytes, lengths: list[Length]) -> Framed:
    """A length that has no room for its value is left as it was, and forgotten."""
    fitting = tuple(each for each in lengths if each.value >= 0 and each.room >= 0)
    if not fitting:
        return Framed(data)
    written = bytearray(data)
    for length in fitting:
        written[length.at : length.at + length.width] = length.spelled(length.value)
    return Framed(bytes(written), fitting)
