"""Features, and the inputs that have them."""

import enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import C

Slots = NDArray[np.uint32]
Scores = NDArray[np.uint16]
SiteKinds = NDArray[np.uint8]  # `enum fw_site_kind` for each slot below the first cell's

MOST_HITS = 254  # where the counter of an edge stops


class Guide(enum.IntFlag):
    EDGES = C.FW_GUIDE_EDGES
    COUNTS = C.FW_GUIDE_COUNTS
    STATIC = C.FW_GUIDE_STATIC
    IMMEDIATE = C.FW_GUIDE_SITES
    EXTREMES = C.FW_GUIDE_EXTREMES
    ALL = EDGES | COUNTS | STATIC | IMMEDIATE | EXTREMES


class Features(NamedTuple):
    """All that a corpus covers, in the order of slots. An edge's score here is 1."""

    slots: Slots
    scores: Scores
    holders: NDArray[np.int32]  # entry ids; 0 for an edge that does not guide the search


class Goal(NamedTuple):
    """Features that a mutant should keep. An edge's score here is a count."""

    slots: Slots
    scores: Scores
    any_one: bool = False  # False: all of them
    is_unchanged: bool = False  # True: the one slot must see just what it sees in the parent

    @classmethod
    def single(cls, slot: int, score: int = 1) -> "Goal":
        return cls(np.array([slot], np.uint32), np.array([score], np.uint16))


class Trace(NamedTuple):
    """An input and its trace. The arrays are views that the next batch overwrites."""

    data: bytes
    slots: Slots  # edges in order, then data in the order of first touch
    scores: Scores  # for an edge, its count
    edge_count: int
    edge_set: int
    step: int
    mutation: int
    position: int
    seconds: float = 0.0  # that it ran for; 0: unknown

    def copied(self) -> "Trace":
        return self._replace(slots=self.slots.copy(), scores=self.scores.copy())
