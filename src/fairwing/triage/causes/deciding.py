"""Finds the few fields of an input that decide whether it fails.

Most bytes that matter only lead the way, as a magic number does: change one, and the run never
gets to the failing line. A field decides if a change lets the run get there and survive.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from fairwing.model.causes import Span
from fairwing.triage.causes.fields import (
    Field,
    Integer,
    Length,
    decimal_around,
    drawn_numbers,
    integers_around,
)
from fairwing.triage.causes.lab import Experiment, Lab
from fairwing.triage.causes.sweeps import Sweep
from fairwing.triage.group.diagnosis import Diagnosis

_MOST_FIELDS = 5
_SKETCHING_SHARE = 0.75  # of the budget, with all that went before
_LEAST_STRETCH = 4  # bytes, each of which is one too many, that make it a matter of length
_MOST_DELETIONS = 32


class Deciding:
    def __init__(self, lab: Lab, diagnosis: Diagnosis) -> None:
        self._lab, self._data = lab, lab.origin.data
        layout = diagnosis.report.account.layout
        self._drawn = [*drawn_numbers(self._data, layout)] if layout else []
        # Bytes that are cut from other values only shift those that follow.
        self._may_stretch = not layout or any(
            isinstance(each.value, str | bytes) and len(each.value) >= _LEAST_STRETCH
            for each in layout.choices
        )
        self._whole_length = [] if layout else [Length(self._data, len(self._data))]
        self._may_stray = bool(diagnosis.access)
        self._may_overrun_input = bool(diagnosis.access) and not diagnosis.block

    def _rank(self, sweep: Sweep) -> tuple[bool, int, float, bool, float]:
        """A missing check lets a range of values through, where a keyword has only one."""
        nearness, hint = sweep.nearness, 0
        if _is_cut(sweep):
            hint = -1
        elif isinstance(sweep.field, Length) and self._may_overrun_input and nearness.gets_there:
            hint = 1
        return nearness.gets_there, hint, nearness.depth, sweep.is_range, nearness.edges

    def _ranked(self, sweeps: Sequence[Sweep]) -> list[Sweep]:
        # That a shorter input goes astray is true of any that has been shrunk.
        telling = (at for at in sweeps if at.bound and (at.nearness.gets_there or not _is_cut(at)))
        return sorted(telling, key=self._rank, reverse=True)

    def sketches(self, spans: Sequence[Span]) -> Experiment[list[Sweep]]:
        """Of each byte that matters and of the length, the likeliest first."""
        stretch = (yield from self._stretch()) if self._may_stretch else None
        singles = [start for start, end in reversed(spans) if end == start + 1]
        fields: list[Field] = [stretch] if stretch else []
        fields += [*map(self._first_guess, singles), *self._whole_length]
        sweeps = []
        for field in dict.fromkeys(fields):
            if self._lab.spent < _SKETCHING_SHARE or isinstance(field, Length):
                sweeps.append(sweep := Sweep(self._lab, field, self._may_stray))
                yield from sweep.sketch()
        sweeps = self._ranked(sweeps)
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
            sweeps.append(wider if wider.nearness.depth >= sweep.nearness.depth else sweep)
        return self._ranked(sweeps)

    def _first_guess(self, offset: int) -> Integer:
        drawn = (each for each in self._drawn if offset in each.offsets)
        return next(drawn, Integer(self._data, offset))

    def _stretch(self) -> Experiment[Length | None]:
        """A place at which the input is too long, if there are several."""
        length, near = len(self._data), []
        for end in range(length, 0, -1 - length // _MOST_DELETIONS):
            if self._lab.spent > _SKETCHING_SHARE:
                break
            trial = yield from self._lab.run(Length(self._data, end).input_with(length - 1))
            if trial.passed and trial.nearness.gets_there:
                near.append(end)
        return Length(self._data, near[len(near) // 2]) if len(near) >= _LEAST_STRETCH else None

    def _whole(self, field: Field) -> Experiment[Field]:
        """The number that a byte is part of, if some site is seen to get that number."""
        if not isinstance(field, Integer) or field in self._drawn:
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


def _is_cut(sweep: Sweep) -> bool:
    """Whether it is a shorter input that passes."""
    bound = sweep.bound
    return isinstance(sweep.field, Length) and bool(bound and bound.passing < bound.failing)
