"""Runs the newest entry twice now and then, to see which edges differ from one run to the next."""

import numpy as np

from fairwing.model.batches import Job, RunBatch
from fairwing.search.state import Stage, StageFacts, State, Turn

_SHARE = 0.01  # of turns; a guess
_EARLY_TURNS = (8, 32)  # so that a short run has some too


class Stability(Stage):
    name = "probes"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.unstable_edges: set[int] = set()

    def describe(self, facts: StageFacts) -> None:
        facts.unstable_edges = len(self.unstable_edges)

    def claim(self, turn: Turn) -> Job[None] | None:
        return self.job(turn) if turn.draw < _SHARE or turn.number in _EARLY_TURNS else None

    def job(self, turn: Turn) -> Job[None]:
        entries = reversed(self.state.corpus.entries.values())
        if entry := next(filter(self.state.can_work_on, entries), None):
            turn.parent = entry
            outcome = yield RunBatch([entry.data] * 2, report_all=True)
            if len(outcome.traces) == 2:
                one, other = (trace.slots[: trace.edge_count] for trace in outcome.traces)
                self.unstable_edges.update(np.setxor1d(one, other, True).tolist())
