"""Tries the values of one field, to find those for which the input fails."""

from collections.abc import Iterable
from typing import NamedTuple

from fairwing.triage.causes.fields import Field
from fairwing.triage.causes.lab import Ending, Experiment, Lab, Nearness, Trial

_FAILURES_IN_SKETCH = 2  # they show that it is a range, and each costs a process
_MOST_STRAY_SHARE = 0.5  # of the values past a bound; a guess


class Bound(NamedTuple):
    """One end of the values that fail."""

    failing: int
    passing: int  # the nearest beyond it that was tried

    @property
    def is_exact(self) -> bool:
        return abs(self.failing - self.passing) == 1


class Sweep:
    def __init__(self, lab: Lab, field: Field, may_stray: bool) -> None:
        """`may_stray`: an access that is far out may land in another block, and go unnoticed."""
        self._lab, self.field, self._may_stray = lab, field, may_stray
        self.trials: dict[int, Trial] = {field.value: lab.original}

    def _try(self, values: Iterable[int]) -> Experiment[None]:
        least, most = self.field.limits
        for value in values:
            if least <= value <= most and value not in self.trials and self._lab.spent < 1:
                self.trials[value] = yield from self._lab.run(self.field.input_with(value))

    def sketch(self) -> Experiment[None]:
        """Enough to tell it from the other fields."""
        value, most = self.field.value, self.field.limits[1]
        for other in (value - 1, value + 1, 0, 1, value // 2, 2 * value, 4, 16, most - value, most):
            yield from self._try([other])
            if len(self.same) > _FAILURES_IN_SKETCH and self.nearness.gets_there:
                return

    def refine(self) -> Experiment[None]:
        """Until each bound is exact."""
        least, most = self.field.limits
        value, bits = self.field.value, max(most, -least).bit_length()
        powers = [1 << bit for bit in range(bits) if bit <= 8 or bit % 4 == 0]
        yield from self.sketch()
        yield from self._try([*powers, *(-at for at in powers), value + 8, least, most])
        while self._lab.spent < 1 and (
            gaps := [at for at in self.bounds if at and not at.is_exact]
        ):
            yield from self._try([(at.failing + at.passing) // 2 for at in gaps])
            if gaps == [at for at in self.bounds if at and not at.is_exact]:
                return  # the middle has been tried, and passed by luck

    @property
    def same(self) -> list[int]:
        """The values that fail as the finding does."""
        return [value for value, trial in self.trials.items() if trial.ending is Ending.SAME]

    @property
    def is_range(self) -> bool:
        return len(self.same) > 1

    @property
    def nearness(self) -> Nearness:
        """Of its nearest trial that passes."""
        passing = (each.nearness for each in self.trials.values() if each.passed)
        return max(passing, default=Nearness(0, 0, 0))

    @property
    def passing(self) -> list[int]:
        """Without those that pass only by luck."""
        passing = sorted(value for value, trial in self.trials.items() if trial.passed)
        strays = self._strays(passing) if self._may_stray else ()
        return [value for value in passing if value not in strays]

    def _strays(self, passing: list[int]) -> list[int]:
        """Those that take every edge of the failing run and pass, between values that fail."""
        sign = -1 if self.field.value < 0 else 1
        tried = sorted(self.trials, key=lambda value: sign * value)
        first_pass = min((sign * value for value in passing if sign * value >= 0), default=0)
        same = {value for value in self.same if sign * value > first_pass}
        failing = [at for at, value in enumerate(tried) if value in same]
        between = tried[failing[0] : failing[-1]] if failing else []
        strays = [at for at in between if at in passing and self.trials[at].nearness.edges == 1]
        return strays if len(strays) <= _MOST_STRAY_SHARE * len(between) else []

    @property
    def bounds(self) -> tuple[Bound | None, Bound | None]:
        """Below the input's own value, and above it. None: no value on that side passes."""
        value, passing = self.field.value, self.passing
        below = max((each for each in passing if each < value), default=None)
        above = min((each for each in passing if each > value), default=None)
        failing = [at for at, trial in self.trials.items() if not trial.passed]
        return (
            None if below is None else Bound(min(at for at in failing if at > below), below),
            None if above is None else Bound(max(at for at in failing if at < above), above),
        )

    @property
    def bound(self) -> Bound | None:
        """The one with the nearer passing run beyond it, or else the one towards zero."""

        def rank(bound: Bound) -> tuple[Nearness, int]:
            return self.trials[self.nearest_beyond(bound)].nearness, -abs(bound.passing)

        return max(filter(None, self.bounds), key=rank, default=None)

    def beyond(self, bound: Bound) -> list[int]:
        """The passing values from there to the next that fails, the closest first."""
        sign = 1 if bound.passing > bound.failing else -1
        values = sorted(sign * at for at in self.trials if sign * at >= sign * bound.passing)
        failing = (at for at, value in enumerate(values) if not self.trials[sign * value].passed)
        return [sign * value for value in values[: next(failing, None)]]

    def nearest_beyond(self, bound: Bound) -> int:
        """The closest value that gets as far as any of them."""
        return max(self.beyond(bound), key=lambda value: self.trials[value].nearness.depth)

    def within(self) -> list[int]:
        """The values between the bounds that fail as the finding does."""
        low, high = self.bounds
        same = (at for at in self.same if not low or at >= low.failing)
        return sorted(at for at in same if not high or at <= high.failing)
