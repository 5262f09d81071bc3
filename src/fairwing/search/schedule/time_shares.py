"""Divides time between stages according to what each has lately been finding."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairwing.search.state import Stage

# All are guesses.
# No stage falls below this part of an even split, or it could never show that it has recovered.
_FLOOR = 0.25
# A stage's record fades over this part of the time it has had, so that memory grows with the run.
_MEMORY = 0.25
_LEAST_MEMORY_SECONDS = 0.1


@dataclass(slots=True)
class _Record:
    total_seconds: float = 0.0
    recent_seconds: float = 1e-3
    recent_reward: float = 1.0
    virtual_time: float = 0.0  # seconds used, each divided by the share that the stage then had


class TimeShares:
    def __init__(self, stages: Iterable[Stage]) -> None:
        self._records = {stage: _Record() for stage in stages}

    def next(self) -> Stage:
        return min(self._records, key=lambda stage: self._records[stage].virtual_time)

    def share(self, stage: Stage) -> float:
        """By the square of the rate of finds, since a stage twice as good deserves most of it."""
        rates = {
            name: (record.recent_reward / record.recent_seconds) ** 2 + 1e-9
            for name, record in self._records.items()
        }
        return _FLOOR / len(rates) + (1 - _FLOOR) * rates[stage] / sum(rates.values())

    def charge(self, stage: Stage, seconds: float, reward: float) -> None:
        record = self._records[stage]
        record.virtual_time += seconds / self.share(stage)
        record.total_seconds += seconds
        kept = 0.5 ** (seconds / max(_LEAST_MEMORY_SECONDS, _MEMORY * record.total_seconds))
        record.recent_seconds = kept * record.recent_seconds + seconds
        record.recent_reward = kept * record.recent_reward + reward
