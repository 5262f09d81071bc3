"""Finds the few fields of an input that decide whether it fails.

Most bytes that matter only lead the way, as a magic number does: change one, and the run never
gets to the failing line. A field decides if a change lets the run get there and survive.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from fairwing.model.causes import Span
from fairwing.triage.causes.fields import Field, Integer, Length, decimal_around, integers_around
from fairwing.triage.causes.lab import Experiment, Lab
from fairwing.triage.causes.sweeps import Sweep

_MOST_FIELDS = 5
_SKETCHING_SHARE = 0.75  # of the budget, with all that went before
_LEAST_STRETCH = 4  # bytes, each of which is one too many, that make it a matter of length
_MOST_DELETIONS = 64


def rank(sweep: Sweep) -> tuple[float, float, bool, float]:
    """A missing check lets a range of values through, and a keyword has only one."""
    frames, last_sites, edges = sweep.nearness
    return frames, last_sites, len(sweep.same) > 1, edges


class Deciding:
    def __init__(self, lab: Lab, drawn: Sequence[Integer], may_stray: bool) -> None:
        """`drawn` are the integers that a typed target makes its arguments of."""
        self._lab, self._data = lab, lab.failing.data
        self._drawn, self._may_stray = drawn, may_stray

    def sketches(self, spans: Sequence[Span]) -> Experiment[list[Sweep]]:
        """Of each byte that matters and of the length, the likeliest first."""
        stretch = yield from self._stretch()
        ends = [start for start, end in reversed(spans) if end == start + 1]
        fields: list[Field] = [stretch] if stretch else []
        fields += [*(self._first_guess(at) for at in ends), Length(self._data, len(self._data))]
        sweeps = []
        for field in dict.fromkeys(fields):
            if self._lab.spent < _SKETCHING_SHARE or isinstance(field, Length):
                sweeps.append(sweep := Sweep(self._lab, field, self._may_stray))
                yield from sweep.sketch()
        sweeps = sorted((each for each in sweeps if each.bound), key=rank, reverse=True)
        # Any byte of a text that is too long can end it early, which says nothing of that byte.
        first = [each for each in sweeps if each.field == stretch and len(each.same) > 2]
        return first or sweeps

    def refined(self, sketches: Sequence[Sweep]) -> Experiment[list[Sweep]]:
        """The first few, as whole numbers with exact bounds."""
        sweeps: list[Sweep] = []
        for sweep in sketches:
            if len(sweeps) == _MOST_FIELDS:
                break
            if any(at in each.field.offsets for each in sweeps for at in sweep.field.offsets):
                continue
            whole = yield from self._whole(sweep.field)
            wider = sweep if whole == sweep.field else Sweep(self._lab, whole, self._may_stray)
            yield from wider.refine()
            sweeps.append(wider if wider.bound and rank(wider) >= rank(sweep)[:2] else sweep)
        return sorted((each for each in sweeps if each.bound), key=rank, reverse=True)

    def _first_guess(self, offset: int) -> Integer:
        drawn = (each for each in self._drawn if offset in each.offsets)
        return next(drawn, Integer(self._data, offset))

    def _stretch(self) -> Experiment[Length | None]:
        """A place at which the input is too long, if there are several."""
        length, near = len(self._data), []
        for end in range(length, 0, -(-length // _MOST_DELETIONS) * -1 or -1):
            if self._lab.spent > _SKETCHING_SHARE:
                break
            trial = yield from self._lab.run(Length(self._data, end).input_with(length - 1))
            if trial.passed and trial.nearness.gets_there:
                near.append(end)
        return Length(self._data, near[len(near) // 2]) if len(near) >= _LEAST_STRETCH else None

    def _whole(self, field: Field) -> Experiment[Field]:
        """The number that a byte is part of, if some site is seen to get that number."""
        if not isinstance(field, Integer) or field.is_drawn:
            return field
        if decimal := decimal_around(self._data, field.start):
            others = decimal.value // 2, 7 * decimal.value + 3
            if (yield from self._is_seen(decimal, others)):
                return decimal
        for integer in integers_around(self._data, field.start):
            # Its highest and lowest bytes change, to what is unlikely to be there by chance.
            other = (integer.value ^ 0x0B ^ 0x15 << 8 * (integer.size - 1)) % (
                integer.limits[1] // 2
            )
            if (yield from self._is_seen(integer, [other])):
                return self._with_sign(integer)
        return self._with_sign(field)

    def _is_seen(self, field: Field, values: Sequence[int]) -> Experiment[bool]:
        lab = self._lab
        for value in values:
            if lab.spent < 1:
                trial = yield from lab.run(field.input_with(value))
                if np.any((trial.bounds == value) & (lab.original.bounds != value)):
                    return True
        return False

    def _with_sign(self, integer: Integer) -> Integer:
        signed, bounds = dataclasses.replace(integer, is_signed=True), self._lab.original.bounds
        return signed if signed.value in bounds and integer.value not in bounds else integer
