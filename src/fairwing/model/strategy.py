"""What the user may choose about the search."""

import enum
from dataclasses import dataclass

from fairwing.model.features import Guide


class Rare(enum.StrEnum):
    MIXED = "mixed"
    ONLY = "only"
    OFF = "off"


@dataclass(frozen=True)
class Strategy:
    """What the user may choose about the search."""

    guide: Guide = Guide.ALL
    rare: Rare = Rare.MIXED
    sweep: bool = False
    shadow: bool = False
    trim: bool = True  # before a mask is made; off only to measure what trimming does
    max_length: int = 1 << 20
    random_seed: int = 0
