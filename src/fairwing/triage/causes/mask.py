"""Finds the bytes of an input that some outcome depends on."""

import collections
from collections.abc import Callable

from fairwing.model.causes import Span
from fairwing.triage.causes.lab import Experiment, Lab, Trial

_MOST_SINGLE_BYTES = 64  # of an input that goes byte by byte from the start
_FIRST_BLOCKS = 8  # of a longer one. They are few, since a free block costs a process or three
_BUDGET_SHARE = 0.5
_FLIPPED = bytes(range(255, -1, -1))


def bytes_that_matter(lab: Lab, is_alike: Callable[[Trial], bool]) -> Experiment[list[Span]]:
    """Single bytes, and any blocks that there was no time to look into."""
    length = len(lab.origin.data)
    size = 1 if length <= _MOST_SINGLE_BYTES else -(-length // _FIRST_BLOCKS)
    waiting = collections.deque((at, min(at + size, length)) for at in range(0, length, size))
    found = []
    while waiting and lab.spent < _BUDGET_SHARE:
        start, end = waiting.popleft()
        if (yield from _is_free(lab, is_alike, start, end)):
            continue
        if end - start == 1:
            found.append((start, end))
        else:
            middle = (start + end) // 2
            waiting += (start, middle), (middle, end)
    return sorted([*found, *waiting])


def _is_free(lab: Lab, is_alike: Callable[[Trial], bool], start: int, end: int) -> Experiment[bool]:
    """A number may be too large, too small, or either but for a few small values."""
    data, size = lab.origin.data, end - start
    fillers = [data[start:end].translate(_FLIPPED), bytes(size)] + [b"\1"] * (size == 1)
    for filler in fillers:
        if not is_alike((yield from lab.run(data[:start] + filler + data[end:]))):
            return False
    return True
