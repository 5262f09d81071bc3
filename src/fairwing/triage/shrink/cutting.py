"""The passes that make a failing input smaller. They only decide: a callback runs each attempt."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from fairwing.model.lengths import Framed
from fairwing.triage.shrink.repeats import Repeat, repeats_in

Item = TypeVar("Item")
Span = tuple[int, int]
# Gives the input as it failed, which has its checksums mended, or None if it did not fail so.
Attempt = Callable[[bytes], bytes | None]

_SMALL = 64  # items; at this size it is affordable to try every short span at every offset
_TAG_BYTES, _TRAILER_BYTES = (0, 1, 2, 4), (0, 4)  # before a record's length, and after its end


def _spans(count: Callable[[], int]) -> Iterator[Span]:
    """To delete, large ones first, from items whose count may fall at any time."""
    length = count()
    sizes = [(1 << bits, 1 << bits) for bits in reversed(range(length.bit_length()))]
    sizes += [(size, 1) for size in range(2, min(length, 9)) if length <= _SMALL]
    for size, stride in sizes:
        start = count() - size
        while start > -min(size, stride):
            if max(0, start) < start + size:
                yield max(0, start), start + size
            start = min(start - stride, count() - size)


def reduce(items: list[Item], still_fails: Callable[[list[Item]], bool]) -> Iterator[list[Item]]:
    """Yields the smallest so far after each attempt, so that the caller can stop at any time."""
    length = None
    while length != len(items):
        length = len(items)
        for first, last in _spans(lambda: len(items)):  # noqa: B023
            if still_fails(candidate := items[:first] + items[last:]):
                items = candidate
            yield items


def without(framed: Framed, spans: Sequence[Span]) -> Framed:
    for span in sorted(spans, reverse=True):
        framed = framed.removed(*span)
    return framed


class Cutter:
    """The same for bytes, with lengths kept true and repeats cut down by bisection."""

    def __init__(self, framed: Framed, attempt: Attempt, kept: Sequence[Repeat] = ()) -> None:
        """Nothing is cut from the repeats in `kept`."""
        self._best, self._attempt = framed, attempt
        self._needed, self._has_kept = list(kept), bool(kept)  # repeats with no copy to spare

    def steps(self) -> Iterator[bytes]:
        length = None
        while length != len(self._best.data):
            length = len(self._best.data)
            for _ in itertools.chain(self._cut_repeats(), self._cut_records(), self._cut_spans()):
                yield self._best.data

    def _cut(self, *spans: Span) -> bool:
        """The failure may need a length to be wrong, so the bare cut is tried too."""
        best = self._best
        true, bare = without(best, spans), without(Framed(best.data), spans)
        for candidate in dict.fromkeys([true.data, bare.data]):
            if (failed := self._attempt(candidate)) is not None:
                self._best = true._replace(data=failed)
                self._needed = [
                    each._replace(
                        start=each.start - sum(b - a for a, b in spans if b <= each.start)
                    )
                    for each in self._needed
                    if not any(a < each.end and each.start < b for a, b in spans)
                ]
                return True
        return False

    def _cut_repeats(self) -> Iterator[None]:
        """First all by the same number, since brackets open and close, and then each alone."""
        if self._has_kept:
            return
        self._needed = []
        if len(repeats := repeats_in(self._best.data)) > 1:
            yield from self._bisect(repeats)
        for repeat in reversed(repeats_in(self._best.data)):
            yield from self._bisect([repeat])
        for repeat in reversed(repeats_in(self._best.data)):
            if not self._cut(repeat.last(1)):
                self._needed.append(repeat)
            yield

    def _bisect(self, repeats: list[Repeat]) -> Iterator[None]:
        spare = min(each.copies for each in repeats) - 1  # at most
        while spare:
            count = (spare + 1) // 2
            if self._cut(*(each.last(count) for each in repeats)):
                before = itertools.accumulate((count * at.period for at in repeats), initial=0)
                repeats = [
                    Repeat(each.start - gone, each.period, each.copies - count)
                    for each, gone in zip(repeats, before, strict=False)
                ]
                spare -= count
            else:
                spare = count - 1
            yield

    def _cut_records(self) -> Iterator[None]:
        for number in reversed(range(len(self._best.lengths))):
            for length in self._best.lengths[number : number + 1]:
                for tag, trailer in itertools.product(_TAG_BYTES, _TRAILER_BYTES):
                    first, last = length.at - tag, length.end + trailer
                    fits = length.start and 0 <= first < last <= len(self._best.data)
                    if fits and not self._is_needed(first, last):
                        is_gone = self._cut((first, last))
                        yield
                        if is_gone:
                            break

    def _cut_spans(self) -> Iterator[None]:
        for span in _spans(lambda: len(self._best.data)):
            if not self._is_needed(*span):
                self._cut(span)
                yield

    def _is_needed(self, first: int, last: int) -> bool:
        """A copy may have bytes to spare, so those at the ends are still tried."""
        if self._has_kept:
            return any(first < each.end and each.start < last for each in self._needed)
        return any(
            each.start + each.period <= first and last <= each.end - each.period
            for each in self._needed
        )
