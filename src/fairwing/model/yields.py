"""Sharing time by what has lately been found: between stages, and between a project's targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

Key = TypeVar("Key")
# Nothing falls below this part of an even split, or it could never show that it has recovered.
FLOOR = 0.25


@dataclass(slots=True)
class Yield:
    recent_seconds: float = 0.0
    recent_finds: float = 0.0

    def note(self, seconds: float, finds: float, half_life: float) -> None:
        kept = 0.5 ** (seconds / half_life)
        self.recent_seconds = kept * self.recent_seconds + seconds
        self.recent_finds = kept * self.recent_finds + finds


def by_rate(yields: Mapping[Key, Yield], unseen_finds: float = 0) -> dict[Key, float]:
    """Parts of one, by the square of each rate: what finds twice as much deserves most time."""
    weights = {
        key: ((each.recent_finds + unseen_finds) / each.recent_seconds) ** 2 + 1e-9
        for key, each in yields.items()
    }
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}
