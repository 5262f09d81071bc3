"""Follows the entries that raised an extreme, or made an indirect call reach a new function."""

from fairwing.abi import feature_kinds
from fairwing.search.stages.compare.following import Followed, Following
from fairwing.search.state import DataNews

# Both are guesses.
_FULL_STREAK = 8  # rises of one extreme, after which it has the highest promise
_CALLEE_PROMISE = 0.25


class Extremes(Following):
    name = "extremes"

    def appraise(self, news: DataNews) -> Followed:
        if news.kind is feature_kinds.CALLEE:
            return Followed(news.slot, news.score, _CALLEE_PROMISE, is_scored=False)
        return Followed(news.slot, news.score, self.streak(news.slot, _FULL_STREAK))

    def follows(self, news: DataNews) -> bool:
        """The first value at a site is no achievement."""
        is_first = not news.mark_before and news.kind is not feature_kinds.CALLEE
        return super().follows(news) and not is_first
