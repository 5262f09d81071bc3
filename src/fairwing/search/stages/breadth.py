"""Mutates, for each rare edge, the binary file that takes it and runs the most other code too.

The entry that holds an edge often stops soon after it. But a value that is let through does its
harm only where it is used, which may be long after it was read. These inputs need hold no feature,
so they are kept here and not in the corpus. runtime/coverage/edges.h says when one is reported.
"""

import dataclasses
import itertools
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_SITE_SLOT
from fairwing.model.batches import Job
from fairwing.model.features import Trace
from fairwing.search.corpus.entry import Entry
from fairwing.search.corpus.features import sparse_array
from fairwing.search.mutate.batches import file_batch, timed
from fairwing.search.schedule.weighted_queue import WeightedQueue
from fairwing.search.stages.fixed_share import FixedShare
from fairwing.search.state import State, Turn

_LEAST_EDGES = 64  # the workers measure breadth no finer, and a tiny target only loses time here
# The rest are guesses.
_BROADER = 1.1  # times as many edges, for an input to take an edge from another
_MOST_BYTES = 1 << 16
_COST_EXPONENT = 0.5  # in a rank; the broadest are the slowest


class Breadth(FixedShare):
    name = "breadth"
    share = 0.25
    gives_way = False

    def __init__(self, state: State) -> None:
        super().__init__(state)
        # By edge: the broadest input that takes it, and how many edges that takes in all.
        self._holders: NDArray[np.int32] = sparse_array(np.int32, FIRST_SITE_SLOT)
        self._breadths: NDArray[np.int32] = sparse_array(np.int32, FIRST_SITE_SLOT)
        self._inputs: dict[int, Entry] = {}
        self._numbers = itertools.count(1)
        self._queue = WeightedQueue(self._rank)

    def _rank(self, entry: Entry) -> float:
        cost: float = entry.execution_seconds**_COST_EXPONENT
        return self.state.rarity.rank(entry.rarest_edges) * cost

    def see(self, trace: Trace) -> None:
        state, edges = self.state, trace.slots[: trace.edge_count]
        is_in_range = len(edges) >= _LEAST_EDGES and len(trace.data) <= _MOST_BYTES
        if not is_in_range or not state.seeks_breadth(trace.data):
            return
        won = edges[self._breadths.take(edges) * _BROADER < len(edges)]
        if not len(won) or state.pace.is_too_slow(seconds := state.seconds_of(trace)):
            return
        for number, count in Counter(filter(None, self._holders.take(won).tolist())).items():
            self._inputs[number].held_count -= count
            if self._inputs[number].retired:
                del self._inputs[number]
        entry = Entry.of(next(self._numbers), trace, won.tolist())
        entry.own_seconds, entry.rarest_edges = seconds, state.rarity.shortlist(won)
        entry.execution_seconds = max(entry.execution_seconds, seconds / 2)
        self._holders[won], self._breadths[won] = entry.id, len(edges)
        self._inputs[entry.id] = entry
        self._queue.add(entry)

    def has_work(self) -> bool:
        return bool(self._inputs)

    def job(self, turn: Turn) -> Job[None]:
        if entry := self._queue.next():
            turn.parent = dataclasses.replace(entry, id=0, held_count=0)  # it is in no corpus
            turn.parent.seed_bytes = len(entry.data)
            batch = file_batch(self.state, entry)
            batch.hot, batch.hot_share = [entry.hot_position], self.state.recipe.hot_when_new
            yield from timed(batch, entry)
