"""Which inputs are kept: Algorithm 1 of the data coverage paper, made lossless.

Each feature is held by one entry that reaches its high-water mark. An entry leaves only when it
holds nothing, so the corpus always reproduces every mark.
"""

import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.model import Features, Find, Goal, Guide, Scores
from fairwing.protocol import FIRST_SITE_SLOT
from fairwing.search.entry import Entry
from fairwing.search.features import FIRST_COUNT_SLOT, goal_of, guiding_features, sparse_array


class Admission(NamedTuple):
    entry: Entry
    new_edges: NDArray[np.intp]  # that no entry had reached
    holds_code: bool  # an edge or a count, new or inherited
    data_news: list[tuple[int, int, int]]  # slot, score and the mark before, as first touched
    replaced: list[Entry]


class Corpus:
    def __init__(self, guide: Guide) -> None:
        self._guide, self._edges_guide = guide, Guide.EDGES in guide
        self._marks: Scores = sparse_array(np.uint16)
        self._holders: NDArray[np.int32] = sparse_array(np.int32)  # entry ids; 0: nobody
        self._scratch: Scores = sparse_array(np.uint16)
        self._reached: NDArray[np.bool_] = sparse_array(np.bool_, FIRST_SITE_SLOT)
        self._next_id = 1
        self.entries: dict[int, Entry] = {}
        self.edge_count = 0
        self._data_slots = array.array("I")  # that have a mark
        self.refinements = 0
        self._changed: dict[int, Entry] = {}

    def admit(self, find: Find, parent: Entry | None = None) -> Admission | None:
        """None if the input beats no mark."""
        slots, scores = guiding_features(find, self._guide)
        old_marks = self._marks.take(slots)
        news = (scores > old_marks).nonzero()[0]
        if not len(news):
            return None
        claimed, new_scores, old_marks = slots[news], scores[news], old_marks[news]
        entry = Entry(
            id=self._next_id,
            data=find.data,
            edge_set=find.edge_set,
            claimed=claimed,
            held_count=len(claimed),
            hot_position=find.position,
            work=int(find.scores[: find.edge_count].sum()),
        )
        self._next_id += 1
        self.entries[entry.id] = self._changed[entry.id] = entry

        rivals = {parent.id: parent} if parent and not parent.retired else {}
        for holder in self._holders[claimed].tolist():
            if holder:
                rivals[holder] = self.entries[holder]
                rivals[holder].held_count -= 1
        self._marks[claimed], self._holders[claimed] = new_scores, entry.id
        replaced = self._replace(entry, list(rivals.values()), slots, scores)

        data_news = [
            feature
            for feature in zip(
                claimed.tolist(), new_scores.tolist(), old_marks.tolist(), strict=True
            )
            if FIRST_SITE_SLOT <= feature[0] < FIRST_COUNT_SLOT
        ]
        self._data_slots.extend([slot for slot, _, mark in data_news if not mark])
        if self._edges_guide:  # then they come first among the news
            new_edges = claimed[: news.searchsorted(find.edge_count)]
        else:
            edges = find.slots[: find.edge_count].astype(np.intp)
            new_edges = edges[~self._reached[edges]]
        if len(new_edges):
            self._reached[new_edges] = True
            self.edge_count += len(new_edges)
        holds_code = len(data_news) < len(claimed) or any(old.rarest_edges for old in replaced)
        return Admission(entry, new_edges, holds_code, data_news, replaced)

    def _replace(
        self, entry: Entry, rivals: list[Entry], slots: NDArray[np.intp], scores: Scores
    ) -> list[Entry]:
        """Retires the rivals that hold nothing, or nothing that the new entry cannot take over.

        The paper replaces an entry that has the same code features. So does this, and also one
        that is no shorter, which keeps a walk through a table from leaving an entry at each cell.
        """
        candidates = [
            rival
            for rival in rivals
            if rival.held_count
            and (rival.edge_set == entry.edge_set or len(entry.data) <= len(rival.data))
        ]
        if candidates:
            self._scratch[slots] = scores
            for rival in candidates:
                held = self.held_slots(rival)
                if (self._scratch[held] >= self._marks[held]).all():
                    self._holders[held] = entry.id
                    entry.claimed = np.concatenate([entry.claimed, held])
                    entry.held_count += len(held)
                    rival.held_count = 0
            self._scratch[slots] = 0
        replaced = [rival for rival in rivals if rival.retired]
        for rival in replaced:
            self._changed[rival.id] = self.entries.pop(rival.id)
            rival.aims.clear()
        self.refinements += bool(replaced)
        return replaced

    def held_slots(self, entry: Entry) -> NDArray[np.intp]:
        if len(entry.claimed) != entry.held_count:
            entry.claimed = entry.claimed[self._holders[entry.claimed] == entry.id]
        return entry.claimed

    def goal_to_keep(self, entry: Entry) -> Goal:
        """What an input must reach to stand in for this entry."""
        held = self.held_slots(entry)
        return goal_of(held, self._marks[held])

    def shorten(self, entry: Entry, data: bytes) -> None:
        """The caller has seen `data` reach the entry's `goal_to_keep`."""
        if not entry.retired:
            entry.data = data
            self._changed[entry.id] = entry

    def mark(self, slot: int) -> int:
        return int(self._marks[slot])

    def holder(self, slot: int) -> Entry | None:
        return self.entries.get(int(self._holders[slot]))

    @property
    def data_feature_count(self) -> int:
        return len(self._data_slots)

    def features(self, edges: Iterable[slice]) -> Features:
        reached = [self._reached[each].nonzero()[0] + each.start for each in edges]
        slots = np.concatenate([*reached, np.sort(np.array(self._data_slots, np.intp))])
        scores = np.where(slots < FIRST_SITE_SLOT, np.uint16(1), self._marks[slots])
        return Features(slots.astype(np.uint32), scores, self._holders[slots])

    def take_changes(self) -> dict[int, bytes | None]:
        """By entry id, since the last call: its bytes now, or None if it has left."""
        changed, self._changed = self._changed, {}
        return {key: None if entry.retired else entry.data for key, entry in changed.items()}
