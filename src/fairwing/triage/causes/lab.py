"""Runs the neighbours of one input, within a budget, and says how near each came."""

import enum
import time
from collections.abc import Callable, Generator, Sequence, Set
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairwing.model.features import Slots
from fairwing.model.findings import Signature
from fairwing.model.observations import Observation

Result = TypeVar("Result")
Experiment = Generator[None, None, Result]  # yields after each run, so that fuzzing can go on

# The budget is in runs, so that an explanation repeats. Under ASan a small harness takes 5 ms to
# fail and restart, and 0.3 ms to pass and be looked at.
_MOST_RUNS, _RUNS_FOR_FAILURE = 10_000, 15
_LAST_SITES, _LAST_SITES_WEIGHT = 3, 0.3  # beside the whole stack's 1; both are guesses


class Ending(enum.Enum):
    PASSED = enum.auto()
    SAME = enum.auto()  # it failed as the original does
    OTHER = enum.auto()


class Nearness(NamedTuple):
    """To the run of the original input."""

    frames: float  # the share of its stack's lines that were run
    last_sites: float  # of the last few sites that it visited; an edge goes on past a call
    edges: float

    @property
    def gets_there(self) -> bool:
        return self.frames == 1 and self.last_sites > 0

    @property
    def depth(self) -> float:
        return self.frames + _LAST_SITES_WEIGHT * self.last_sites


class Trial(NamedTuple):
    data: bytes  # with any checksums mended
    ending: Ending
    signature: Signature | None  # of its failure
    nearness: Nearness
    edges: Slots
    bounds: NDArray[np.float64]  # at each site of the original run; see `Observation.bounds_at`

    @property
    def passed(self) -> bool:
        return self.ending is Ending.PASSED


class Lab:
    def __init__(
        self,
        observe: Callable[[bytes], tuple[Observation, Signature | None]],
        origin: Observation,
        signature: Signature | None,
        frames: Sequence[Set[int]],
        most_seconds: float,
    ) -> None:
        """`signature` is how `origin` fails. `frames` has the edges of each line to get to."""
        self._observe, self.origin, self._signature = observe, origin, signature
        self._frames = [at for at in frames if at]
        self._slots = np.ascontiguousarray(origin.sites["slot"])
        self._edges = frozenset(origin.edges.tolist())
        self._last_rows = np.argsort(origin.sites["last_time"])[-_LAST_SITES:]
        self._runs, self._seconds, self._most_seconds = 0, 0.0, most_seconds
        self.original = self.trial_of(origin, signature)
        self.trials = {origin.data: self.original}  # by the input as it was asked for

    @property
    def spent(self) -> float:
        """The share of the budget."""
        return max(self._runs / _MOST_RUNS, self._seconds / self._most_seconds)

    def run(self, data: bytes) -> Experiment[Trial]:
        if data not in self.trials:
            self.trials[data] = self.run_again(data)
            yield
        return self.trials[data]

    def run_again(self, data: bytes) -> Trial:
        began = time.monotonic()
        trial = self.trial_of(*self._observe(data))
        self._runs += 1 if trial.passed else _RUNS_FOR_FAILURE
        self._seconds += time.monotonic() - began
        return trial

    def trial_of(self, seen: Observation, signature: Signature | None = None) -> Trial:
        edges, bounds = frozenset(seen.edges.tolist()), seen.bounds_at(self._slots)
        nearness = Nearness(
            _share([not edges.isdisjoint(each) for each in self._frames]),
            _share((~np.isnan(bounds[self._last_rows, 0])).tolist()),
            len(edges & self._edges) / max(1, len(self._edges)),
        )
        ending = Ending.PASSED
        if signature:
            is_same = self._signature and signature.matches(self._signature)
            ending = Ending.SAME if is_same else Ending.OTHER
        return Trial(seen.data, ending, signature, nearness, seen.edges, bounds)


def _share(reached: Sequence[bool]) -> float:
    return sum(reached) / len(reached) if reached else 1.0


def finished(experiment: Experiment[Result]) -> Result:
    """For when nothing has to go on between its runs."""
    try:
        while True:
            next(experiment)
    except StopIteration as end:
        result: Result = end.value
        return result
