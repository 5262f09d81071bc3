"""Keeps the few mutants that run far longer than their parents from taking most of the search.

They get a share of the time, in which each runs on to the time limit and may prove a hang. Past
that share they are cut short, and count as never tried. The first to be in some new code or loop
always runs on.
"""

import time

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_SITE_SLOT
from fairwing.model.features import MOST_HITS
from fairwing.model.saved_time import SavedTime
from fairwing.worker.process.process import processor_seconds
from fairwing.worker.shared import SharedMemory, view

LOOK_SECONDS = 0.005  # between two looks at a busy worker
# The rest are guesses.
_LEAST_SECONDS = 0.004  # of the processor, before an execution is long; a restart takes about 2 ms
_SHARE, _SAVED_SECONDS = 0.05, 0.25


class Allowance(SavedTime):
    """Which long executions may run on."""

    def __init__(self) -> None:
        super().__init__(_SHARE, _SAVED_SECONDS)
        self._excused = np.zeros(FIRST_SITE_SLOT, np.bool_)  # edges that one has run on for

    def admits(self, hits: NDArray[np.uint8], limits: NDArray[np.uint8]) -> bool:
        """By edge: the hits of this execution so far, and the most that are no news."""
        telling = (hits >= MOST_HITS) | ((hits > 0) & (limits == 0))
        is_new = bool((telling > self._excused[: len(hits)]).any())
        self._excused[: len(hits)] |= telling
        return is_new or bool(self)


class Patience:
    def __init__(self, shared: SharedMemory, registry: SharedMemory) -> None:
        self._shared, self._registry, self._allowance = shared, registry, Allowance()
        self._limits = view(shared.struct.edge_limits, np.uint8)
        self._long_seconds = 0.0  # of one execution in this batch; 0: none is cut short
        self._execution, self._first_seen = 0, 0.0  # the latter by its processor's clock
        self._is_admitted = False
        self._looked = time.monotonic()

    @property
    def is_on(self) -> bool:
        return bool(self._long_seconds)

    def begin(self, long_seconds: float) -> None:
        self._long_seconds = long_seconds and max(long_seconds, _LEAST_SECONDS)
        self._execution, self._is_admitted = 0, False

    def end(self) -> None:
        self._settle()
        self.begin(0)

    def has_run_out(self) -> bool:
        """For each look."""
        self._settle()
        progress, struct = self._shared.progress, self._shared.struct
        # The first may have something to set up. A search for leaks and an import take long too.
        if progress.executions < 2 or progress.leak_checks or struct.is_importing:
            self._execution = 0
            return False
        used = processor_seconds(struct.program_pid or struct.worker_pid)
        if progress.executions != self._execution or not progress.in_target:
            self._execution, self._first_seen, self._is_admitted = progress.executions, used, False
            return False
        if self._is_admitted or used - self._first_seen < self._long_seconds:
            return False
        count = max(row.first_edge + row.edge_count for row in self._registry.modules())
        hits = self._shared.counters[:count].copy()
        self._is_admitted = self._allowance.admits(hits, self._limits[:count])
        return not self._is_admitted

    def _settle(self) -> None:
        seconds, self._looked = time.monotonic() - self._looked, time.monotonic()
        self._allowance.earn(seconds)
        if self._is_admitted:
            self._allowance.spend(seconds)
