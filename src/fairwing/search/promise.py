"""How much a piece of data news is worth following.

A table yields thousands of first touches, and most lead nowhere. The ones that matter open a new
part of the table, or read a value that their neighbours do not have, as the one transition of a
row that leads to a new state does.
"""

from collections import Counter

from fairwing.model import Cell
from fairwing.protocol import C
from fairwing.search.knobs import knob

_NEIGHBOURHOOD_BYTES = 256
_CROWD = knob("CROWD", 0.5)
_SITE = knob("SITE", 0.5)


class Promise:
    def __init__(self) -> None:
        self._crowds: Counter[int] = Counter()  # news so far, by neighbourhood
        self._values: Counter[tuple[int, bytes]] = Counter()
        self._rises: Counter[int] = Counter()  # by slot

    def of_site(self, slot: int) -> float:
        return self._with_streak(slot, _SITE)

    def of_cell(self, slot: int, score: int, cell: Cell) -> float:
        neighbourhood = slot // _NEIGHBOURHOOD_BYTES
        self._crowds[neighbourhood] += 1
        crowd: float = self._crowds[neighbourhood] ** _CROWD
        if cell.plane == C.FW_PLANE_REGION:  # a whole string, however many others lie near it
            return self._with_streak(slot, _SITE)
        if cell.plane == C.FW_PLANE_COMPARE:
            return _SITE / crowd
        value = neighbourhood, cell.data[cell.offset : cell.offset + score // 8]
        self._values[value] += 1
        return 1 / (self._values[value] * crowd)

    def _with_streak(self, slot: int, promise: float) -> float:
        """A slot that keeps rising is being climbed, and the climb should go on."""
        self._rises[slot] += 1
        return min(1.0, promise * (0.5 + self._rises[slot] / 8))
