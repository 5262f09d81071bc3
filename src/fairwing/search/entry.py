"""An input that was kept, and what the search has learnt about it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fairwing.model import Mask


@dataclass(slots=True)
class Aim:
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
    claimed: NDArray[np.intp]  # every slot that it has held; later entries take some away
    held_count: int  # 0: retired
    hot_position: int  # just past where it differs from its parent
    work: int  # the edge hits of one execution
    execution_seconds: float = 0.0  # of its mutants, on average
    rarest_edges: tuple[int, ...] = ()  # when it arrived
    data_goal: tuple[int, int] | None = None  # the slot and score of its most promising data news
    promise: float = 0.0  # of that news, from 0 to 1
    prepared: bool = False  # trimmed, and its unsolved operands tried
    swept: int = 0
    aims: dict[tuple[int, int], Aim] = field(default_factory=dict)  # by slot and score

    @property
    def retired(self) -> bool:
        return not self.held_count
