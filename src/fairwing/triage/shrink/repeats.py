"""Finds the spans that an input repeats, whichever stage or seed made it so."""

import string
from typing import NamedTuple

import numpy as np

# All are guesses.
_PLACES = 16  # that are looked at, so a repeat that is a small part of the input may be missed
_MOST_PERIOD = 256
_LEAST_COPIES = 8
# Copies that differ only in a name or a number have one shape.
_SHAPES = bytes.maketrans(
    (string.digits + string.ascii_letters).encode(), b"0" * 10 + b"a" * 26 + b"A" * 26
)


class Repeat(NamedTuple):
    start: int
    period: int
    copies: int

    @property
    def end(self) -> int:
        return self.start + self.period * self.copies

    def last(self, copies: int) -> tuple[int, int]:
        """Where that many of its copies start and end."""
        return self.end - copies * self.period, self.end


def repeats_in(data: bytes) -> list[Repeat]:
    """In order, and apart from each other."""
    found: list[Repeat] = []
    shapes = data.translate(_SHAPES)
    for place in range(0, len(data), -(-len(data) // _PLACES) or 1):
        if found and place < found[-1].end:
            continue
        floor = found[-1].end if found else 0
        exact, alike = (_longest_at(each, place, floor) for each in (data, shapes))
        # Any word has the shape of one letter repeated.
        is_wider = alike and alike.period > 1 and _size(alike) > 2 * _size(exact)
        if repeat := alike if is_wider else exact:
            found.append(repeat)
    return found


def _size(repeat: Repeat | None) -> int:
    return repeat.period * repeat.copies if repeat else 0


def _longest_at(data: bytes, place: int, floor: int) -> Repeat | None:
    best, values = None, np.frombuffer(data, np.uint8)[floor:]
    for period in range(1, min(_MOST_PERIOD, (len(data) - place) // 3) + 1):
        is_within_best = best and place + 3 * period <= best.end
        if is_within_best or not data.startswith(data[place : place + period] * 3, place):
            continue
        breaks = floor + np.flatnonzero(values[period:] != values[:-period])
        after = int(breaks.searchsorted(place))
        start = int(breaks[after - 1]) + 1 if after else floor
        end = int(breaks[after]) + period if after < len(breaks) else len(data)
        repeat = Repeat(start, period, (end - start) // period)
        if repeat.copies >= _LEAST_COPIES and _size(repeat) > _size(best) + period * bool(best):
            best = repeat
    return best
