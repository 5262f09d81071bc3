"""Chooses the inputs to grow: for each extreme and edge, the cheapest entry that reaches it."""

import heapq
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT, C
from fairwing.model.features import SiteKinds, Slots
from fairwing.search.corpus.entry import Entry
from fairwing.search.corpus.features import sparse_array

# All are guesses.
_EXTREME_WEIGHT = 32  # against an edge's
_MOST_WEIGHT = 96  # since a long entry is trimmed to one of its slots
_TURN_COST = 1e-3  # Python's part in a turn, as bytes times seconds; cheaper inputs save little
_CHEAPER = 1.5  # times, for an entry to take a slot from another


class Candidate(NamedTuple):
    entry: Entry
    data: bytes  # as it arrived; trimming may since have cost the entry some of these slots
    slots: Slots  # that it is the cheapest for
    thrift: np.float32  # the inverse of its cost


class Candidates:
    def __init__(self, site_kinds: SiteKinds) -> None:
        self._site_kinds = site_kinds
        # By slot, that of its candidate. Infinite once it has been tried.
        self._thrifts: NDArray[np.float32] = sparse_array(np.float32, FIRST_CELL_SLOT)
        self._heap: list[tuple[float, int, Candidate]] = []
        self._numbers = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._heap)

    def extremes_among(self, slots: Slots) -> Slots:
        extremes: Slots = slots[self._site_kinds.take(slots, mode="clip") >= C.FW_SITE_INDEX]
        return extremes

    def consider(self, entry: Entry, edges: Slots, others: Slots) -> None:
        thrift = np.float32(1 / ((len(entry.data) + 16) * entry.execution_seconds))
        slots = np.concatenate([edges, self.extremes_among(others)])
        if len(slots := slots[self._thrifts.take(slots) < thrift / _CHEAPER]):
            self._thrifts[slots] = thrift
            self._push(Candidate(entry, entry.data, slots, thrift))

    def _push(self, candidate: Candidate) -> None:
        extremes = int(np.count_nonzero(candidate.slots >= FIRST_SITE_SLOT))
        weight = min(len(candidate.slots) + (_EXTREME_WEIGHT - 1) * extremes, _MOST_WEIGHT)
        rank = (_TURN_COST + 1 / float(candidate.thrift)) ** 0.5 / weight
        heapq.heappush(self._heap, (rank, next(self._numbers), candidate))

    def take(self) -> Candidate | None:
        """The one with the most untried slots for its cost. It stays, for those that are left."""
        while self._heap:
            candidate = self._heap[0][2]
            slots = candidate.slots[self._thrifts.take(candidate.slots) == candidate.thrift]
            if len(slots) == len(candidate.slots):
                return candidate
            heapq.heappop(self._heap)
            if len(slots):
                self._push(candidate._replace(slots=slots))
        return None

    def mark_tried(self, slots: Slots) -> None:
        self._thrifts[slots[slots < FIRST_CELL_SLOT]] = np.inf
