"""Follows the entries that came nearer to satisfying a comparison."""

from collections import Counter

from fairwing.abi.protocol import SATURATED
from fairwing.search.stages.following import Followed, Following
from fairwing.search.state import DataNews, State

_FULL_STREAK = 16  # rises of one slot, after which it has the highest promise; a guess


class Climb(Following):
    name = "climb"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._rises: Counter[int] = Counter()  # by slot

    def appraise(self, news: DataNews) -> Followed:
        """A slot that keeps rising is being climbed, and the climb should go on."""
        self._rises[news.slot] += 1
        streak = min(self._rises[news.slot], _FULL_STREAK) if news.score < SATURATED else 1
        return Followed(news.slot, news.score, streak / _FULL_STREAK)
