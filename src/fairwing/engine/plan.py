"""What a run is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fairwing.engine.budget import Budget
from fairwing.options import FuzzOptions
from fairwing.oracles.choosing import Oracles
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
    leak_checks: int = 32  # that each worker starts with, as each costs milliseconds; a guess
    renews_leak_checks: bool = True
    wants_memory_stack: bool = True  # False: passing the limit ends a worker without a word
    # Whether, at the end, workers should exit as programs do and so run their exit handlers.
    retires_workers: Callable[[], bool] = lambda: False
    checks: Sequence[Target] = ()  # other builds of the target, that inputs are also run through
    oracles: Oracles = field(default_factory=Oracles)

    @property
    def builds(self) -> list[Target]:
        """All of them, in the order in which their accounts of a failure are preferred."""
        return [*self.checks, self.target] if self.target.is_plain else [self.target, *self.checks]
