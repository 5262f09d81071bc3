"""The queues that entries wait in for their code features."""

import numpy as np

from fairwing.model.features import Slots
from fairwing.options.values import Rare
from fairwing.search.corpus import Admission, Corpus
from fairwing.search.entry import Entry
from fairwing.search.fair_queue import FairQueue
from fairwing.search.rarity import Rarity
from fairwing.search.weighted_queue import WeightedQueue

# An entry's next mask aims at an edge that it has not aimed at, if one is within this factor of its
# rarest. Each such edge trims the entry differently.
_NEARLY_AS_RARE = 4
_FEW_HITS = 16  # differences below this many hits are chance


class Agenda:
    def __init__(self, rare: Rare, corpus: Corpus, rarity: Rarity) -> None:
        self._rare = rare
        self._rarity = rarity
        self._fresh: list[Entry] = []
        self._for_havoc = WeightedQueue(self._rank)
        self._for_masks = WeightedQueue(self._rank)
        self.fair_queue = FairQueue(corpus, rarity)
        self._focus: Slots = np.empty(0, np.uint32)
        self._focus_edges: dict[int, tuple[int, ...]] = {}  # the rarest that each entry hits
        self._focused = WeightedQueue(self._focus_rank)

    def focus_on(self, edges: list[int]) -> None:
        self._focus = np.array(edges, np.uint32)

    @property
    def focus_is_reached(self) -> bool:
        return bool(self._focus_edges)

    def add(self, admission: Admission, edges: Slots, is_seed: bool) -> None:
        entry, replaced = admission.entry, admission.replaced
        is_new_code = bool(admission.new_edges)
        as_published = self._rare is Rare.ONLY
        if admission.holds_code or as_published or is_seed:
            entry.rarest_edges = self._rarity.shortlist(edges)
            for queue in (self._for_havoc, self._for_masks):
                inherited = max(map(queue.visits, replaced), default=0)
                queue.add(entry, 0 if is_new_code else inherited)
        if as_published:
            self.fair_queue.add(admission, edges.tolist() if replaced else [])
        # FairFuzz gives only the seeds an unmasked round, which gives the hit counts a meaning.
        entry.is_fresh = any(old.is_fresh for old in replaced) or (
            is_new_code and (is_seed or not as_published)
        )
        if entry.is_fresh:
            self._fresh.append(entry)
        if len(self._focus) and len(inside := np.intersect1d(edges, self._focus, True)):
            self._focus_edges[entry.id] = self._rarity.shortlist(inside)
            self._focused.add(entry)

    def next_fresh(self) -> Entry | None:
        """The latest entry with a new edge that has not had its first round."""
        while self._fresh:
            entry = self._fresh.pop()
            if not entry.retired:
                entry.is_fresh = False
                return entry
        return None

    def next_for_havoc(self) -> Entry | None:
        return self.next_fresh() or self._for_havoc.next()

    def next_for_mask(self) -> tuple[Entry, int | None] | None:
        """An entry and its rarest edge, which is None if all that it knows of are set aside."""
        if not (entry := self._for_masks.next()):
            return None
        rarity = self._rarity
        edge = rarity.rarest(
            tuple(each for each in entry.rarest_edges if each not in entry.aimed_at)
        )
        limit = _NEARLY_AS_RARE * (rarity.least_hits(entry.rarest_edges) + _FEW_HITS)
        if edge is None or rarity.hits(edge) >= limit:
            return entry, rarity.rarest(entry.rarest_edges)
        entry.aimed_at += (edge,)
        return entry, edge

    def next_for_focus(self) -> tuple[Entry, int | None] | None:
        entry = self._focused.next()
        return (entry, self._rarity.rarest(self._focus_edges[entry.id])) if entry else None

    def _rank(self, entry: Entry) -> float:
        if self._rare is Rare.OFF:
            return entry.cost_rank()
        return (self._rarity.least_hits(entry.rarest_edges) + _FEW_HITS) * entry.cost_rank()

    def _focus_rank(self, entry: Entry) -> float:
        return (
            self._rarity.least_hits(self._focus_edges[entry.id]) + _FEW_HITS
        ) * entry.cost_rank()
