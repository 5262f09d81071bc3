"""Results that can be compared with each other: one start, one length of trial."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from statistics import median

from bench.engines import ENGINES, Fairwing
from bench.results import Result
from bench.targets import PYTHON_TARGETS, TARGETS

PEERS = tuple(name for name, engine in ENGINES.items() if not isinstance(engine, Fairwing))

Measure = Callable[[Result], float]


def branches(result: Result) -> float:
    return result.branches


@dataclass(frozen=True)
class Experiment:
    start: str
    seconds: int
    results: list[Result]

    @property
    def targets(self) -> list[str]:
        present = {result.trial.target for result in self.results}
        return [target for target in (*TARGETS, *PYTHON_TARGETS) if target in present]

    @property
    def engines(self) -> list[str]:
        present = {result.trial.engine for result in self.results}
        return [name for name in ENGINES if name in present] + sorted(present - set(ENGINES))

    def trials(self, target: str, engine: str) -> list[Result]:
        return [r for r in self.results if (r.trial.target, r.trial.engine) == (target, engine)]

    def values(self, target: str, engine: str, measure: Measure = branches) -> list[float]:
        return [measure(result) for result in self.trials(target, engine)]

    def medians(self, target: str, measure: Measure = branches) -> dict[str, float]:
        """By engine, for those that ran on the target."""
        values = {engine: self.values(target, engine, measure) for engine in self.engines}
        return {engine: median(trials) for engine, trials in values.items() if trials}

    def better_peer(self, target: str) -> str | None:
        medians = self.medians(target)
        peers = [peer for peer in PEERS if peer in medians]
        return max(peers, key=medians.__getitem__, default=None)


def experiments(results: Iterable[Result]) -> list[Experiment]:
    ordered = sorted(results, key=lambda result: result.trial)
    groups = groupby(ordered, key=lambda result: (result.trial.start, result.trial.seconds))
    return [Experiment(start, seconds, list(group)) for (start, seconds), group in groups]
