"""Proves which integers of an input are lengths or offsets, after FrameShift (Green et al., 2025).

Raising a length breaks the input, and so does adding bytes to what it counts. Doing both mends it.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_CELL_SLOT, SATURATED, C
from fairwing.model.batches import Job
from fairwing.model.features import Goal, Trace
from fairwing.model.lengths import Framed, Length
from fairwing.search.mutate.dry_runs import traces_of
from fairwing.search.mutate.steps import make_steps, run_steps

_STEP = 12  # bytes, which is a whole number of items of 1, 2, 3, 4 and 6
_SECOND_STEPS = {1: 4, 2: 22 * _STEP, 4: 22 * _STEP}  # by width; it carries into the next byte
_READINGS = ((4, 1), (4, 0), (2, 1), (2, 0), (1, 0))  # width, and whether big-endian
_GAPS = (0, 1, 2, 4)  # bytes of a tag, between a length and what it counts or before the length
# Both are guesses.
_MOST_CANDIDATES = 256
_MOST_FAILURES = 16  # in a row, after which the candidates of that class of width are given up
ADDED_BYTES = max(_SECOND_STEPS.values())

Reach = NDArray[np.int32]


def candidates(framed: Framed, near: int) -> list[list[Length]]:
    """Each is the readings of one small number, widest first. Outer ones come before inner ones."""
    data = np.frombuffer(framed.data, np.uint8).astype(np.uint32)
    is_known = np.zeros(len(data), np.bool_)
    for length in framed.lengths:
        is_known[length.at : length.at + length.width] = True
    readings: dict[tuple[int, int], list[Length]] = {}
    for width, is_big_endian in _READINGS:
        count = max(0, len(data) - width + 1)
        values = np.zeros(count, np.uint32)
        for offset in range(width):
            values |= data[offset:][:count] << 8 * (width - 1 - offset if is_big_endian else offset)
        low = (width - 1) * is_big_endian
        places = np.flatnonzero((values > 0) & (values <= len(data)) & ~is_known[low:][:count])
        places = places[np.argsort(abs(places - near), kind="stable")[:_MOST_CANDIDATES]]
        for at, value in zip(places.tolist(), values[places].tolist(), strict=True):
            reading = Length(at, width, is_big_endian, value, 0, 0)
            if reading.room >= _STEP:
                readings.setdefault((at + low, value), []).append(reading)
    # Any small byte may be a length, so those with zeroes beside them go first.
    chosen = list(readings.values())[:_MOST_CANDIDATES]
    return sorted(chosen, key=lambda each: (each[0].width == 1, each[0].at))


def _spans(length: Length, size: int) -> list[Length]:
    """Its value may count from after it, from the start of its header, or from the input's."""
    after, value = length.at + length.width, length.value
    origins = [after + gap for gap in _GAPS] + [max(0, length.at - gap) for gap in _GAPS]
    spans = {origin + value: max(origin, after) for origin in origins if origin + value >= after}
    if length.width > 1:
        spans.setdefault(value, 0)
    return [length._replace(start=start, end=end) for end, start in spans.items() if end <= size]


def _raised(data: bytes, length: Length, step: int) -> bytes:
    return (
        data[: length.at] + length.spelled(length.value + step) + data[length.at + length.width :]
    )


def _grown(
    framed: Framed, length: Length, step: int, is_raised: bool = True, filler: bytes = b""
) -> bytes:
    """By more of its last byte, which is likelier than any other to be valid there."""
    filler = filler or framed.data[: length.end][-1:]
    start = Framed(_raised(framed.data, length, step * is_raised), framed.lengths)
    return start.inserted(length.end, filler * step, length.at).data


class _Baseline(NamedTuple):
    """The edges and sites of the unchanged input."""

    slots: NDArray[np.uint32]  # in order
    reach: Reach

    @classmethod
    def of(cls, trace: Trace) -> "_Baseline":
        """An edge counts by its hits; a site counts one for being met, and one for being equal."""
        reach = trace.scores.astype(np.int32)
        reach[trace.edge_count :] = 1 + (reach[trace.edge_count :] >= SATURATED)
        order = np.argsort(trace.slots)[: np.count_nonzero(trace.slots < FIRST_CELL_SLOT)]
        return cls(trace.slots[order], reach[order])

    def kept_by(self, trace: Trace | None) -> Reach:
        if not trace or not len((other := self.of(trace)).slots):
            return np.zeros_like(self.reach)
        places = np.minimum(other.slots.searchsorted(self.slots), len(other.slots) - 1)
        kept: Reach = np.minimum(
            self.reach, other.reach[places] * (other.slots[places] == self.slots)
        )
        return kept

    def kept_by_each(self, inputs: list[bytes]) -> Job[list[Reach]]:
        return [self.kept_by(trace) for trace in (yield from traces_of(inputs))]

    def merit(self, kept: Reach) -> float:
        return float((kept / self.reach).sum())


