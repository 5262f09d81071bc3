"""Which trials to run, and in what order."""

from collections.abc import Iterable, Sequence

from bench.engines import Engine
from bench.results import Result, Trial
from bench.workspace import BenchError


def interleave(
    targets: Sequence[str], engines: Sequence[str], start: str, seconds: int, trials: int
) -> list[Trial]:
    """One trial of everything, then the next, so that drift in the machine affects all alike.

    The engines rotate between rounds, or each would always get the same core and neighbour.
    """
    return [
        Trial(start, seconds, target, engines[(position + turn) % len(engines)], turn + 1)
        for turn in range(trials)
        for target in targets
        for position in range(len(engines))
    ]


def unfinished(plan: Iterable[Trial], finished: Iterable[Result]) -> list[Trial]:
    done = {result.trial for result in finished}
    return [trial for trial in plan if trial not in done]


def check_same_settings(engines: Iterable[Engine], finished: Iterable[Result]) -> None:
    """Refuse to mix two configurations under one engine's name."""
    settings = {engine.name: engine.settings for engine in engines}
    for result in finished:
        if settings.get(result.trial.engine, result.settings) != result.settings:
            raise BenchError(
                f"{result.trial.engine} has already run under this name with other settings "
                f"({' '.join(result.settings) or 'none'}). Choose another label or --name."
            )
