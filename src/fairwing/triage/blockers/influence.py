"""Measures whether, and through which bytes, the input moves the operands of a blocker."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.model.causes import Span
from fairwing.model.observations import Observation
from fairwing.model.program import Blocker
from fairwing.triage.causes.lab import Experiment, Lab, Trial
from fairwing.triage.causes.mask import bytes_that_matter

_ADDED_BYTES = (1, 64)
_FLIPPED_BITS = (0x01, 0x04, 0x08, 0x20)


class Influence(NamedTuple):
    runs: int  # that got to the branch
    is_passed: bool  # by one of them
    is_thorough: bool  # every byte of the closest input was tried
    # The rest is of its comparison, where that was seen.
    bounds: NDArray[np.float64] | None  # over all those runs; see `Observation.bounds_at`
    is_score: bool
    offsets: list[int]  # of the bytes of the closest input that move it
    by_length: bool
    by_other_inputs: bool


def influence_on(
    blocker: Blocker, lab: Lab, corpus: Sequence[Observation], may_mutate: bool
) -> Experiment[Influence | None]:
    """`lab` is of its closest input. None if that does not get there this time."""
    if not lab.original.nearness.frames:
        return None
    data, sites = lab.origin.data, lab.origin.sites
    rows = np.flatnonzero(sites["slot"] == blocker.site)

    def moves(bounds: NDArray[np.float64]) -> bool:
        """Two sides that rise together, as a count and the size that was asked for do, stay put."""
        return bool(len(rows)) and _gaps(bounds[rows[0]]) not in (None, _gaps(own[rows[0]]))

    def is_alike(trial: Trial) -> bool:
        return bool(trial.nearness.frames) and not moves(trial.bounds)

    own = lab.original.bounds
    is_thorough = False
    if may_mutate and len(rows):  # without operands, a run shows only what the search has seen
        spans = yield from bytes_that_matter(lab, is_alike)
        for other in _small_changes(data, spans):
            if lab.spent < 1:
                yield from lab.run(other)
        is_thorough = lab.spent < 1 and all(end == start + 1 for start, end in spans)
    neighbours = [each for each in lab.trials.values() if each.nearness.frames]
    others = [lab.trial_of(each) for each in corpus if each.data not in lab.trials]
    others = [each for each in others if each.nearness.frames]
    moving = [each.data for each in neighbours if moves(each.bounds)]
    changed = (_differences(data, each) for each in moving if len(each) == len(data))
    every = np.array([each.bounds[rows] for each in (*neighbours, *others)]).reshape(-1, 4)
    return Influence(
        runs=len(neighbours) + len(others),
        is_passed=any(np.isin(blocker.side_edges, each.edges).any() for each in neighbours),
        is_thorough=is_thorough,
        bounds=_widest(every) if len(rows) else None,
        is_score=bool(sites["is_score"][rows].any()),
        offsets=_narrowest([*changed]),
        by_length=any(len(each) != len(data) for each in moving),
        by_other_inputs=any(moves(each.bounds) for each in others),
    )


def _small_changes(data: bytes, spans: Sequence[Span]) -> Iterator[bytes]:
    """Of the length, and of each byte that matters: a digit must stay one to get there at all."""
    yield from (data[:-1], data[: len(data) // 2], *(data + b" " * n for n in _ADDED_BYTES))
    for bits in _FLIPPED_BITS:
        for at, _ in reversed(spans):
            yield data[:at] + bytes([data[at] ^ bits]) + data[at + 1 :]


def _gaps(bounds: NDArray[np.float64]) -> tuple[float, float] | None:
    """Between the least of the two operands, and between the most. None if there was no visit."""
    least, other_least, most, other_most = bounds.tolist()
    return None if math.isnan(least) else (least - other_least, most - other_most)


def _widest(bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.hstack([np.fmin.reduce(bounds[:, :2]), np.fmax.reduce(bounds[:, 2:])])


def _differences(one: bytes, other: bytes) -> set[int]:
    return set(
        np.flatnonzero(np.frombuffer(one, np.uint8) != np.frombuffer(other, np.uint8)).tolist()
    )


def _narrowest(changes: list[set[int]]) -> list[int]:
    """The bytes of each change that has no smaller one inside it."""
    offsets: set[int] = set()
    for change in sorted(changes, key=len):
        if offsets.isdisjoint(change):
            offsets |= change
    return sorted(offsets)
