"""Lets a campaign rest between turns, for when several share one budget."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from fairwing.engine.engine import Engine
from fairwing.model.changes import Nearness

_ENTRY_WORTH = 0.02  # in edges, as between the stages of one search


class TimeSlice(NamedTuple):
    seconds: float  # of the next turn; 0: the run is over
    left: float = 0.0  # of the shared budget, past which a hang is not waited for
    jobs: int = 1  # the workers to start with; only a campaign's first slice decides that
    # What the campaign has had of its own limits, if it was closed and is starting again.
    spent_executions: int = 0
    spent_seconds: float = 0.0


class SliceReport(NamedTuple):
    """Of one turn."""

    seconds: float
    found: float | None  # in new edges; None: it has only been loading inputs
    nearness: Nearness | None = None  # None: that is not known, or the run aims at no change


class SliceSource(Protocol):
    first: TimeSlice

    def next(self, account: SliceReport) -> TimeSlice:
        """Returns when it is this campaign's turn again."""


class Turns:
    def __init__(self, slices: SliceSource, engine: Engine, save: Callable[[], object]) -> None:
        self._slices, self._engine, self._save = slices, engine, save
        self._own_seconds = engine.budget.seconds
        self._worth: float | None = None
        self.nearness: Nearness | None = None
        self._begin(slices.first, 0.0)

    def _begin(self, time_slice: TimeSlice, now: float) -> None:
        self._began, self._ends = now, now + time_slice.seconds
        self._engine.budget.seconds = min(
            self._own_seconds, now + max(time_slice.seconds, time_slice.left)
        )

    @property
    def seconds(self) -> float:
        """Of this turn so far, as far as the budget goes."""
        budget = self._engine.budget
        return max(0.0, min(budget.elapsed, budget.seconds) - self._began)

    def _worth_now(self) -> float:
        run = self._engine.results.snapshot()
        return run.edges + _ENTRY_WORTH * run.entries

    def note_loaded(self) -> None:
        """What stored inputs reach is no yield."""
        self._worth = self._worth_now()

    def attend(self) -> None:
        budget = self._engine.budget
        if budget.elapsed < self._ends or budget.is_spent():
            return
        found = None
        if (before := self._worth) is not None:
            self._worth = self._worth_now()
            found = max(0.0, self._worth - before)
        if self.nearness is not None and self._engine.results.snapshot().facts.focus_is_reached:
            self.nearness = Nearness.REACHES
        self._save()
        with self._engine.paused() as now:
            time_slice = self._slices.next(SliceReport(now - self._began, found, self.nearness))
        self._begin(time_slice, now)
