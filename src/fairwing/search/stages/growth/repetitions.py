"""A repetition makes an input as large as is wanted, by repeating one or more of its spans."""

import enum
import itertools
import string
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairwing.model.lengths import Framed

Span = tuple[int, int]


class Family(enum.IntEnum):
    STRETCHED = 0  # a word gets longer, wherever it stands
    FLAT = 1
    DISTINCT = 2  # flat, and no two copies are alike
    NESTED = 3  # two spans, on both sides of a middle


class Repetition(NamedTuple):
    family: Family
    spans: tuple[Span, ...]  # in order
    joint: bytes = b""  # goes before each copy
    # Where copies are told apart: by these symbols after a word, or else by counting in a byte.
    counter: int = 0
    symbols: bytes = b""

    @property
    def step(self) -> int:
        """Bytes that one more copy adds, short of a counter's."""
        return sum(len(self.joint) + end - start for start, end in self.spans)

    def most_copies(self, framed: Framed, max_length: int) -> int:
        """That the input's size and its lengths have room for."""
        first, last = self.spans[0]
        rooms = [each.room for each in framed.lengths if each.start <= first < last <= each.end]
        rooms += [each.room for each in framed.lengths if first <= each.at < last < each.end]
        room = min([max_length - len(framed.data), *rooms])
        return room // (self.step + self._counter_bytes(room // self.step))

    def _counter_bytes(self, copies: int) -> int:
        base = len(self.symbols)
        return next(size for size in itertools.count(1) if base**size >= copies) if base else 0

    def applied(self, framed: Framed, copies: int) -> Framed:
        """With this many more of each span. Every length stays true."""
        result = framed
        for number, (start, end) in reversed(list(enumerate(self.spans))):
            if self.family is Family.NESTED and number:  # its copies are inside the original
                result = result.inserted(start, framed.data[start:end] * copies)
            else:
                result = result.inserted(end, self._copies(framed, start, end, copies), start)
        return result

    def _copies(self, framed: Framed, start: int, end: int, copies: int) -> bytes:
        span = framed.data[start:end]
        if self.family is Family.DISTINCT:
            return b"".join(self._distinct(self.joint + span, self.counter - end, copies))
        # A length that counts past its span holds all the deeper copies.
        opening = [each for each in framed.lengths if start <= each.at <= end - each.width]
        opening = [each for each in opening if each.start and each.end > end]
        piece = self.joint + span
        if not opening:
            return piece * copies
        rows = np.tile(np.frombuffer(piece, np.uint8), (copies, 1))
        for length in opening:
            values = length.value + np.minimum(np.arange(copies)[::-1] * self.step, length.room)
            order, at = "<>"[length.is_big_endian], len(piece) - (end - length.at)
            spelled = values.astype(f"{order}u{length.width}")[:, None].view(np.uint8)
            rows[:, at : at + length.width] = spelled
        return rows.tobytes()

    def _distinct(self, piece: bytes, from_end: int, copies: int) -> Iterator[bytes]:
        head, tail = piece[: len(piece) + from_end], piece[len(piece) + from_end :]
        if self.symbols:
            names = itertools.product(self.symbols, repeat=self._counter_bytes(copies))
            return (head + bytes(name) + tail for name in itertools.islice(names, copies))
        size = min(len(tail), (copies.bit_length() + 7) // 8)
        first, rest = int.from_bytes(tail[:size], "little"), tail[size:]
        numbers = ((first + count) % 256**size for count in range(1, copies + 1))
        return (head + number.to_bytes(size, "little") + rest for number in numbers)


def symbols_like(word: bytes) -> bytes:
    """For a counter that leaves the word the same kind of word."""
    if word[-1:].isdigit():
        return string.digits.encode()
    return (string.ascii_uppercase if word[-1:].isupper() else string.ascii_lowercase).encode()
