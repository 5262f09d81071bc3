"""Divides time and cores between targets. It has no clock and no processes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)

# All are guesses.
_FLOOR = 0.25  # of an even split, that each target has whatever it finds
_MEMORY = 0.3  # a target's record fades over this part of the time that it has had
_BARREN_YIELD = 0.5  # edges that it is taken to find in that time, if it has found none


def jobs_for_each(jobs: int, targets: int) -> int:
    """The fewest that leave a choice of which targets run, and few cores idle."""
    widths = range(1, jobs + 1)
    return next((n for n in widths if jobs // n < targets and jobs % n <= jobs // 8), jobs)


@dataclass(slots=True)
class _Record:
    seconds: float = 0.0
    recent_seconds: float = 0.0  # of those in which it was searching
    recent_yield: float = 0.0


class Shares(Generic[Key]):
    def __init__(self, keys: Iterable[Key]) -> None:
        self._records = {key: _Record() for key in keys}

    def charge(self, key: Key, seconds: float, found: float | None) -> None:
        """`found` is None for a turn that says nothing of its yield."""
        record = self._records[key]
        record.seconds += seconds
        if found is not None and seconds > 0:
            kept = 0.5 ** (seconds / (_MEMORY * record.seconds))
            record.recent_seconds = kept * record.recent_seconds + seconds
            record.recent_yield = kept * record.recent_yield + found

    def remove(self, key: Key) -> None:
        del self._records[key]

    def order(self) -> list[Key]:
        """Those that are furthest behind their share come first."""
        weights = {  # squared, since a target that finds twice as much deserves most of the time
            key: ((each.recent_yield + _BARREN_YIELD) / each.recent_seconds) ** 2
            for key, each in self._records.items()
            if each.recent_seconds
        }
        even, total = 1 / max(1, len(self._records)), sum(weights.values())

        def lead(key: Key) -> float:
            earned = even * len(weights) * weights[key] / total if key in weights else even
            return self._records[key].seconds / (_FLOOR * even + (1 - _FLOOR) * earned)

        return sorted(self._records, key=lead)
