"""Takes each repetition that had an effect to ever larger sizes, for as long as the effect grows.

The cheapest step of all goes first, unless a series costs ever more for each copy and so may be
on its way to a timeout. None of these inputs is kept unless it reaches new code, so they do not
slow the rest of the search.
"""

import bisect
import heapq
import itertools
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_SITE_SLOT
from fairwing.model.batches import Job
from fairwing.model.features import MOST_HITS, Goal, Scores, Trace
from fairwing.model.lengths import Framed
from fairwing.search.corpus.entry import Entry
from fairwing.search.mutate.dry_runs import peaks_of, run_and_keep
from fairwing.search.stages.fixed_share import FixedShare
from fairwing.search.stages.growth.repetitions import Repetition
from fairwing.search.state import State, Turn

# From here, every step is just past a power of four: 280 past 256, and 71,680 past 65,536.
_FIRST_STEP, _STEP_FACTOR = 70, 4
# The rest are guesses.
_EXTREME_PREFERENCE = 8  # of a series that raises an extreme, over one that only lengthens a loop
_BLIND_HANDICAP = 16
_AIMED_PREFERENCE = 256  # of one that grows something in the code that the run aims at
_USUAL_TIMEOUT_SECONDS = 2.0
# A step is tried only if, were the cost in proportion to the size, it would take at most this part
# of the time limit. So a timeout is the target's fault, and not just a large input's.
_LINEAR_SHARE = 1 / 8
_CHEAP_SECONDS = 0.005  # a step may always take this, and have its limit searched for
# A costlier one may take this part of the time since the last new edge, or that part of all time.
_DROUGHT_SHARE, _WHOLE_SHARE = 0.5, 0.01
_STEEP = 2.5  # times the cost of a copy on the step before; a quadratic cost gives 4
_STEEP_WEIGHT = 2
_LEAST_TIMED_SECONDS = 0.001
_MOST_KEPT_BYTES, _MOST_KEPT_SECONDS = 1 << 14, 0.002
_SECONDS_PER_HIT, _SECONDS_PER_BYTE = 5e-8, 5e-9  # with no clock to go by; enough for Python code


@dataclass(slots=True)
class GrowthSeries:
    entry: Entry
    candidate: Framed
    repetition: Repetition
    copies: int  # on the last step
    goal: Goal  # what is growing, and how far it had got
    hits_per_copy: int
    seconds_per_copy: float  # on the last step
    is_blind: bool = False  # True: nothing is seen to grow, so it goes on while the goal is kept
    least_seconds_per_copy: float = field(init=False)
    steepness: float = 1.0  # by how much the cost of a copy rose on the last step

    def __post_init__(self) -> None:
        self.least_seconds_per_copy = self.seconds_per_copy

    @property
    def next_copies(self) -> int:
        return _FIRST_STEP if self.copies < _FIRST_STEP else self.copies * _STEP_FACTOR

    @property
    def next_seconds(self) -> float:
        return self.next_copies * self.seconds_per_copy * self.steepness


def _scores_at(goal: Goal, trace: Trace) -> Scores:
    scores = dict(zip(trace.slots.tolist(), trace.scores.tolist(), strict=True))
    return np.array([scores.get(slot, 0) for slot in goal.slots.tolist()], np.uint16)


