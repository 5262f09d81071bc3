"""Why a finding fails, as far as experiments on its input have shown."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fairwing.model.program import Location

Span = tuple[int, int]  # of an input's bytes; the end is past it

_MOST_SPANS = 8  # that a sentence lists
_LEAST_IN_HEX = 0xFFFF


class Condition(NamedTuple):
    location: Location | None
    text: str


class Explanation(NamedTuple):
    """As it is stored."""

    spans: Sequence[Span]  # of the bytes that matter
    conditions: Sequence[Condition]  # earliest first
    marks: Sequence[str]  # findings that have one in common probably have one cause
    change: str  # what the passing input has or lacks


@dataclass(frozen=True)
class Cause:
    """The fields are those of the JSON, but for `marks`."""

    id: str
    bytes: tuple[int, ...]
    passing: Path
    conditions: tuple[Condition, ...]
    change: str
    marks: tuple[str, ...]


def spans_of(numbers: Iterable[int]) -> list[Span]:
    runs = itertools.groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    listed = ([number for _, number in run] for _, run in runs)
    return [(run[0], run[-1] + 1) for run in listed]


def name_of_bytes(offsets: Sequence[int]) -> str:
    """Such as "bytes 0-3, 7"."""
    spans = spans_of(offsets)
    names = [f"{start}-{end - 1}" if end > start + 1 else str(start) for start, end in spans]
    rest = sum(end - start for start, end in spans[_MOST_SPANS:])
    listed = ", ".join(names[:_MOST_SPANS]) + (f" and {rest:,} more" if rest else "")
    return f"byte{'s' * (len(offsets) > 1)} {listed}"


def number_text(value: float) -> str:
    """A double holds 53 bits, so a larger number that came through one is approximate."""
    if isinstance(value, float) and not (value.is_integer() and abs(value) <= 1 << 53):
        return f"{value:.6g}"
    whole = int(value)
    is_round = whole.bit_count() == 1 or (whole + 1).bit_count() == 1
    return f"{whole:#x}" if whole >= _LEAST_IN_HEX and is_round else str(whole)
