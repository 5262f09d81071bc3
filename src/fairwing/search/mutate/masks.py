"""Mutation masks: which edits of an input keep a goal (Algorithm 3 of the FairFuzz paper)."""

import random

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import C
from fairwing.model.batches import Job, Mask, Steps
from fairwing.model.features import Goal
from fairwing.search.mutate.steps import make_steps, run_steps

OVERWRITE: int = C.FW_MAY_OVERWRITE
DELETE: int = C.FW_MAY_DELETE
INSERT: int = C.FW_MAY_INSERT

Positions = NDArray[np.intp]

_FIRST_BLOCKS = 16  # that a long input is split into; a guess, as is the next
_SPLIT = 4  # parts of a block that is not free


def find_mask(data: bytes, goal: Goal, chance: random.Random, max_probes: int) -> Job[Mask]:
    """Byte by byte if that takes no more than `max_probes`, and by blocks otherwise."""
    if 3 * len(data) + 1 <= max_probes:
        return _by_bytes(data, goal, chance)
    return _by_blocks(data, goal, chance, max_probes)


def frontier(mask: Mask) -> list[int]:
    """The positions just after fixed bytes, where the next part of a keyword would go."""
    fixed = mask[:-1] & OVERWRITE == 0
    ends = np.flatnonzero(fixed & np.append(~fixed[1:], True)) + 1
    return [int(end) for end in ends[::-1][: C.FW_MAX_HOT]]


def _insertions(data: bytes, gaps: Positions, chance: random.Random) -> Steps:
    # A byte equal to a neighbour would be the same insertion as the one next door.
    padded = np.frombuffer(b"\0" + data + b"\0", np.uint8)
    values = np.frombuffer(chance.randbytes(len(gaps)), np.uint8).copy()
    for _ in range(2):
        values += (values == padded[gaps]) | (values == padded[gaps + 1])
    return make_steps(C.FW_EDIT_INSERT, gaps, 1, values)


def _by_bytes(data: bytes, goal: Goal, chance: random.Random) -> Job[Mask]:
    length = len(data)
    positions = np.arange(length + 1)
    steps = [
        make_steps(C.FW_EDIT_FLIP, positions[:-1], 1, 0xFF),
        make_steps(C.FW_EDIT_DELETE, positions[:-1], 1),
        _insertions(data, positions, chance),
    ]
    kept, _ = yield from run_steps(data, np.concatenate(steps), goal)
    mask = kept[2 * length :] * np.uint8(INSERT)
    mask[:-1] |= kept[:length] * np.uint8(OVERWRITE) | kept[length : 2 * length] * np.uint8(DELETE)
    return mask


def _by_blocks(data: bytes, goal: Goal, chance: random.Random, max_probes: int) -> Job[Mask]:
    mask = np.zeros(len(data) + 1, np.uint8)
    borders = {0, len(data)}
    for edit, permit in ((C.FW_EDIT_FLIP, OVERWRITE), (C.FW_EDIT_DELETE, DELETE)):
        free, fixed = yield from bisect(data, goal, edit, max_probes // 3)
        for start, end in free:
            mask[start:end] |= permit
        if permit == OVERWRITE:
            borders.update(border for block in free + fixed for border in block)
    # No one probe tests a range of gaps. The blocks that overwriting found are uniform, so probe
    # the gap before each, and let the gap in its middle speak for the rest of it.
    starts = np.array(sorted(borders))
    long = np.flatnonzero(np.diff(starts) > 1)
    gaps = np.concatenate([starts, (starts[long] + starts[long + 1]) // 2])
    kept, _ = yield from run_steps(data, _insertions(data, gaps, chance), goal)
    mask[starts[kept[: len(starts)]]] |= INSERT
    for block in long[kept[len(starts) :]]:
        mask[starts[block] + 1 : starts[block + 1]] |= INSERT
    return mask


def bisect(
    data: bytes, goal: Goal, edit: int, max_probes: int
) -> Job[tuple[list[tuple[int, int]], list[tuple[int, int]]]]:
    """The blocks that can take the edit, and those that cannot or were left undecided."""
    free: list[tuple[int, int]] = []
    fixed = [(0, len(data))]
    parts = _FIRST_BLOCKS
    while True:
        # When probes run short, the last blocks go first: a parser stops where the goal is.
        splittable = [block for block in fixed if block[1] - block[0] > 1]
        chosen = sorted(splittable, reverse=True)[: max_probes // parts]
        if not chosen:
            return free, fixed
        fixed = sorted(set(fixed) - set(chosen))
        blocks = [part for start, end in chosen for part in _split(start, end, parts)]
        starts, ends = np.array(blocks).T
        kept, _ = yield from run_steps(data, make_steps(edit, starts, ends - starts, 0xFF), goal)
        for block, is_free in zip(blocks, kept, strict=True):
            (free if is_free else fixed).append(block)
        max_probes -= len(blocks)
        parts = _SPLIT


def _split(start: int, end: int, parts: int) -> list[tuple[int, int]]:
    size = -(-(end - start) // parts)
    return [(at, min(at + size, end)) for at in range(start, end, size)]
