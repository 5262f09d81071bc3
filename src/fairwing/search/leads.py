"""Which data news to follow next.

A table yields thousands of first touches, and most lead nowhere. Three things keep them from
swamping the search. Comparisons wait in a queue of their own. Tables take turns. And within a
table, a touch counts for more if it opens a new part, or reads a value that its neighbours do not
have, as the one transition of a row that leads to a new state does.
"""

import heapq
import random
from collections import Counter
from collections.abc import Callable

from fairwing.abi.protocol import FIRST_CELL_SLOT, SATURATED, C
from fairwing.model.program import Cell
from fairwing.search.corpus import Admission
from fairwing.search.entry import Entry, Lead
from fairwing.search.tokens import Tokens
from fairwing.search.weighted_queue import WeightedQueue

_NEIGHBOURHOOD_BYTES = 256
_TABLE_TURNS = 1 / 3  # of touches go round the tables; the rest go by promise alone
_FULL_STREAK = 16  # rises of one slot, after which its climb has the highest promise


def _touch_rank(entry: Entry) -> float:
    return entry.cost_rank() / (entry.touch.promise if entry.touch else 1)


def _climb_rank(entry: Entry) -> float:
    return entry.cost_rank() / (entry.climb.promise if entry.climb else 1)


class Leads:
    def __init__(
        self, cell_of: Callable[[int], Cell], tokens: Tokens, chance: random.Random
    ) -> None:
        self._cell_of = cell_of
        self._tokens = tokens
        self._chance = chance
        self._crowds: Counter[int] = Counter()  # news so far, by neighbourhood
        self._values: Counter[tuple[int, bytes]] = Counter()
        self._rises: Counter[int] = Counter()  # by slot
        self._climbs = WeightedQueue(_climb_rank)
        self._touches = WeightedQueue(_touch_rank)
        self._tables: dict[int, WeightedQueue] = {}
        self._table_turns: list[tuple[int, int]] = []  # a heap of the turns had, and the table

    def add(self, admission: Admission) -> None:
        """Gives the entry its best lead of each kind, and queues it."""
        entry = admission.entry
        for old in admission.replaced:  # what is left of its promise goes with its features
            entry.follow(old.climb and old.climb.faded(self._climbs.visits(old)))
            entry.follow(old.touch and old.touch.faded(self._touches.visits(old)))
        touched = {slot for slot, _, mark in admission.data_news if not mark}
        for slot, score, mark in admission.data_news:
            if slot < FIRST_CELL_SLOT:
                entry.follow(self._climb(slot, score))
                continue
            cell = self._cell_of(slot)
            self._tokens.add(cell.tokens)
            is_region = cell.plane == C.FW_PLANE_REGION
            entry.follow(self._climb(slot, score) if is_region else self._touch(slot, score, cell))
            is_text = score == 8 or cell.plane != C.FW_PLANE_LOAD
            if is_text and not mark and slot - 1 not in touched:
                self._tokens.learn_string(cell)
            if cell.plane == C.FW_PLANE_COMPARE and score >= SATURATED and admission.new_edges:
                self._tokens.learn_packed_word(cell, entry.data)

        if entry.climb:
            self._climbs.add(entry)
        if entry.touch:
            self._touches.add(entry)
            if entry.touch.table not in self._tables:
                self._tables[entry.touch.table] = WeightedQueue(_touch_rank)
                heapq.heappush(self._table_turns, (0, entry.touch.table))
            self._tables[entry.touch.table].add(entry)

    def _climb(self, slot: int, score: int) -> Lead:
        """A slot that keeps rising is being climbed, and the climb should go on."""
        self._rises[slot] += 1
        promise = min(self._rises[slot], _FULL_STREAK) / _FULL_STREAK
        return Lead(slot, score, promise if score < SATURATED else 1 / _FULL_STREAK, is_scored=True)

    def _touch(self, slot: int, score: int, cell: Cell) -> Lead:
        neighbourhood = slot // _NEIGHBOURHOOD_BYTES
        self._crowds[neighbourhood] += 1
        promise: float = self._crowds[neighbourhood] ** -0.5
        table = slot - cell.offset + cell.table_offset
        if cell.plane == C.FW_PLANE_COMPARE:
            return Lead(slot, score, promise / 2, is_scored=True, table=table)
        value = neighbourhood, cell.data[cell.offset : cell.offset + score // 8]
        self._values[value] += 1
        return Lead(slot, score, promise / self._values[value], is_scored=False, table=table)

    def next_climb(self) -> tuple[Entry, Lead] | None:
        entry = self._climbs.next()
        return (entry, entry.climb) if entry and entry.climb else None

    def next_touch(self) -> tuple[Entry, Lead] | None:
        entry = None
        if self._table_turns and self._chance.random() < _TABLE_TURNS:
            turns, table = self._table_turns[0]
            heapq.heapreplace(self._table_turns, (turns + 1, table))
            if entry := self._tables[table].next():
                self._touches.postpone(entry)
        if not entry and (entry := self._touches.next()) and entry.touch:
            self._tables[entry.touch.table].postpone(entry)
        return (entry, entry.touch) if entry and entry.touch else None
