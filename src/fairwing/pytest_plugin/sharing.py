"""Divides one budget among tests, by what each has lately found."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

Test = TypeVar("Test", bound=Hashable)

# These are guesses. Each turn costs a start of pytest, which is about a second and is not counted.
_FIRST_SHARE = 0.3  # of the budget, in equal parts
_LATER_ROUNDS = 2
_LEAST_FIRST_SECONDS, _LEAST_LATER_SECONDS = 0.1, 1.0
_BARREN_YIELD = 0.5  # that a turn which found nothing counts for


def share(seconds: float, tests: Sequence[Test], run: Callable[[Test, float], int | None]) -> None:
    """`run` gives a test a turn, and returns how much it found. None: it is to have no more."""
    has_rounds = len(tests) > 1 and seconds * (1 - _FIRST_SHARE) >= _LEAST_LATER_SECONDS
    first = max(_LEAST_FIRST_SECONDS, seconds * (_FIRST_SHARE if has_rounds else 1) / len(tests))
    turns, rates = dict.fromkeys(tests, first), dict[Test, float]()
    for rounds_left in range(_LATER_ROUNDS, -1, -1):
        for test, length in turns.items():
            if (found := run(test, length)) is None:
                rates.pop(test, None)
            else:
                rates[test], seconds = max(found, _BARREN_YIELD) / length, seconds - length
        if not rates or not rounds_left or seconds < _LEAST_LATER_SECONDS / 2:
            return
        is_last = len(rates) == 1 or seconds < rounds_left * _LEAST_LATER_SECONDS
        turns = _divided(seconds if is_last else seconds / rounds_left, rates)


def _divided(seconds: float, rates: dict[Test, float]) -> dict[Test, float]:
    """In proportion, among as many of the best as can each have a turn that is worth starting."""
    best = sorted(rates, key=rates.__getitem__, reverse=True)
    total = sum(rates.values())
    while len(best) > 1 and seconds * rates[best[-1]] / total < _LEAST_LATER_SECONDS:
        total -= rates[best.pop()]
    return {test: seconds * rates[test] / total for test in best}
