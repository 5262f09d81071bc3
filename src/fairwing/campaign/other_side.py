"""Searches the other side of a comparison too, since code that was deleted guides nothing here."""

import contextlib
import dataclasses
import time

from fairwing.engine.budget import Budget
from fairwing.engine.engine import Engine, started
from fairwing.engine.plan import Plan
from fairwing.model.batches import Failure, Job, RunBatch
from fairwing.targets.target import Target

# It has one turn for each few of ours: in time, or in executions in a run that must repeat. All are
# guesses.
_OUR_TURNS = 4
_TURN_SECONDS, _TURN_EXECUTIONS = 0.25, 1000


class OtherSide(contextlib.ExitStack):
    """The host of its engine. What either search keeps, the other gets to run."""

    def __init__(self, engine: Engine, target: Target) -> None:
        super().__init__()
        self._ours, self._budget = engine, _Following(engine.budget)
        options = dataclasses.replace(engine.plan.options, focus=(), changes=None, shadow=False)
        plan = Plan(target, options, self._budget, tokens=engine.plan.tokens)
        plan.repeatable, plan.leak_checks = engine.plan.repeatable, 0
        self._shared: set[bytes] = set()
        self._turn_ends = self._next_turn = float("inf")
        self._theirs = self.enter_context(started(plan, self))
        self._theirs.run(self._theirs.first_call())
        self._theirs.limits.search = engine.limits.search
        self._next_turn = self._clock(engine)

    def _clock(self, engine: Engine) -> float:
        """In turns."""
        if engine.plan.repeatable:
            return engine.budget.executions_used / _TURN_EXECUTIONS
        return time.monotonic() / _TURN_SECONDS

    def take_turn_if_due(self) -> None:
        ours, theirs = self._ours, self._theirs
        if self._clock(ours) < self._next_turn or ours.budget.is_spent():
            return
        self._share(ours, theirs)
        self._turn_ends = self._clock(theirs) + 1
        theirs.fuzz()
        self._share(theirs, ours)
        self._next_turn = self._clock(ours) + _OUR_TURNS

    def _share(self, giver: Engine, taker: Engine) -> None:
        if new := [data for data in giver.results.inputs() if data not in self._shared]:
            self._shared.update(new)
            taker.submit("seeds", _running(new))

    def is_over(self) -> bool:
        has_ended = hasattr(self, "_theirs") and self._clock(self._theirs) >= self._turn_ends
        return has_ended or self._ours.budget.is_spent()

    def note(self, text: str) -> None:
        """It would only say the same again."""

    def failed(self, failure: Failure) -> None:
        """Its bugs are not the user's any more, or else our own search finds them."""

    def attend(self) -> None:
        pass


class _Following(Budget):
    """It has no limit of its own, and gives up when the run does."""

    def __init__(self, leader: Budget) -> None:
        super().__init__()
        self._leader = leader

    def must_abandon(self) -> bool:
        return self._leader.must_abandon()


def _running(inputs: list[bytes]) -> Job[None]:
    while inputs:
        outcome = yield RunBatch(inputs)
        inputs = inputs[outcome.steps_begun :]
