"""Divides time between stages according to what each has lately been finding."""

from collections.abc import Iterable

from fairwing.model.yields import FLOOR, Yield, by_rate
from fairwing.search.state import Stage

# A stage's yield fades over this part of the time it has had, so that memory grows with the run.
_MEMORY, _LEAST_MEMORY_SECONDS = 0.25, 0.1  # guesses


class TimeShares:
    def __init__(self, stages: Iterable[Stage]) -> None:
        self._yields = {stage: Yield(1e-3, 1.0) for stage in stages}
        self._seconds = dict.fromkeys(self._yields, 0.0)
        self._virtual_seconds = dict(self._seconds)  # each divided by the share that it then had

    def next(self) -> Stage:
        return min(self._yields, key=self._virtual_seconds.__getitem__)

    def share(self, stage: Stage) -> float:
        return FLOOR / len(self._yields) + (1 - FLOOR) * by_rate(self._yields)[stage]

    def charge(self, stage: Stage, seconds: float, reward: float) -> None:
        self._virtual_seconds[stage] += seconds / self.share(stage)
        self._seconds[stage] += seconds
        half_life = max(_LEAST_MEMORY_SECONDS, _MEMORY * self._seconds[stage])
        self._yields[stage].note(seconds, reward, half_life)
