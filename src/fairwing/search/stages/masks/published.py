"""--rare only: FairFuzz's choice of entries (its Algorithm 2), which takes every turn.

The corpus is walked in order, and an entry is fuzzed only if it hits a rare edge.
"""

import bisect

import numpy as np
from numpy.typing import NDArray

from fairwing.model.batches import Job
from fairwing.options.values import Rare
from fairwing.search.corpus.entry import Entry
from fairwing.search.stages.havoc import Havoc
from fairwing.search.stages.masks.masked import Masked
from fairwing.search.state import NewEntry, Stage, State, Turn


class Published(Stage):
    name = Masked.name

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._is_on = state.options.rare is Rare.ONLY
        self._reached: NDArray[np.intp] = np.empty(0, np.intp)
        self._entries_by_edge: dict[int, list[int]] = {}  # ids, ascending
        self._edges_by_entry: dict[int, set[int]] = {}
        self._last_id = 0

    def add(self, new_entry: NewEntry) -> float:
        if not self._is_on:
            return 0
        entry = new_entry.entry
        self._reached = np.append(self._reached, np.array(new_entry.new_edges, np.intp))
        inherited = set().union(*(self._edges_by_entry.pop(old.id) for old in new_entry.replaced))
        if inherited:
            inherited.intersection_update(new_entry.edges.tolist())
        listed = {*entry.rarest_edges, *new_entry.new_edges, *inherited}
        self._edges_by_entry[entry.id] = listed
        for edge in listed:
            self._entries_by_edge.setdefault(edge, []).append(entry.id)
        return 0

    def claim(self, turn: Turn) -> Job[None] | None:
        if not self._is_on:
            return None
        havoc = self.state.stage(Havoc)
        if not havoc.has_fresh() and (choice := self.choose()):
            return self.state.stage(Masked).visit(turn, *choice)
        turn.stage = havoc.name
        return havoc.job(turn)

    def choose(self) -> tuple[Entry, int] | None:
        """The next entry that hits a rare edge, and its rarest. None if there is none."""
        rarity, entries, choices = self.state.rarity, self.state.corpus.entries, []
        for edge in rarity.rare_edges(self._reached).tolist():
            ids = self._entries_by_edge[edge]
            ids[:] = filter(entries.__contains__, ids)
            if ids:
                chosen = ids[bisect.bisect_right(ids, self._last_id) % len(ids)]
                choices.append((chosen <= self._last_id, chosen, rarity.hits(edge), -edge))
            else:
                rarity.set_aside(edge)
        if not choices:
            return None
        _, self._last_id, _, negated_edge = min(choices)
        return entries[self._last_id], -negated_edge