class Growing(FixedShare):
    name = "growth"
    share = 0.08

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._timeout = state.options.timeout or _USUAL_TIMEOUT_SECONDS
        self._heap: list[tuple[float, int, GrowthSeries]] = []
        self._steep: list[GrowthSeries] = []  # the last is climbed to its end before any other
        self._latest: GrowthSeries | None = None
        self._numbers = itertools.count()

    def add_series(self, series: GrowthSeries) -> None:
        seconds = series.copies * series.seconds_per_copy
        if series.steepness > _STEEP and seconds > _LEAST_TIMED_SECONDS:
            bisect.insort(self._steep, series, key=lambda each: each.next_seconds)
        elif self.is_on:
            has_extreme = series.goal.slots[-1] >= FIRST_SITE_SLOT
            rank = series.next_seconds / (_EXTREME_PREFERENCE if has_extreme else 1)
            rank *= _BLIND_HANDICAP if series.is_blind else 1
            rank /= _AIMED_PREFERENCE if self.state.aims_at(series.goal.slots) else 1
            heapq.heappush(self._heap, (rank, next(self._numbers), series))

    def _can_afford(self, series: GrowthSeries) -> bool:
        pace = self.state.pace
        allowed = max(_DROUGHT_SHARE * (pace.clock - pace.last_new_edge), _WHOLE_SHARE * pace.clock)
        return min(series.next_seconds, self._timeout) <= max(_CHEAP_SECONDS, allowed)

    def _has_steep_work(self) -> bool:
        return bool(self._steep) and self._can_afford(self._steep[-1])

    def weight(self) -> float:
        return _STEEP_WEIGHT if self._steep else 1

    def may_borrow(self) -> bool:
        """A step just short of the limit leaves a debt that would outlast a short run."""
        if not (self._steep and self._steep[-1] is self._latest):
            return False
        return self._steep[-1].next_seconds > self._timeout and self._has_steep_work()

    def has_work(self) -> bool:
        return self._has_steep_work() or (bool(self._heap) and self._can_afford(self._heap[0][2]))

    def has_aimed_work(self) -> bool:
        first = self._heap[0][2] if self._heap else None
        return bool(first and self._can_afford(first) and self.state.aims_at(first.goal.slots))

    def job(self, turn: Turn) -> Job[None]:
        series = self._steep.pop() if self._has_steep_work() else heapq.heappop(self._heap)[2]
        turn.parent, self._latest = series.entry, series
        room = series.repetition.most_copies(series.candidate, self.state.options.max_len)
        fair = int(_LINEAR_SHARE * self._timeout / series.least_seconds_per_copy)
        copies = min(series.next_copies, room, fair)
        if copies <= series.copies:
            return
        trace, seconds = yield from self._run(turn, series, copies)
        if not trace:  # others that grow the same loop would only fail in the same way
            slots = series.goal.slots
            self._steep = [at for at in self._steep if not np.isin(at.goal.slots, slots).any()]
            return
        goal, scores = series.goal, _scores_at(series.goal, trace)
        if (is_lost := scores < goal.scores).any() and seconds < _CHEAP_SECONDS:
            yield from self._find_limit(turn, series, is_lost, copies)
        grows = (scores > goal.scores) | ((goal.slots < FIRST_SITE_SLOT) & (scores >= MOST_HITS))
        grows |= series.is_blind and not is_lost.any()
        if grows.any() and copies == series.next_copies:
            each = seconds / copies
            series.steepness = min(max(1, each / series.seconds_per_copy), _STEP_FACTOR)
            series.least_seconds_per_copy = min(series.least_seconds_per_copy, each)
            series.copies, series.seconds_per_copy = copies, each
            series.goal = Goal(goal.slots[grows], scores[grows])
            self.add_series(series)

    def _run(
        self, turn: Turn, series: GrowthSeries, copies: int
    ) -> Job[tuple[Trace | None, float]]:
        state, repeated = self.state, series.repetition.applied(series.candidate, copies)
        turn.more_seconds = _SECONDS_PER_HIT * series.hits_per_copy * copies
        turn.more_seconds += _SECONDS_PER_BYTE * len(repeated.data)
        began = state.pace.execution_clock
        (trace,) = yield from peaks_of([repeated], state.lengths, is_patient=True)
        seconds = max(state.pace.execution_clock - began, 1e-9)
        is_small = len(repeated.data) <= _MOST_KEPT_BYTES and seconds <= _MOST_KEPT_SECONDS
        if trace and is_small and state.corpus.lacks_an_edge_of(trace):
            state.lengths.note(repeated._replace(data=trace.data))
            yield from run_and_keep([trace.data])
        return trace, seconds

    def _find_limit(
        self, turn: Turn, series: GrowthSeries, is_lost: NDArray[np.bool_], refused: int
    ) -> Job[None]:
        """A check has refused this size. The largest that it lets through may be too large too."""
        goal, accepted = series.goal, series.copies
        while refused - accepted > 1:
            copies = (accepted + refused) // 2
            if not (trace := (yield from self._run(turn, series, copies))[0]):
                return
            if (_scores_at(goal, trace) >= goal.scores)[is_lost].all():
                accepted = copies
            else:
                refused = copies
