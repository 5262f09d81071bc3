"""An input that was kept, and what the search has learnt about it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fairwing.model.batches import Mask

# With no clock to go by, an execution costs this much, and this much more for each edge hit.
_BASE_SECONDS = 2e-7
_SECONDS_PER_HIT = 4e-9
_LENGTH_EXPONENT = 0.25  # in a rank; coverage is level from 0 to 0.6


class Lead(NamedTuple):
    """A piece of data news that may be worth following."""

    slot: int
    score: int
    promise: float  # from 0 to 1
    is_scored: bool  # a comparison, whose score can rise; not a plain load
    table: int = 0  # the first slot of its table; 0 for a comparison site or a region

    def faded(self, visits: float) -> "Lead":
        return self._replace(promise=self.promise / (1 + visits))


@dataclass(slots=True)
class MaskedInput:
    """An entry prepared for one goal: trimmed to it, with the mask that protects it."""

    data: bytes
    mask: Mask
    frontier: list[int]  # where free bytes follow fixed ones
    execution_seconds: float
    swept: int = 0  # positions that the deterministic stages have covered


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
    rarest_edges: tuple[int, ...] = ()  # when it arrived
    aimed_at: tuple[int, ...] = ()
    climb: Lead | None = None
    touch: Lead | None = None
    is_fresh: bool = False  # it brought a new edge, and waits for its first round
    is_trimmed: bool = False
    has_tried_operands: bool = False
    swept: int = 0
    aims: dict[tuple[int, int], MaskedInput] = field(default_factory=dict)  # by slot and score

    def __post_init__(self) -> None:
        self.execution_seconds = self.estimated_seconds()

    @property
    def retired(self) -> bool:
        return not self.held_count

    @property
    def promise(self) -> float:
        return max(self.climb.promise if self.climb else 0, self.touch.promise if self.touch else 0)

    def estimated_seconds(self) -> float:
        return _BASE_SECONDS + _SECONDS_PER_HIT * (self.work + len(self.data) / 8)

    def cost_rank(self) -> float:
        """Lower for short and fast entries, which get more turns."""
        rank: float = (len(self.data) + 16) ** _LENGTH_EXPONENT * self.execution_seconds
        return rank

    def follow(self, lead: Lead | None) -> None:
        """Keeps the most promising lead of each kind; of equals the later, which is the deeper."""
        if lead and lead.table and (not self.touch or lead.promise >= self.touch.promise):
            self.touch = lead
        elif lead and not lead.table and (not self.climb or lead.promise >= self.climb.promise):
            self.climb = lead
