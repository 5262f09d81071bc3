"""What a run is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fairwing.engine.budget import Budget
from fairwing.model.strategy import Strategy
from fairwing.model.target import Target
from fairwing.store.inputs import Inputs, Source


@dataclass
class Plan:
    target: Target
    strategy: Strategy = field(default_factory=Strategy)
    budget: Budget = field(default_factory=Budget)
    seeds: Inputs = field(default_factory=lambda: Inputs([]))
    first_seeds: Sequence[Source] = ()  # what the first scan of `seeds` returned
    tokens: Sequence[bytes] = ()
    focus: str | None = None
    repeatable: bool = False  # True: no decision depends on the clock
    jobs: int = 1
