"""Turns a trace into the features that guide the search, each a slot and a score."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairwing.model import Find, Goal, Guide, Scores
from fairwing.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT, MAX_SLOTS

# Reaching an edge and repeating it are separate features, so the short input that first reached
# an edge is not displaced by a long one that loops over it. The second kind has slots from here.
FIRST_COUNT_SLOT = MAX_SLOTS
SLOT_COUNT = FIRST_COUNT_SLOT + FIRST_SITE_SLOT

# A count scores as the bottom of its bucket. The buckets are AFL's, as in runtime/edges.c.
_BOTTOMS = np.array([0, 1, 2, 3, 4, 8, 16, 32, 128], np.uint16)
_BUCKETS = _BOTTOMS[np.searchsorted(_BOTTOMS, np.arange(256), side="right") - 1]
# The signal that each range of slots belongs to, and where the ranges after the first start.
_SIGNALS: tuple[Guide, ...] = (Guide.EDGES, Guide.IMMEDIATE, Guide.STATIC, Guide.COUNTS)
_STARTS = np.array([FIRST_SITE_SLOT, FIRST_CELL_SLOT, FIRST_COUNT_SLOT])
_MAP_NORESERVE = 0x4000


def sparse_array(dtype: type, length: int = SLOT_COUNT) -> NDArray[Any]:
    """Zeroes that take memory only where they are written."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    memory = mmap.mmap(-1, length * np.dtype(dtype).itemsize, flags)
    return np.frombuffer(memory, dtype)


def guiding_features(find: Find, guide: Guide) -> tuple[NDArray[np.intp], Scores]:
    """In this order: edges, data as first touched, then counts."""
    edge_count, slots, scores = find.edge_count, find.slots, find.scores
    repeated = (scores[:edge_count] > 1).nonzero()[0]
    all_slots = np.concatenate([slots, slots.take(repeated)], dtype=np.intp)
    all_scores = np.concatenate([scores, _BUCKETS.take(scores.take(repeated))])
    all_slots[len(slots) :] += FIRST_COUNT_SLOT
    all_scores[:edge_count] = 1
    if guide is Guide.ALL:
        return all_slots, all_scores
    wanted = np.array([bool(signal & guide) for signal in _SIGNALS])[
        _STARTS.searchsorted(all_slots, "right")
    ]
    return all_slots[wanted], all_scores[wanted]


def goal_of(slots: NDArray[np.intp], scores: Scores) -> Goal:
    """The worker watches a count in the slot of its edge."""
    return Goal((slots % FIRST_COUNT_SLOT).astype(np.uint32), scores)
