"""FairFuzz's choice of entries: walk the corpus in order, taking those that hit a rare edge."""

import bisect

import numpy as np
from numpy.typing import NDArray

from fairwing.search.corpus import Admission, Corpus
from fairwing.search.entry import Entry
from fairwing.search.rarity import Rarity


class FairQueue:
    def __init__(self, corpus: Corpus, rarity: Rarity) -> None:
        self._corpus = corpus
        self._rarity = rarity
        self._reached: NDArray[np.intp] = np.empty(0, np.intp)
        self._entries_by_edge: dict[int, list[int]] = {}  # ids, ascending
        self._edges_by_entry: dict[int, set[int]] = {}
        self._last_id = 0

    def add(self, admission: Admission, edges: list[int]) -> None:
        entry = admission.entry
        self._reached = np.append(self._reached, np.array(admission.new_edges, np.intp))
        inherited = set().union(*(self._edges_by_entry.pop(old.id) for old in admission.replaced))
        listed = {
            *entry.rarest_edges,
            *admission.new_edges,
            *inherited.intersection(edges),
        }
        self._edges_by_entry[entry.id] = listed
        for edge in listed:
            self._entries_by_edge.setdefault(edge, []).append(entry.id)

    def next(self) -> tuple[Entry, int] | None:
        """An entry and its rarest edge, or None if no entry hits a rare one."""
        choices = []
        for edge in self._rarity.rare_edges(self._reached).tolist():
            ids = self._entries_by_edge[edge]
            ids[:] = filter(self._corpus.entries.__contains__, ids)
            if ids:
                chosen = ids[bisect.bisect_right(ids, self._last_id) % len(ids)]
                choices.append((chosen <= self._last_id, chosen, self._rarity.hits(edge), -edge))
            else:
                self._rarity.set_aside(edge)
        if not choices:
            return None
        _, self._last_id, _, negated_edge = min(choices)
        return self._corpus.entries[self._last_id], -negated_edge
