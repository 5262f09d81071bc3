"""Decides which stage has the next turn. Several schedulers may share one search."""

import itertools

from fairwing.model.batches import Job, Outcome
from fairwing.search.corpus.entry import Entry
from fairwing.search.schedule.pace import BATCH_SECONDS
from fairwing.search.search import Search
from fairwing.search.state import Turn

_FAILURE_SECONDS = 2e-3  # about what a restart costs


class Scheduler:
    def __init__(self, search: Search) -> None:
        self._search = search
        self.turn = Turn()  # that the batch in hand belongs to

    def estimate_seconds(self, outcome: Outcome) -> float:
        """What a batch cost, by counting instead of timing, so that a run can be repeated."""
        each = (self.turn.parent or Entry.outside(b"")).estimated_seconds() + self.turn.more_seconds
        return outcome.executions * each + _FAILURE_SECONDS * bool(outcome.failure)

    def jobs(self) -> Job[None]:
        """Never ends."""
        search, state = self._search, self._search.state
        for number in itertools.count(1):
            state.rarity.advance()
            while search.submitted:
                name, submitted = search.submitted.popleft()
                self.turn = Turn(name)
                yield from submitted
            self.turn = turn = Turn(number=number, draw=state.chance.random())
            for stage in search.stages:
                turn.stage = stage.name
                if job := stage.claim(turn):
                    yield from job
                    break
            else:
                stage = search.shares.next()
                turn.stage = stage.name
                yield from stage.job(turn)
                search.shares.charge(stage, turn.seconds or BATCH_SECONDS, turn.reward)
