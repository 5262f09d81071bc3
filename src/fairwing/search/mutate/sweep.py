"""The deterministic stages: walking bit and byte flips, arithmetic, and interesting values."""

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import C
from fairwing.model.batches import Job, Mask, Steps
from fairwing.model.features import Goal
from fairwing.search.corpus.entry import Parent
from fairwing.search.mutate.masks import OVERWRITE
from fairwing.search.mutate.steps import make_steps, run_steps

STRETCH = 16  # positions at a time, at about 150 mutants each, so a long entry holds up nothing
_WIDEST = 4
_BITS = 1 << np.arange(8)
_MAX_ADDEND = 35
_ADDENDS = np.array([n for n in range(-_MAX_ADDEND, _MAX_ADDEND + 1) if n], np.int64)


def _interesting(width: int) -> NDArray[np.int64]:
    """Common sizes, and the values on each side of every signed and unsigned byte boundary."""
    limits = [1 << bits for bits in (7, 8, 15, 16, 31) if bits < 8 * width]
    values = {0, 1, -1, 16, 32, 64, 100, 1000, 1024, 4096}
    values |= {value for limit in limits for value in (limit - 1, limit, -limit, -limit - 1)}
    return np.array(sorted(value for value in values if abs(value) < 1 << 8 * width), np.int64)


def _flips(width: int) -> NDArray[np.int64]:
    """Runs of 2 and 4 bits that start in the first byte and end in the last; then all bits."""
    runs = [((1 << bits) - 1) << shift for bits in (2, 4) for shift in range(8)]
    spanning = [run for run in runs if (run.bit_length() + 7) // 8 == width]
    return np.array([*spanning, (1 << 8 * width) - 1], np.int64)


def _swap(values: NDArray[np.int64], width: int) -> NDArray[np.int64]:
    return values.astype(f"<u{width}").byteswap().astype(np.int64)


def sweep_next(parent: Parent, mask: Mask | None, goal: Goal | None) -> Job[None]:
    """Goes on from where the last visit stopped, up to the next stretch that has free bytes."""
    while parent.swept < len(parent.data):
        start, parent.swept = parent.swept, parent.swept + STRETCH
        if len((yield from sweep(parent.data, mask, goal, start))):
            return


def sweep(
    data: bytes, mask: Mask | None, goal: Goal | None, start: int, observe_only: bool = False
) -> Job[NDArray[np.bool_]]:
    """Sweeps one stretch. Returns whether each mutant after the single-bit flips kept the goal.

    One probe misjudges a byte that may take some values but not others, such as a letter of a
    name. So the single-bit flips also serve as probes, and a byte that fails one is left alone.
    """
    end = start + STRETCH
    positions = np.arange(start, min(end + _WIDEST - 1, len(data)))
    if mask is not None:
        positions = positions[mask[positions] & OVERWRITE != 0]
    # The last change clears the byte, which ends a C string and is no single flip away from text.
    changes = np.column_stack(
        [np.tile(_BITS, (len(positions), 1)), np.frombuffer(data, np.uint8)[positions]]
    )
    flips = make_steps(C.FW_EDIT_FLIP, positions.repeat(changes.shape[1]), 1, changes.ravel())
    kept, _ = yield from run_steps(data, flips, goal, observe_only)
    if mask is not None:
        mask = np.zeros_like(mask)
        mask[positions[kept.reshape(changes.shape).all(axis=1)]] = OVERWRITE
    kept, _ = yield from run_steps(data, sweep_steps(data, mask, start, end), goal, observe_only)
    return kept


def sweep_steps(data: bytes, mask: Mask | None, start: int, end: int) -> Steps:
    """The mutants after single-bit flips that begin in [start, end) and change only free bytes."""
    stages = [make_steps(C.FW_EDIT_WRITE, [], 0)]
    for width in (1, 2, _WIDEST):
        positions = np.arange(start, min(end, len(data) - width + 1))
        if mask is not None:
            for offset in range(width):
                positions = positions[mask[positions + offset] & OVERWRITE != 0]
        if not len(positions):
            continue
        old = np.array([[int.from_bytes(data[at : at + width], "little")] for at in positions])
        interesting = np.broadcast_to(_interesting(width), (len(old), len(_interesting(width))))
        candidates = [old ^ _flips(width), old + _ADDENDS, interesting]
        if width > 1:
            candidates += [_swap(_swap(old, width) + _ADDENDS, width), _swap(interesting, width)]
        new = np.sort(np.concatenate(candidates, axis=1) & (1 << 8 * width) - 1, axis=1)
        # A change that stays within one half of the bytes belongs to a narrower stage.
        changed, half = new ^ old, 4 * width
        wanted = (
            (changed >> half != 0) & (changed & (1 << half) - 1 != 0) if width > 1 else changed != 0
        )
        wanted[:, 1:] &= new[:, 1:] != new[:, :-1]
        rows, columns = np.nonzero(wanted)
        stages.append(make_steps(C.FW_EDIT_WRITE, positions[rows], width, new[rows, columns]))
    return np.concatenate(stages)
