"""The features that guide the search, each a slot and a score, and the best score of each."""

import itertools
import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT, MAX_SLOTS, C
from fairwing.model.features import Goal, Guide, Scores, SiteKinds, Slots, Trace

# Reaching an edge and repeating it are separate features, so the short input that first reached
# an edge is not displaced by a long one that loops over it. The second kind has slots from here.
FIRST_COUNT_SLOT = MAX_SLOTS
SLOT_COUNT = FIRST_COUNT_SLOT + FIRST_SITE_SLOT

# By count, the ends of its bucket; it scores as the bottom. They are AFL's, as in the runtime.
_BUCKETS = [
    (bottom, end - 1)
    for bottom, end in itertools.pairwise([0, 1, 2, 3, 4, 8, 16, 32, 128, 256])
    for _ in range(bottom, end)
]
_NEVER = 0xFFFF  # a limit that no score passes
_FIRST_EXTREME_KIND: int = C.FW_SITE_INDEX
_MAP_NORESERVE = 0x4000


def sparse_array(dtype: type, length: int = SLOT_COUNT) -> NDArray[Any]:
    """Zeroes that take memory only where they are written."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    memory = mmap.mmap(-1, length * np.dtype(dtype).itemsize, flags)
    return np.frombuffer(memory, dtype)


class News(NamedTuple):
    slots: list[int]  # whose marks rose: edges, data as first touched, then counts
    edges: list[int]  # that were reached for the first time, whether edges guide or not
    data: list[tuple[int, int, int]]  # slot, score and the mark before


class Marks:
    """A trace is long and its news is short, so NumPy sifts the one and plain loops take the other.

    Single items are read through an array's `data`, which is several times faster.
    """

    def __init__(self, guide: Guide, site_kinds: SiteKinds | None = None) -> None:
        """Without `site_kinds`, every site is taken for a comparison."""
        self._kinds = (sparse_array(np.uint8) if site_kinds is None else site_kinds).data
        self._by_edges, self._by_counts = Guide.EDGES in guide, Guide.COUNTS in guide
        self._by_sites, self._by_cells = Guide.IMMEDIATE in guide, Guide.STATIC in guide
        self.scores: Scores = sparse_array(np.uint16)
        # By the slots of a trace: the highest score or count that is no news.
        self._limits: Scores = sparse_array(np.uint16, MAX_SLOTS)
        self._scratch: Scores = sparse_array(np.uint16, MAX_SLOTS)  # zeroes between uses

    def raise_to(self, trace: Trace) -> News | None:
        """None if the trace beats no mark, and then its edges do not count as reached."""
        marks, limits = self.scores.data, self._limits.data
        passes = trace.scores > self._limits.take(trace.slots)
        counts, data = [], []
        for slot, score in zip(
            trace.slots[passes].tolist(), trace.scores[passes].tolist(), strict=True
        ):
            if slot < FIRST_SITE_SLOT:
                counts.append((slot, score))
            elif self._guides(slot):
                data.append((slot, score, marks[slot]))
                marks[slot] = limits[slot] = score
            else:
                limits[slot] = _NEVER
        edges, count_slots = [], []
        for edge, count in counts:
            if not limits[edge]:
                edges.append(edge)
            if count > 1 and self._by_counts:
                count_slots.append(FIRST_COUNT_SLOT + edge)
                marks[FIRST_COUNT_SLOT + edge] = _BUCKETS[count][0]
        slots = [*(edges if self._by_edges else ()), *[each[0] for each in data], *count_slots]
        if not slots:
            return None
        for edge, count in counts:
            marks[edge], limits[edge] = 1, _BUCKETS[count][1] if self._by_counts else _NEVER
        return News(slots, edges, data)

    def _guides(self, slot: int) -> bool:
        """A trace has extremes only if they guide."""
        return (
            self._by_cells if slot >= FIRST_CELL_SLOT else self._by_sites or self.is_extreme(slot)
        )

    def is_extreme(self, slot: int) -> bool:
        return slot < FIRST_CELL_SLOT and bool(self._kinds[slot] >= _FIRST_EXTREME_KIND)

    def are_reached(self, trace: Trace, groups: list[list[int]]) -> list[bool]:
        """For each group of slots, whether the trace reaches all their marks."""
        marks, scores, slots = self.scores.data, self._scratch.data, trace.slots.astype(np.intp)
        self._scratch[slots] = trace.scores
        answers = [
            all(scores[slot % FIRST_COUNT_SLOT] >= marks[slot] for slot in group)
            for group in groups
        ]
        self._scratch[slots] = 0
        return answers

    def ceilings(self, slots: Slots) -> Goal:
        """For these slots of a trace, the highest score or count that is no news."""
        is_edge = slots < FIRST_SITE_SLOT
        return Goal(slots, np.where(is_edge, self._limits.take(slots), self.scores.take(slots)))

    def goal(self, slots: list[int]) -> Goal:
        """The worker watches a count in the slot of its edge."""
        watched = np.array([slot % FIRST_COUNT_SLOT for slot in slots], np.uint32)
        return Goal(watched, self.scores.take(slots))
