"""Turns a trace into the features that guide the search, each a slot and a score."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairwing.model import Find, Goal, Guide, Scores, Slots
from fairwing.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT, MAX_SLOTS

# Reaching an edge and repeating it are separate features, so the short input that first reached
# an edge is not displaced by a long one that loops over it. The second kind has slots from here.
FIRST_COUNT_SLOT = MAX_SLOTS
SLOT_COUNT = FIRST_COUNT_SLOT + FIRST_SITE_SLOT

# A count scores as the bottom of its bucket. The buckets are AFL's, as in runtime/edges.c.
_BOTTOMS = np.array([0, 1, 2, 3, 4, 8, 16, 32, 128], np.uint16)
_BUCKETS = _BOTTOMS[np.searchsorted(_BOTTOMS, np.arange(256), side="right") - 1]
_MAP_NORESERVE = 0x4000


def sparse_array(dtype: type, length: int = SLOT_COUNT) -> NDArray[Any]:
    """Zeroes that take memory only where they are written."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    memory = mmap.mmap(-1, length * np.dtype(dtype).itemsize, flags)
    return np.frombuffer(memory, dtype)


def guiding_features(find: Find, guide: Guide) -> tuple[NDArray[np.intp], Scores]:
    """In this order: edges, counts, then data as first touched."""
    edges, counts = find.slots[: find.edge_count], find.scores[: find.edge_count]
    data_slots, data_scores = find.slots[find.edge_count :], find.scores[find.edge_count :]
    slots: list[Slots] = []
    scores: list[Scores] = []
    if Guide.EDGES in guide:
        slots.append(edges)
        scores.append(np.minimum(counts, 1))
    if Guide.COUNTS in guide:
        repeated = (counts > 1).nonzero()[0]
        slots.append(edges.take(repeated) + np.uint32(FIRST_COUNT_SLOT))
        scores.append(_BUCKETS.take(counts.take(repeated)))
    if Guide.STATIC not in guide or Guide.IMMEDIATE not in guide:
        is_cell = data_slots >= FIRST_CELL_SLOT
        wanted = np.where(is_cell, Guide.STATIC in guide, Guide.IMMEDIATE in guide)
        data_slots, data_scores = data_slots[wanted], data_scores[wanted]
    return np.concatenate([*slots, data_slots], dtype=np.intp), np.concatenate(
        [*scores, data_scores]
    )


def goal_of(slots: NDArray[np.intp], scores: Scores) -> Goal:
    """The worker watches a count in the slot of its edge."""
    return Goal((slots % FIRST_COUNT_SLOT).astype(np.uint32), scores)
