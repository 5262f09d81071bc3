"""How long batches run and how far inputs grow, from how often something is found."""

import collections
import math

from fairwing.model.batches import Outcome

# While finds are thick, 3 ms reaches no more branches and 16 ms reaches 5% fewer.
BATCH_SECONDS = 0.006
# The rest are guesses. As finds thin out there is less to decide, and longer batches cost less.
_LONGEST_BATCH_SECONDS = 0.025
_BATCHES_PER_FIND = 8
_BATCHES_PER_DROUGHT = 32  # sets how fast batches lengthen while nothing is found
_LEAST_BATCHES = 500  # in the run so far; a climb of many steps needs short batches early on
_REMEMBERED_FINDS = 16
# A batch starts with a logged run, so that of a slow target lengthens to hold this many executions.
# At 50 ms too few entries get a turn, and fewer removed checks are set off; 6 ms is no better.
_AMPLE_EXECUTIONS, _AMPLE_SECONDS = 64, 0.015
LEAST_EXECUTIONS, _LEAST_EXECUTIONS_SECONDS = 8, 0.1  # unless they would take longer than this

# An input is slow past both these seconds and this many times the usual execution.
_SLOW_SECONDS, _SLOW_FACTOR = 0.001, 10
# Work on a slow input waits if it would take over both these seconds and this part of the search.
_LONG_WORK_SECONDS, _LONG_WORK_PART = 0.25, 1 / 40
_USUAL_RUNS = 100  # of such work

FIRST_GROWTH_LIMIT = 256  # bytes
_DRY_SECONDS_PER_DOUBLING = 0.25  # reaches 1 MiB after three seconds without a find


class Pace:
    def __init__(self, max_length: int) -> None:
        self._max_length = max_length
        self.growth_limit = FIRST_GROWTH_LIMIT
        self.executions_so_far = 0
        self.execution_clock = 0.0  # seconds of all batches so far
        self._timed_entries, self._log_seconds = 0, 0.0  # their number, and the sum
        self._dry_seconds = 0.0  # since the last find
        self._usual_gap = 0.0  # seconds between recent finds
        self._next_doubling = _DRY_SECONDS_PER_DOUBLING
        self.clock = 0.0  # seconds of all turns so far, with Python's part in them
        self.last_new_edge = 0.0  # by that clock
        self._edge_counts = collections.deque([(0.0, 0)])  # since half-time, each with its clock

    def note_edges(self, count: int) -> None:
        """The corpus has just come to have this many."""
        self.last_new_edge = self.clock
        self._edge_counts.append((self.clock, count))

    @property
    def late_gain(self) -> float:
        """The part of the edges that the second half of the search so far has found."""
        counts = self._edge_counts
        while len(counts) > 1 and counts[1][0] <= self.clock / 2:
            counts.popleft()
        return 1 - counts[0][1] / max(1, counts[-1][1])

    @property
    def drought(self) -> float:
        """The part of the search so far that has passed since the last new edge."""
        return 1 - self.last_new_edge / self.clock if self.clock else 0

    def note(self, outcome: Outcome, found: bool) -> None:
        self.executions_so_far += outcome.executions
        self.execution_clock += outcome.seconds
        self._dry_seconds += outcome.seconds
        if found:
            self._usual_gap += (self._dry_seconds - self._usual_gap) / _REMEMBERED_FINDS
            self._dry_seconds, self._next_doubling = 0, _DRY_SECONDS_PER_DOUBLING
        elif self._dry_seconds > self._next_doubling:  # the present length has stopped paying
            self.growth_limit = min(2 * self.growth_limit, self._max_length)
            self._next_doubling += _DRY_SECONDS_PER_DOUBLING

    def note_entry(self, seconds: float) -> None:
        self._timed_entries += 1
        self._log_seconds += math.log(seconds)

    def is_slow(self, seconds: float) -> bool:
        """By more than tracing an input could explain."""
        if seconds <= _SLOW_SECONDS:
            return False
        usual = self.execution_clock / max(1, self.executions_so_far)
        if self._timed_entries:  # the mean alone rises with the time that slow entries are given
            usual = min(usual, math.exp(self._log_seconds / self._timed_entries))
        return seconds > _SLOW_FACTOR * usual

    def is_too_slow(self, seconds: float, runs: int = _USUAL_RUNS) -> bool:
        """For work that takes so many runs of it, so far."""
        is_long = runs * seconds > max(_LONG_WORK_SECONDS, _LONG_WORK_PART * self.clock)
        return is_long and self.is_slow(seconds)

    def executions(self, execution_seconds: float, weight: int = 1) -> int:
        """For a batch whose parent takes this long, and whose mutants `weight` times as long."""
        seconds = max(
            BATCH_SECONDS + self._dry_seconds / _BATCHES_PER_DROUGHT,
            min(self._usual_gap / _BATCHES_PER_FIND, self.execution_clock / _LEAST_BATCHES),
        )
        seconds = max(
            min(seconds, _LONGEST_BATCH_SECONDS),
            min(_AMPLE_EXECUTIONS * execution_seconds, _AMPLE_SECONDS),
        )
        # The first batches are short, so that a run of a few thousand executions gets somewhere.
        wanted = min(int(seconds / execution_seconds), 64 + self.executions_so_far // 16) // weight
        least = min(LEAST_EXECUTIONS, 2 + int(_LEAST_EXECUTIONS_SECONDS / execution_seconds))
        return max(wanted, least)
