"""Follows the entries that were first to touch a cell of a table.

A table yields thousands of first touches, and most lead nowhere. So tables take turns, and within
one a touch counts for more if it opens a new part, or reads a value that its neighbours do not
have, as the one transition of a row that leads to a new state does.
"""

import heapq
from collections import Counter

from fairwing.abi.protocol import C
from fairwing.search.corpus.entry import Entry
from fairwing.search.schedule.weighted_queue import WeightedQueue
from fairwing.search.stages.compare.following import Followed, Following
from fairwing.search.state import DataNews, NewEntry, State

_NEIGHBOURHOOD_BYTES = 256  # a guess
# Of visits go round the tables, and the rest go by promise alone. With none, 4% fewer branches.
_TABLE_TURNS = 1 / 3


class Touch(Following):
    name = "touch"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._crowds: Counter[int] = Counter()  # news so far, by neighbourhood
        self._values: Counter[tuple[int, bytes]] = Counter()
        self._tables: dict[int, WeightedQueue] = {}
        self._table_turns: list[tuple[int, int]] = []  # a heap of the turns had, and the table

    def appraise(self, news: DataNews) -> Followed:
        slot, score, _, cell, _ = news
        assert cell
        neighbourhood = slot // _NEIGHBOURHOOD_BYTES
        self._crowds[neighbourhood] += 1
        promise: float = self._crowds[neighbourhood] ** -0.5
        table = slot - cell.offset + cell.table_offset
        if cell.plane == C.FW_PLANE_COMPARE:
            return Followed(slot, score, promise / 2, True, table)
        value = neighbourhood, cell.data[cell.offset : cell.offset + score // 8]
        self._values[value] += 1  # without this, 1% fewer branches
        return Followed(slot, score, promise / self._values[value], False, table)

    def add(self, new_entry: NewEntry) -> float:
        if promise := super().add(new_entry):
            table = self.followed[new_entry.entry.id].table
            if table not in self._tables:
                self._tables[table] = WeightedQueue(self.rank)
                heapq.heappush(self._table_turns, (0, table))
            self._tables[table].add(new_entry.entry)
        return promise

    def choose(self) -> Entry | None:
        if self._table_turns and self.state.chance.random() < _TABLE_TURNS:
            turns, table = self._table_turns[0]
            heapq.heapreplace(self._table_turns, (turns + 1, table))
            if entry := self._tables[table].next():
                self.queue.postpone(entry)
                return entry
        if entry := self.queue.next():
            self._tables[self.followed[entry.id].table].postpone(entry)
        return entry
