"""Has a worker solve each comparison from the bits that feed it; see runtime/worker/solve.h.

Operand replacement needs an operand to stand in the input, and a climb needs a smooth slope. This
needs neither. It costs hundreds of runs, so each comparison is tried ever more rarely.
"""

import heapq
import itertools

from fairwing.abi.protocol import SATURATED, C
from fairwing.model.batches import Job
from fairwing.model.features import Goal
from fairwing.search.mutate.batches import havoc_batch
from fairwing.search.stages.fixed_share import FixedShare
from fairwing.search.state import NewEntry, State, Turn

# All are guesses.
_LEAST_EXECUTIONS, _MOST_EXECUTIONS, _SECONDS = 1024, 16_384, 0.05
_FIRST_EXECUTIONS = 8192  # in which cheaper ways have their chance
_BYTES_BEFORE_CHANGE = 64  # where the bytes that are tried start, on the first try
_EQUAL_HANDICAP = 4  # of one that has been equal, and may only have later visits to solve
_MOST_TRIES = 8


class Solve(FixedShare):
    name = "solve"
    share = 0.04

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._heap: list[tuple[float, int, int, int]] = []  # rank, number, slot and tries so far
        self._numbers = itertools.count()

    def add(self, new_entry: NewEntry) -> float:
        for news in new_entry.data_news if self.is_on else ():
            is_equal = news.score >= SATURATED
            is_comparison = not news.cell or news.cell.plane != C.FW_PLANE_LOAD
            is_first = not news.mark_before or (is_equal and news.mark_before < SATURATED)
            if is_comparison and is_first and (news.cell or news.kind.follower == "climb"):
                self._queue(
                    news.slot, 0, new_entry.entry.cost_rank() * (_EQUAL_HANDICAP if is_equal else 1)
                )
        return 0

    def _queue(self, slot: int, tries: int, rank: float) -> None:
        heapq.heappush(self._heap, (rank, next(self._numbers), slot, tries))

    def has_work(self) -> bool:
        return bool(self._heap) and self.state.pace.executions_so_far > _FIRST_EXECUTIONS

    def job(self, turn: Turn) -> Job[None]:
        state, (rank, _, slot, tries) = self.state, heapq.heappop(self._heap)
        if not (entry := state.corpus.holder(slot)) or not state.can_work_on(entry):
            return
        turn.parent, batch = entry, havoc_batch(state, entry)
        batch.goal, batch.slope, batch.rests_stale_sites = (
            Goal.single(slot),
            C.FW_SLOPE_SOLVE,
            False,
        )
        affordable = int(_SECONDS / entry.execution_seconds)
        batch.executions = min(max(affordable, _LEAST_EXECUTIONS), _MOST_EXECUTIONS)
        batch.max_seconds = 4 * _SECONDS
        start = max(0, entry.hot_position - _BYTES_BEFORE_CHANGE)
        batch.hot = [state.chance.randint(0, len(entry.data)) if tries else start]
        yield batch
        if tries + 1 < _MOST_TRIES and state.corpus.mark(slot) < SATURATED:
            self._queue(slot, tries + 1, 4 * rank)
