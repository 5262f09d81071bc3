"""Which inputs are kept: Algorithm 1 of the data coverage paper, made lossless.

Each feature is held by one entry that reaches its high-water mark. An entry leaves only when it
holds nothing, so the corpus reproduces every mark but those that pruning.py gives up.
"""

import array
import itertools
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.model.features import Features, Goal, Guide, SiteKinds, Trace
from fairwing.search.corpus.entry import Entry
from fairwing.search.corpus.features import Marks, sparse_array

_NEAR_EDGES = 16, 48  # before an edge and after it; a guess


class Admission(NamedTuple):
    entry: Entry
    new_edges: list[int]  # that no entry had reached
    holds_code: bool  # an edge or a count, new or inherited
    data_news: list[tuple[int, int, int]]  # slot, score and the mark before, as first touched
    replaced: list[Entry]


class Corpus:
    def __init__(self, guide: Guide, site_kinds: SiteKinds | None = None) -> None:
        self._marks = Marks(guide, site_kinds)
        self._holders: NDArray[np.int32] = sparse_array(np.int32)  # entry ids; 0: nobody
        self._next_id = 1
        self.entries: dict[int, Entry] = {}
        self.edge_count = 0
        self._data_slots = array.array("I")  # that have a mark
        self.refinements = 0
        self._changed: dict[int, Entry] = {}

    def admit(self, trace: Trace, parent: Entry | None = None) -> Admission | None:
        """None if the input beats no mark."""
        if not (news := self._marks.raise_to(trace)):
            return None
        entry = Entry.of(self._next_id, trace, news.slots)
        entry.seed_bytes = parent.seed_bytes if parent else len(trace.data)
        self._next_id += 1
        self.entries[entry.id] = self._changed[entry.id] = entry

        rivals = {parent.id: parent} if parent and not parent.retired else {}
        holders = self._holders.data
        for slot in news.slots:
            if holder := holders[slot]:
                rival = rivals[holder] = self.entries[holder]
                rival.held_count -= 1
            holders[slot] = entry.id
        replaced = self._replace(entry, rivals.values(), trace)

        self._data_slots.extend([slot for slot, _, mark in news.data if not mark])
        self.edge_count += len(news.edges)
        holds_code = len(news.data) < len(news.slots) or any(old.rarest_edges for old in replaced)
        return Admission(entry, news.edges, holds_code, news.data, replaced)

    def _replace(self, entry: Entry, rivals: Collection[Entry], trace: Trace) -> list[Entry]:
        """Retires the rivals that hold nothing, or nothing that the new entry cannot take over.

        The paper replaces an entry that has the same code features. So does this, and also one
        that is no shorter, which keeps a walk through a table from leaving an entry at each cell.
        An input that only raises an extreme is mostly longer for it, and so is no refinement.
        """
        may_be_longer = not all(map(self._marks.is_extreme, entry.claimed))
        candidates = [
            rival
            for rival in rivals
            if rival.held_count
            and (
                len(entry.data) <= len(rival.data)
                or (may_be_longer and rival.edge_set == entry.edge_set)
            )
        ]
        if candidates:
            groups = [self._held_slots(rival) for rival in candidates]
            holders = self._holders.data
            for rival in itertools.compress(candidates, self._marks.are_reached(trace, groups)):
                for slot in rival.claimed:
                    holders[slot] = entry.id
                entry.claimed = entry.claimed + rival.claimed
                entry.held_count += rival.held_count
                rival.held_count = 0
        replaced = [rival for rival in rivals if rival.retired]
        for rival in replaced:
            self._changed[rival.id] = self.entries.pop(rival.id)
        self.refinements += bool(replaced)
        return replaced

    def _held_slots(self, entry: Entry) -> list[int]:
        if len(entry.claimed) != entry.held_count:
            holders = self._holders.data
            entry.claimed = [slot for slot in entry.claimed if holders[slot] == entry.id]
        return entry.claimed

    def release(self, entry: Entry) -> None:
        """It leaves, and its marks stay with no holder."""
        if not entry.retired:
            self._holders[self._held_slots(entry)] = 0
            entry.claimed, entry.held_count = [], 0
            self._changed[entry.id] = self.entries.pop(entry.id)

    def goal_to_keep(self, entry: Entry) -> Goal:
        """What an input must reach to stand in for this entry."""
        return self._marks.goal(self._held_slots(entry))

    def ceilings(self, trace: Trace) -> Goal:
        return self._marks.ceilings(trace.slots)

    def shorten(self, entry: Entry, data: bytes) -> None:
        """The caller has seen `data` reach the entry's `goal_to_keep`."""
        if not entry.retired:
            entry.data = data
            self._changed[entry.id] = entry

    def lacks_an_edge_of(self, trace: Trace) -> bool:
        return not self._marks.scores.take(trace.slots[: trace.edge_count]).all()

    def mark(self, slot: int) -> int:
        return self._marks.scores.data[slot]

    def unreached_near(self, edge: int) -> float:
        """From 0 to 1. Edges are numbered in the order of the code, so most are in its function."""
        before, after = _NEAR_EDGES
        reached = np.count_nonzero(self._marks.scores[max(0, edge - before) : edge + after])
        return float(1 - reached / (before + after))

    def holder(self, slot: int) -> Entry | None:
        return self.entries.get(int(self._holders[slot]))

    @property
    def data_feature_count(self) -> int:
        return len(self._data_slots)

    def features(self, edges: Iterable[slice]) -> Features:
        scores = self._marks.scores
        reached = [scores[each].nonzero()[0] + each.start for each in edges]
        slots = np.concatenate([*reached, np.sort(np.array(self._data_slots, np.intp))])
        return Features(slots.astype(np.uint32), scores[slots], self._holders[slots])

    def take_changes(self) -> dict[int, bytes | None]:
        """By entry id, since the last call: its bytes now, or None if it has left."""
        changed, self._changed = self._changed, {}
        return {key: None if entry.retired else entry.data for key, entry in changed.items()}