def prove_lengths(framed: Framed, near: int = 0) -> Job[Framed]:
    """Adds to those that it has. A long input is examined only around the position `near`."""
    (trace,) = yield from traces_of([framed.data])
    if not trace or not (options := candidates(framed, near)):
        return framed
    # A mended checksum may have changed it.
    framed, baseline = framed._replace(data=trace.data), _Baseline.of(trace)
    failures = [0, 0]  # of wide candidates, and of single bytes
    for readings in (yield from _fragile(framed.data, trace, options)):
        free = [each for each in readings if not _overlaps(each, framed.lengths)]
        is_byte = readings[0].width == 1
        if free and failures[is_byte] < _MOST_FAILURES and len(framed.lengths) < C.FW_MAX_LENGTHS:
            failures[is_byte] += 1
            if length := (yield from _prove(framed, free, baseline)):
                framed, failures[is_byte] = framed._replace(lengths=(*framed.lengths, length)), 0
    return framed


def _overlaps(length: Length, others: tuple[Length, ...]) -> bool:
    return any(at < length.at + length.width and length.at < at + width for at, width, *_ in others)


def _fragile(data: bytes, trace: Trace, options: list[list[Length]]) -> Job[list[list[Length]]]:
    """Those whose raising loses an edge, which the worker can tell by itself."""
    count = min(trace.edge_count, C.FW_MAX_WATCHED)
    firsts = [readings[0] for readings in options]
    values = [int.from_bytes(each.spelled(each.value + _STEP), "little") for each in firsts]
    places, widths, *_ = zip(*firsts, strict=True)
    steps = make_steps(C.FW_EDIT_WRITE, places, widths, values)
    kept, _ = yield from run_steps(data, steps, Goal(trace.slots[:count], trace.scores[:count]))
    return [readings for readings, is_kept in zip(options, kept, strict=True) if not is_kept]


def _true_end(framed: Framed, spans: list[Length], baseline: _Baseline) -> Job[int]:
    """Copies of a byte give the same input before it as after it, so a stranger is tried too.

    Bytes that are added inside a payload also mend it, so of equals the last is its end.
    """
    lasts = {framed.data[span.end - 1] for span in spans}
    filler = bytes([next(byte for byte in itertools.count(ord("0")) if byte not in lasts)])
    kept = yield from baseline.kept_by_each(
        [_grown(framed, at, _STEP, True, filler) for at in spans]
    )
    return max(zip(map(baseline.merit, kept), (span.end for span in spans), strict=True))[1]


def _prove(framed: Framed, readings: list[Length], baseline: _Baseline) -> Job[Length | None]:
    size = len(framed.data)
    spans = {span.end: span for each in readings[::-1] for span in _spans(each, size)}
    grown = [_grown(framed, span, _STEP) for span in spans.values()]
    raised, *both = yield from baseline.kept_by_each(
        [_raised(framed.data, readings[0], _STEP), *grown]
    )
    ranked = [(baseline.merit(kept), end, kept) for end, kept in zip(spans, both, strict=True)]
    merit, end, kept = max(ranked, key=lambda each: each[:2], default=(0, 0, raised))
    if merit <= baseline.merit(raised):
        return None
    if len(equals := [spans[each[1]] for each in ranked if each[0] == merit]) > 1:
        end = yield from _true_end(framed, equals, baseline)
    regained = kept > raised
    if merit < len(kept):  # not whole again, so the raising must have had a part in it
        (alone,) = yield from baseline.kept_by_each([_grown(framed, spans[end], _STEP, False)])
        regained &= kept > alone
        if merit < baseline.merit(alone) or not regained.any():
            return None
    # A second size rules out chance, and shows which of the bytes beside it belong to it.
    for reading in readings:
        step = _SECOND_STEPS[reading.width]
        start = max(spans[end].start, reading.at + reading.width) if spans[end].start else 0
        if reading.room >= step and start <= end:
            span = reading._replace(start=start, end=end)
            (again,) = yield from baseline.kept_by_each([_grown(framed, span, step)])
            if 2 * np.count_nonzero((again > raised) & regained) > np.count_nonzero(regained):
                return span
    return None
