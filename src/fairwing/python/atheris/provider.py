"""Splits an input into values, consuming bytes exactly as Atheris does."""

import math
import operator
import struct
import sys
from typing import TypeVar

Item = TypeVar("Item")

ALL_REMAINING = 2**64 - 1

_LARGEST = sys.float_info.max
_SMALLEST = sys.float_info.min
_SPECIAL_FLOATS = [0.0, -0.0, math.inf, -math.inf, math.nan, 5e-324, -5e-324]
_SPECIAL_FLOATS += [_SMALLEST, -_SMALLEST, _LARGEST, -_LARGEST]
_REGULAR_FLOAT_BYTES = 9
_LOW_SEVEN_BITS = bytes(byte & 0x7F for byte in range(256))


def _count(value: int) -> int:
    count = operator.index(value)
    if not 0 <= count <= ALL_REMAINING:
        raise TypeError(f"a count must be from 0 to ALL_REMAINING, not {count}")
    return count


class FuzzedDataProvider:
    """Running out of data never raises. Ranges come from the back, and all else from the front."""

    __slots__ = ("_data", "_end", "_start")

    def __init__(self, data: bytes, /) -> None:
        if not isinstance(data, bytes):
            raise TypeError(f"FuzzedDataProvider takes bytes, not {type(data).__name__}")
        self._data, self._start, self._end = data, 0, len(data)

    def remaining_bytes(self) -> int:
        return self._end - self._start

    def buffer(self) -> bytes:
        return self._data[self._start : self._end]

    def _take(self, count: int) -> bytes:
        start = self._start
        self._start = min(start + count, self._end)
        return self._data[start : self._start]

    def ConsumeBytes(self, count: int, /) -> bytes:
        return self._take(_count(count))

    def ConsumeInt(self, size: int, /) -> int:
        return int.from_bytes(self._take(_count(size)), "little", signed=True)

    def ConsumeUInt(self, size: int, /) -> int:
        return int.from_bytes(self._take(_count(size)), "little")

    def ConsumeIntInRange(self, low: int, high: int, /) -> int:
        span = operator.index(high) - operator.index(low)
        if span < 0:
            raise RuntimeError(f"the range from {low} to {high} is empty")
        bits = span.bit_length()
        if bits > 64:
            return low + self.ConsumeInt(bits // 8) % (span + 1)
        end = self._end
        self._end = max(self._start, end - (bits + 7) // 8)
        return low + int.from_bytes(self._data[self._end : end], "little") % (span + 1)

    def ConsumeBool(self) -> bool:
        return bool(int.from_bytes(self._take(1)) & 1)

    def ConsumeUnicode(self, count: int, /) -> str:
        return self._text(_count(count), keeps_surrogates=True)

    def ConsumeUnicodeNoSurrogates(self, count: int, /) -> str:
        return self._text(_count(count), keeps_surrogates=False)

    ConsumeString = ConsumeUnicode

    def _text(self, count: int, keeps_surrogates: bool) -> str:
        if not count or not (selector := self._take(1)):
            return ""
        if selector[0] & 1:
            return self._take(count).translate(_LOW_SEVEN_BITS).decode()
        width, letter = (2, "H") if selector[0] & 2 else (4, "I")
        taken = self._take(width * count & ALL_REMAINING)
        points = []
        for unit in struct.unpack_from(f"<{len(taken) // width}{letter}", taken):
            point = unit & (0x10FFFF if unit & 0x100000 else 0x1FFFFF)
            is_dropped = not keeps_surrogates and 0xD800 <= point < 0xE000
            points.append(point - 0xD800 if is_dropped else point)
        return "".join(map(chr, points))

    def ConsumeProbability(self) -> float:
        return float(int.from_bytes(self._take(8), "little")) / 2.0**64

    def ConsumeFloatInRange(self, low: float, high: float, /) -> float:
        low, high = float(low), float(high)
        if low > high:
            raise RuntimeError(f"the range from {low} to {high} is empty")
        span = high - low
        if low < 0 < high and high > low + _LARGEST:  # the span is more than a float holds
            span = high / 2 - low / 2
            low += span if self.ConsumeBool() else 0
        return low + span * self.ConsumeProbability()

    def ConsumeRegularFloat(self) -> float:
        return self.ConsumeFloatInRange(-_LARGEST, _LARGEST)

    def ConsumeFloat(self) -> float:
        selector = int.from_bytes(self._take(1))
        if selector >= len(_SPECIAL_FLOATS):
            return self.ConsumeRegularFloat()
        self._take(_REGULAR_FLOAT_BYTES)
        return _SPECIAL_FLOATS[selector]

    def ConsumeIntList(self, count: int, size: int, /) -> list[int]:
        return [self.ConsumeInt(size) for _ in range(_count(count))]

    def ConsumeIntListInRange(self, count: int, low: int, high: int, /) -> list[int]:
        return [self.ConsumeIntInRange(low, high) for _ in range(_count(count))]

    def ConsumeFloatList(self, count: int, /) -> list[float]:
        return [self.ConsumeFloat() for _ in range(_count(count))]

    def ConsumeRegularFloatList(self, count: int, /) -> list[float]:
        return [self.ConsumeRegularFloat() for _ in range(_count(count))]

    def ConsumeProbabilityList(self, count: int, /) -> list[float]:
        return [self.ConsumeProbability() for _ in range(_count(count))]

    def ConsumeFloatListInRange(self, count: int, low: float, high: float, /) -> list[float]:
        return [self.ConsumeFloatInRange(low, high) for _ in range(_count(count))]

    def PickValueInList(self, items: list[Item], /) -> Item:
        if not isinstance(items, list):
            raise TypeError(f"PickValueInList takes a list, not {type(items).__name__}")
        # An empty list takes a byte before it fails.
        return items[self.ConsumeIntInRange(0, abs(len(items) - 1))]
