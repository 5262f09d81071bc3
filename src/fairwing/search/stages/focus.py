"""--focus: masked havoc on the entries that reach the place, aimed at their rarest edge there."""

import numpy as np

from fairwing.model.batches import Job
from fairwing.search.entry import Entry
from fairwing.search.stages.masked import Masked
from fairwing.search.state import Arrival, Stage, State, Turn
from fairwing.search.weighted_queue import WeightedQueue

_SHARE = 0.5  # of turns; a guess


class Focus(Stage):
    name = Masked.name

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._wanted = np.array(state.subject.focus_edges, np.uint32)
        self._rarest: dict[int, tuple[int, ...]] = {}  # of the wanted edges, by entry
        self._queue = WeightedQueue(self._rank)

    @property
    def is_reached(self) -> bool:
        return bool(self._rarest)

    def add(self, arrival: Arrival) -> float:
        if len(self._wanted) and len(inside := np.intersect1d(arrival.edges, self._wanted, True)):
            self._rarest[arrival.entry.id] = self.state.rarity.shortlist(inside)
            self._queue.add(arrival.entry)
        return 0

    def claim(self, turn: Turn) -> Job[None] | None:
        if turn.draw >= _SHARE or not (entry := self._queue.next()):
            return None
        edge = self.state.rarity.rarest(self._rarest[entry.id])
        return self.state.stage(Masked).visit(turn, entry, edge)

    def _rank(self, entry: Entry) -> float:
        return self.state.rarity.rank(self._rarest[entry.id]) * entry.cost_rank()
