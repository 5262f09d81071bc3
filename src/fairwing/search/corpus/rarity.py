"""Which edges are rare, from how many executions have hit each."""

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_SITE_SLOT
from fairwing.model.features import Slots

_EDGE_BITS = (FIRST_SITE_SLOT - 1).bit_length()
# All are guesses.
_SHORTLIST = 8  # an entry remembers this many of its rarest edges, not its whole trace
_FEW_HITS = 16  # differences below this many hits are taken for chance
_FIRST_REST_TURNS = 256  # that a flaky goal is set aside for; it doubles each time


def rarity_cutoff(least_hits: int) -> int:
    """The power of two at or above the fewest hits of any edge (Definition 5 of FairFuzz)."""
    return 1 << (least_hits - 1).bit_length()


class Rarity:
    def __init__(self, hits: NDArray[np.uint64]) -> None:
        """The worker keeps `hits` up to date."""
        self._hits = hits
        self._plain_hits = hits.data  # indexing this is several times faster, one at a time
        self._signed_hits = hits.view(np.int64)
        self._turn = 0
        self._resting: dict[int, tuple[int, int]] = {}  # slot: the turn it returns, and its rest

    def hits(self, edge: int) -> int:
        return self._plain_hits[edge]

    def rank(self, edges: tuple[int, ...]) -> int:
        """Lower where the rarest of them is rarer."""
        return min(map(self._plain_hits.__getitem__, edges), default=0) + _FEW_HITS

    def shortlist(self, edges: Slots) -> tuple[int, ...]:
        """The rarest of these. Of equally rare edges, the later in the code is likelier deeper."""
        if len(edges) <= _SHORTLIST:
            return tuple(sorted(edges.tolist(), reverse=True))
        # The edge rides in the low bits of its key, since moving keys beats finding their places.
        keys = self._signed_hits.take(edges)
        keys <<= _EDGE_BITS
        keys -= edges
        keys.partition(_SHORTLIST)
        rarest = [-key % (1 << _EDGE_BITS) for key in keys[:_SHORTLIST].tolist()]
        return tuple(sorted(rarest, reverse=True))

    def rarest(self, edges: tuple[int, ...]) -> int | None:
        awake = (edge for edge in edges if not self.is_resting(edge))
        return min(awake, key=self.hits, default=None)

    def rare_edges(self, reached: NDArray[np.intp]) -> NDArray[np.intp]:
        if resting := [slot for slot in self._resting if self.is_resting(slot)]:
            reached = reached[~np.isin(reached, resting)]
        hits = self._hits.take(reached)
        return reached[hits <= rarity_cutoff(max(1, int(hits.min())))] if len(hits) else reached

    def advance(self) -> None:
        self._turn += 1

    def set_aside(self, slot: int) -> None:
        """For a goal that its own entry failed to reach."""
        _, last_rest = self._resting.get(slot, (0, _FIRST_REST_TURNS // 2))
        self._resting[slot] = self._turn + 2 * last_rest, 2 * last_rest

    def is_resting(self, slot: int) -> bool:
        return slot in self._resting and self._turn < self._resting[slot][0]
