"""A queue that serves entries in inverse proportion to a rank that may rise as they wait."""

import heapq
from collections.abc import Callable

from fairwing.search.corpus.entry import Entry

# An entry whose rank has risen by less than this factor since it was queued is served anyway.
_STALE_FACTOR = 1.25  # a guess


class WeightedQueue:
    """The next entry is the one with the least (visits + 1) x rank, so a new one catches up."""

    def __init__(self, rank: Callable[[Entry], float]) -> None:
        self._rank = rank
        self._heap: list[tuple[float, int, Entry]] = []
        self._visits: dict[int, float] = {}

    def add(self, entry: Entry, visits: float = 0) -> None:
        self._visits[entry.id] = visits
        heapq.heappush(self._heap, self._item(entry))

    def visits(self, entry: Entry) -> float:
        return self._visits.get(entry.id, 0)

    def postpone(self, entry: Entry) -> None:
        """Counts a visit that another queue arranged."""
        self._visits[entry.id] += 1

    def next(self) -> Entry | None:
        heap = self._heap
        while heap:
            queued_key, _, entry = heap[0]
            if entry.retired:
                heapq.heappop(heap)
                del self._visits[entry.id]
                continue
            item = self._item(entry)
            if item[0] <= queued_key * _STALE_FACTOR:
                self._visits[entry.id] += 1
                heapq.heapreplace(heap, self._item(entry))
                return entry
            heapq.heapreplace(heap, item)
        return None

    def _item(self, entry: Entry) -> tuple[float, int, Entry]:
        return (self._visits[entry.id] + 1) * self._rank(entry), -entry.id, entry
