"""An input that was kept, and what the search has learnt about it."""

from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from fairwing.model.features import Trace

# With no clock to go by, an execution costs this much, and this much more for each edge hit.
_BASE_SECONDS = 2e-7
_SECONDS_PER_HIT = 4e-9
_LONG_OWN, _LONG_MEAN = 3, 10  # times its own time, and that of its mutants; guesses
_LENGTH_EXPONENT = 0.25  # in a rank; coverage is level from 0 to 0.6


class Parent(Protocol):
    """Whatever is mutated: an entry, or a copy of one that a stage has prepared."""

    data: bytes
    execution_seconds: float
    swept: int


@dataclass(slots=True, eq=False)
class Entry:
    id: int  # from 1, in the order of arrival
    data: bytes
    edge_set: int
    claimed: list[int]  # every slot that it has held; later entries take some away
    held_count: int  # 0: retired
    hot_position: int  # just past where it differs from its parent
    work: int  # the edge hits of one execution
    execution_seconds: float = field(init=False)  # of its mutants, on average
    own_seconds: float = 0.0  # when it was traced; 0: it was not timed
    seed_bytes: int = 0  # of the seed that it descends from
    rarest_edges: tuple[int, ...] = ()  # when it arrived
    is_trimmed: bool = False
    has_tried_operands: bool = False
    swept: int = 0  # positions that the deterministic stages have covered

    @classmethod
    def of(cls, number: int, trace: Trace, slots: list[int]) -> Self:
        """`slots` are those that it holds."""
        work = int(np.add.reduce(trace.scores[: trace.edge_count]))
        return cls(number, trace.data, trace.edge_set, slots, len(slots), trace.position, work)

    @classmethod
    def outside(cls, data: bytes) -> Self:
        """A parent that is in no corpus."""
        return cls(0, data, 0, [], 0, 0, 0)

    def __post_init__(self) -> None:
        self.execution_seconds = self.estimated_seconds()

    @property
    def retired(self) -> bool:
        return not self.held_count

    def estimated_seconds(self) -> float:
        return _BASE_SECONDS + _SECONDS_PER_HIT * (self.work + len(self.data) / 8)

    def long_seconds(self) -> float:
        """Past this, one of its mutants is running unusually long."""
        return max(_LONG_OWN * self.own_seconds, _LONG_MEAN * self.execution_seconds)

    def cost_rank(self) -> float:
        """Lower for short and fast entries, which get more turns."""
        rank: float = (len(self.data) + 16) ** _LENGTH_EXPONENT * self.execution_seconds
        return rank
