"""What a run is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fairwing.engine.budget import Budget
from fairwing.options import FuzzOptions
from fairwing.store.inputs import Inputs, Source
from fairwing.targets.target import Target


@dataclass
class Plan:
    target: Target
    options: FuzzOptions = field(default_factory=FuzzOptions)
    budget: Budget = field(default_factory=Budget)
    seeds: Inputs = field(default_factory=lambda: Inputs([]))
    first_seeds: Sequence[Source] = ()  # what the first scan of `seeds` returned
    tokens: Sequence[bytes] = ()
    repeatable: bool = False  # True: no decision depends on the clock
    jobs: int = 1
