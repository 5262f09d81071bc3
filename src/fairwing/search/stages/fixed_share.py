"""What the stages share that get a fixed part of the time. It is no stage itself.

Their work seldom reaches new code at once, so time that went by yield would never come to them.
"""

import heapq
from typing import ClassVar

from fairwing.model.batches import Job
from fairwing.model.saved_time import SavedTime
from fairwing.search.corpus.entry import Entry
from fairwing.search.state import NewEntry, Stage, State, Turn

_MOST_SAVED_SECONDS = 0.25  # while a stage has no work; a guess
# The time that a share takes costs branches in proportion to the late gain, so above this gain
# shares shrink. With whole shares, 20 s from a tiny seed reach 7% fewer branches.
_BEARABLE_GAIN = 0.04
_LEAST_PORTION = 0.2
_IDLE_TURN_SECONDS = 1e-4  # for one that runs nothing, or it could be claimed for ever


class FixedShare(Stage):
    share: ClassVar[float]  # its part of the time
    gives_way: ClassVar[bool] = True  # True: that shrinks while new code is coming fast

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.is_on = state.can(self.name) and not state.info.has_custom_mutator
        self._time = SavedTime(self.share, _MOST_SAVED_SECONDS, is_full=False)
        self._earned_at = 0.0  # by the pace's clock

    def has_work(self) -> bool:
        raise NotImplementedError

    def weight(self) -> float:
        """How much of its share the work in hand is worth."""
        return 1

    def may_borrow(self) -> bool:
        """For work that is too near to its end to wait. It is still paid for afterwards."""
        return False

    def claim(self, turn: Turn) -> Job[None] | None:
        if not self.is_on:
            return None
        pace = self.state.pace
        portion = max(_LEAST_PORTION, _BEARABLE_GAIN / max(_BEARABLE_GAIN, pace.late_gain))
        weight = self.weight() * (portion if self.gives_way else 1)
        self._time.earn(weight * (pace.clock - self._earned_at))
        self._earned_at = pace.clock
        is_due = (self._time and self.has_work()) or self.may_borrow()
        return self._charged(turn) if is_due else None

    def _charged(self, turn: Turn) -> Job[None]:
        yield from self.job(turn)
        self._time.spend(turn.seconds or _IDLE_TURN_SECONDS)


class Backlog:
    """Entries that are each to be examined once, the cheapest first."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._heap: list[tuple[float, int]] = []
        self._waiting: dict[int, tuple[Entry, float]] = {}  # with their handicaps

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def consider(self, new_entry: NewEntry, is_wanted: bool, handicap: float = 1) -> None:
        """One that replaces a waiting entry waits in its stead."""
        places = [
            self._waiting.pop(old.id) for old in new_entry.replaced if old.id in self._waiting
        ]
        if (is_wanted or places) and (
            not new_entry.parent or self._state.can_work_on(new_entry.entry)
        ):
            self.add(new_entry.entry, min([handicap, *(each for _, each in places)]))

    def add(self, entry: Entry, handicap: float) -> None:
        self._waiting[entry.id] = entry, handicap
        heapq.heappush(self._heap, (handicap * entry.cost_rank(), -entry.id))

    def pop(self) -> Entry:
        while (key := -heapq.heappop(self._heap)[1]) not in self._waiting:
            pass
        return self._waiting.pop(key)[0]
