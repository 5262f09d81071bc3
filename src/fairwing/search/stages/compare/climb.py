"""Follows the entries that came nearer to satisfying a comparison."""

from fairwing.abi.protocol import SATURATED
from fairwing.search.corpus.entry import Entry
from fairwing.search.schedule.weighted_queue import WeightedQueue
from fairwing.search.stages.compare.following import Followed, Following
from fairwing.search.state import DataNews, NewEntry, State

# All are guesses.
_FULL_STREAK = 16  # rises of one slot, after which it has the highest promise
_FAIR_SHARE = 0.75  # of visits take no account of cost, once new code has long stopped coming
_SOLVED_RANK = 1024


class Climb(Following):
    name = "climb"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._unsolved = WeightedQueue(self._rank_unsolved)

    def _rank_unsolved(self, entry: Entry) -> float:
        feature = self.followed[entry.id]
        is_solved = self.state.corpus.mark(feature.slot) >= SATURATED
        return _SOLVED_RANK if is_solved else 1 / feature.promise

    def add(self, new_entry: NewEntry) -> float:
        if promise := super().add(new_entry):
            self._unsolved.add(new_entry.entry)
        return promise

    def choose(self) -> Entry | None:
        """A long or slow entry may be the only one that meets its comparison."""
        is_fair = self.state.chance.random() < _FAIR_SHARE * self.state.pace.drought
        if is_fair and (entry := self._unsolved.next()):
            self.queue.postpone(entry)
            return entry
        return self.queue.next()

    def appraise(self, news: DataNews) -> Followed:
        streak = self.streak(news.slot, _FULL_STREAK)
        return Followed(
            news.slot, news.score, streak if news.score < SATURATED else 1 / _FULL_STREAK
        )
