"""The primitive values that a typed or Hypothesis target makes its arguments of, and their bytes.

Each value stands in the input as it would in memory, so that a comparison's operand can be found
there and replaced. Text ends at a terminator and has no length, so it can grow without moving what
a later draw reads. Any bytes are a valid input, and zeros give the simplest values.
"""

import functools
import math
import re
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

# An input of a Hypothesis test starts with this. Any other is in Hypothesis's own encoding.
HEADER = b"\xf7fw"
# That of a state machine, which names its rules. After HEADER they are numbered.
MACHINE_HEADER = b"\xf7fm"

_END_OF_TEXT = b"\xff"  # no UTF-8 has it
_END_OF_BYTES, _ESCAPE, _ESCAPED = b"\xf5\xc0", b"\xf5", b"\xf5\xc1"  # rare in real data
TERMINATORS = (_END_OF_TEXT, _END_OF_BYTES)

_WORD = 8  # bytes, of an integer that lacks a bound
_WIDE = 0x9D  # as a word's top byte: the integer is in the two words that follow
# An integer that lacks a bound is nearer than this to zero, or to its one bound. Hypothesis's own
# are too, and tests count on that, as when they make one a float.
_WIDEST = 1 << (16 * _WORD - 1)
# A state machine asks whether to stop, with odds below this. A collection asks whether to go on.
_STOPPING_ODDS = 2**-12
_DOUBLE = struct.Struct("<d")


class Choice(NamedTuple):
    value: Any  # a bool, int, float, str or bytes
    low: int | None = None  # the bounds of an int, or of the size of a str or bytes
    high: int | None = None


class Layout(NamedTuple):
    """How a target read an input."""

    choices: Sequence[Choice]
    spans: Sequence[tuple[int, int]] = ()  # of the choices that make one value; the end is past it
    header: bytes = b""
    # The input less one span, where that changes what other choices mean.
    without: Callable[[tuple[int, int]], bytes] | None = None

    def encoded(self) -> bytes:
        pieces = [_encoded(*choice) for choice in self.choices]
        if pieces and type(self.choices[-1].value) is str:  # so a lone text is simply that text
            pieces[-1] = pieces[-1].removesuffix(_END_OF_TEXT)
        return self.header + b"".join(pieces)


def _encoded(value: Any, low: int | None, high: int | None) -> bytes:
    if type(value) is bool:
        return b"\xff" if value else b"\0"
    if type(value) is int:
        return _encoded_integer(value, low, high)
    if type(value) is float:
        return _DOUBLE.pack(value)
    is_fixed = low is not None and low == high
    if type(value) is str:
        return value.encode(errors="ignore") + (b"" if is_fixed else _END_OF_TEXT)
    if is_fixed:
        return bytes(value)
    escaped = value.replace(_ESCAPED, _ESCAPED + _ESCAPED[1:])
    return bytes(escaped.replace(_END_OF_BYTES, _ESCAPED + _END_OF_BYTES[1:]) + _END_OF_BYTES)


def _encoded_integer(value: int, low: int | None, high: int | None) -> bytes:
    if low is not None and high is not None:
        return value.to_bytes(_width(low, high), "little", signed=low < 0)
    if not -_WIDEST <= value < _WIDEST:  # reading folds it back, by its distance from the bound
        bound = high if low is None else low
        value = min(abs(value - (bound or 0)), _WIDEST - 1)
    wide = value.to_bytes(2 * _WORD, "little", signed=True)
    is_narrow = int.from_bytes(word := wide[:_WORD], "little", signed=True) == value
    return word if is_narrow and word[-1] != _WIDE else bytes([*bytes(_WORD - 1), _WIDE]) + wide


def _width(low: int, high: int) -> int:
    """In bytes."""
    bits = max(~low, high).bit_length() + 1 if low < 0 else high.bit_length()
    return (bits + 7) // 8


class Reader:
    def __init__(self, data: bytes, start: int = 0) -> None:
        self._data, self._at = data, start

    def peek(self, size: int) -> bytes:
        return self._data[self._at : self._at + size]

    @property
    def position(self) -> int:
        return self._at

    def skip(self, size: int) -> None:
        self._at += size

    def _take(self, size: int) -> bytes:
        at = self._at
        self._at += size
        return self._data[at : at + size].ljust(size, b"\0")

    def _until(self, terminator: bytes) -> bytes:
        data, at = self._data, self._at
        end = data.find(terminator, at)
        self._at = max(at, len(data)) if end < 0 else end + len(terminator)
        return data[at:] if end < 0 else data[at:end]

    def boolean(self, odds: float) -> bool:
        if (at := self._at) >= len(self._data):
            return odds < _STOPPING_ODDS
        self._at += 1
        byte = self._data[at]
        return byte == 255 or (byte > 0 and byte >= 256 * (1 - odds))

    def integer(self, low: int | None, high: int | None) -> int:
        if low is not None and high is not None:
            value = int.from_bytes(self._take(_width(low, high)), "little", signed=low < 0)
            if low <= value <= high:
                return value
            # Masking first leaves the low bits as they are, for a climb to flip.
            return low + (value & ((1 << (high - low).bit_length()) - 1)) % (high - low + 1)
        word = self._take(_WORD)
        value = int.from_bytes(
            self._take(2 * _WORD) if word[-1] == _WIDE else word, "little", signed=True
        )
        if low is not None and value < low:
            return low + abs(value)
        return high - abs(value) if high is not None and value > high else value

    def any_real(self) -> float:
        return float(_DOUBLE.unpack(self._take(_DOUBLE.size))[0])

    def real(self, low: float, high: float, allows_nan: bool, least_magnitude: float) -> float:
        raw = self._take(_DOUBLE.size)
        (value,) = _DOUBLE.unpack(raw)
        if allows_nan and math.isnan(value):
            return float(value)
        fraction = int.from_bytes(raw[:6], "little") / 2**48
        within = low * (1 - fraction) + high * fraction
        for each in (value, -value, within, low + abs(value), high - abs(value), 0.0, low):
            is_too_small = 0 < abs(each) < least_magnitude
            if _is_ordered(low, each) and _is_ordered(each, high) and not is_too_small:
                return float(each)
        return high

    def text(self, least: int, most: int) -> str:
        if least != most:
            return self._until(_END_OF_TEXT).decode(errors="ignore")[:most].ljust(least, "0")
        window = self._data[self._at : self._at + 4 * most]
        text = window.decode(errors="surrogateescape")[:most]
        self._at += len(text.encode(errors="surrogateescape"))
        return text.ljust(least, "0")

    def binary(self, least: int, most: int) -> bytes:
        if least == most:
            return self._take(most)
        return self._until(_END_OF_BYTES).replace(_ESCAPED, _ESCAPE)[:most].ljust(least, b"\0")


def folding_into(
    ranges: Sequence[tuple[int, int]], code_at: Callable[[int], int], count: int
) -> Callable[[str], str]:
    """For an alphabet of `count` characters. It replaces each other character by one of them."""
    allowed = "".join(rf"\U{first:08x}-\U{last:08x}" for first, last in ranges)
    return functools.partial(
        re.compile(f"[^{allowed}]").sub, lambda match: chr(code_at((ord(match[0]) & 0xFF) % count))
    )


def _is_ordered(first: float, second: float) -> bool:
    """With -0.0 before 0.0."""
    return first < second or (
        first == second and math.copysign(1, first) <= math.copysign(1, second)
    )
