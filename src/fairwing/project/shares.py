"""Divides time and cores between targets. It has no clock and no processes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from fairwing.model.changes import Nearness
from fairwing.model.yields import FLOOR, Yield, by_rate

Key = TypeVar("Key", bound=Hashable)

# All are guesses.
_MEMORY = 0.3  # a target's record fades over this part of the time that it has had
_BARREN_YIELD = 0.5  # edges that it is taken to find in that time, if it has found none
# Of all the targets that are so near to a change together, however many they are.
_WEIGHTS = {Nearness.UNRELATED: 1, Nearness.MAY_REACH: 6, Nearness.REACHES: 24}


def jobs_for_each(jobs: int, targets: int) -> int:
    """The fewest that leave a choice of which targets run, and few cores idle."""
    widths = range(1, jobs + 1)
    return next((n for n in widths if jobs // n < targets and jobs % n <= jobs // 8), jobs)


@dataclass(slots=True)
class _Standing(Yield):
    seconds: float = 0.0  # searching or not
    nearness: Nearness = Nearness.UNRELATED


class Shares(Generic[Key]):
    def __init__(self, keys: Iterable[Key]) -> None:
        self._records = {key: _Standing() for key in keys}

    def charge(
        self, key: Key, seconds: float, found: float | None, nearness: Nearness | None = None
    ) -> None:
        """`found` is None for a turn that says nothing of its yield."""
        record = self._records[key]
        record.nearness = max(record.nearness, nearness or Nearness.UNRELATED)
        record.seconds += seconds
        if found is not None and seconds > 0:
            record.note(seconds, found, _MEMORY * record.seconds)

    def remove(self, key: Key) -> None:
        del self._records[key]

    def nearest(self) -> list[Key]:
        """To the change. That is all of them, until each has been measured."""
        records = self._records.values()
        is_known = all(each.recent_seconds for each in records)
        best = max((each.nearness for each in records if is_known), default=Nearness.UNRELATED)
        return [key for key, each in self._records.items() if each.nearness >= best]

    def parts(self) -> dict[Key, float]:
        """Of the time. One that is still loading has an even part."""
        groups: dict[Nearness, dict[Key, Yield]] = {}
        for key, each in self._records.items():
            if each.recent_seconds:
                groups.setdefault(each.nearness, {})[key] = each
        even = 1 / max(1, len(self._records))
        parts = dict.fromkeys(self._records, even)
        earned = (1 - FLOOR) * even * sum(map(len, groups.values()))
        for nearness, yields in groups.items():
            scale = earned * _WEIGHTS[nearness] / sum(_WEIGHTS[at] for at in groups)
            for key, part in by_rate(yields, _BARREN_YIELD).items():
                parts[key] = FLOOR * even + scale * part
        return parts

    def order(self) -> list[Key]:
        """Those that are furthest behind their share come first."""
        parts = self.parts()
        return sorted(self._records, key=lambda key: self._records[key].seconds / parts[key])
