"""Tries the numbers that make a sum or a product wrap round, and so pass the check on it.

Raising a field by one shows by how much each compared or recorded quantity rises with it. That
factor gives the value at which the quantity passes 2^16, 2^32 or 2^64.
"""

import collections
import itertools
import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from fairwing.abi.protocol import C
from fairwing.model.batches import Job
from fairwing.model.features import Slots
from fairwing.model.lengths import Framed
from fairwing.search.corpus.entry import Entry
from fairwing.search.mutate.dry_runs import Quantity, quantities_of, run_and_keep
from fairwing.search.mutate.mutations import is_text
from fairwing.search.stages.fixed_share import FixedShare
from fairwing.search.state import State, Turn

_NUMBER = re.compile(rb"(?<![A-Za-z_0-9])[0-9]{1,18}(?![0-9])")
_MODULI = (1 << 16, 1 << 31, 1 << 32, 1 << 64)
_LIMITS = (0, -1, *(n - less for n in (1 << 8, *_MODULI, 1 << 63) for less in (0, 1)), -(1 << 31))
# The rest are guesses.
_MOST_NUMBERS, _MOST_BYTES = 6, 32  # that are raised in one turn
_MOST_FACTORS = 3  # of one field
_MOST_INPUTS = 160
_MOST_WAITING = 64


class Field(NamedTuple):
    start: int
    end: int
    order: str  # "little", "big", or "" for decimal digits

    def value_in(self, data: bytes) -> int:
        text = data[self.start : self.end]
        if not self.order:
            return int(text)
        return int.from_bytes(text if self.order == "little" else text[::-1], "little")

    @property
    def limit(self) -> int:
        return 1 << (8 * (self.end - self.start) if self.order else 65)

    def written(self, framed: Framed, value: int) -> Framed:
        if not self.order:
            return framed.replaced(self.start, self.end, b"%d" % value)
        text = value.to_bytes(self.end - self.start, "little")[
            :: 1 if self.order == "little" else -1
        ]
        return Framed(framed.data[: self.start] + text + framed.data[self.end :])

    def widenings(self, size: int) -> list["Field"]:
        """A byte may be the lowest of a wider integer."""
        if not self.order:
            return [self]
        wider = [Field(self.start, self.start + width, "little") for width in (2, 4, 8)]
        wider += [Field(self.end - width, self.end, "big") for width in (2, 4, 8)]
        return [self, *(each for each in wider if each.start >= 0 and each.end <= size)]


class Slope(NamedTuple):
    """A quantity is `factor` times a field, and `rest`."""

    factor: int
    rest: int  # with the field at its present value; 0 if the site was met several times


Slopes = dict[tuple[int, int], Slope]  # by slot and side


def slopes_between(before: dict[int, Quantity], after: dict[int, Quantity]) -> Slopes:
    slopes = {}
    for slot, old in before.items():
        if (new := after.get(slot, old)) != old and new.visits == old.visits:
            for side in (0, 1):
                if 0 < (factor := new.sums[side] - old.sums[side]) < 1 << 32:
                    slopes[slot, side] = Slope(factor, old.sums[side] * (old.visits == 1))
    return slopes


def wrapping_values(value: int, slope: Slope) -> Iterator[int]:
    """The first is the least that wraps, and the second gives about what `value` gave."""
    for modulus in _MODULI:
        if slope.rest < modulus:
            turn = -(-modulus // slope.factor)
            yield value + -((slope.rest - modulus) // slope.factor) if slope.rest else turn
            yield value + turn


def _singles(
    framed: Framed, field: Field, slopes: Slopes, chance: random.Random
) -> Iterator[Framed]:
    by_factor = {slope.factor: slope for slope in sorted(slopes.values())}
    chosen = chance.sample(sorted(by_factor.values()), min(len(by_factor), _MOST_FACTORS))
    for wide in field.widenings(len(framed.data)):
        value = wide.value_in(framed.data)
        for new in {new for slope in chosen for new in wrapping_values(value, slope)}:
            if new < wide.limit <= max(new << 16, 1 << 8) or not wide.order:
                yield wide.written(framed, new)


def _pairs(framed: Framed, first: Field, second: Field, slope: Slope) -> Iterator[Framed]:
    """Of two factors of a product, the first goes to a large power of two and the second wraps."""
    size = len(framed.data)
    for a, b in zip(first.widenings(size), second.widenings(size), strict=False):
        old, large = a.value_in(framed.data), min(a.limit >> 1, 1 << 16)
        if a.end <= b.start and old:
            factor = max(1, slope.factor * large // old)
            for new in wrapping_values(0, Slope(factor, 0)):
                if new < b.limit:
                    yield a.written(b.written(framed, new), large)


class Wrap(FixedShare):
    name = "wrap"
    share = 0.03

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._waiting: collections.deque[tuple[Entry, Framed]] = collections.deque(
            maxlen=_MOST_WAITING
        )
        self._urgent: list[tuple[Entry, Framed]] = []

    def queue(self, entry: Entry, framed: Framed, slots: Slots) -> None:
        """`framed` is a small form of the entry that was chosen for these slots."""
        if self.is_on and (_NUMBER.search(framed.data) or not is_text(framed.data)):
            kinds = self.state.info.site_kinds[slots].tolist()
            is_urgent = C.FW_SITE_ARITHMETIC in kinds or C.FW_SITE_ALLOCATION in kinds
            is_urgent |= self.state.aims_at(slots)
            (self._urgent if is_urgent else self._waiting).append((entry, framed))

    def has_work(self) -> bool:
        return bool(self._urgent or self._waiting)

    def job(self, turn: Turn) -> Job[None]:
        turn.parent, framed = self._urgent.pop(0) if self._urgent else self._waiting.pop()
        chance, data, fields = self.state.chance, framed.data, self._fields(framed.data)
        raised = [each.written(framed, (each.value_in(data) + 1) % each.limit) for each in fields]
        before, *runs = yield from quantities_of([data, *(each.data for each in raised)])
        slopes = {
            field: slopes_between(before, run) for field, run in zip(fields, runs, strict=True)
        }
        tried = [
            each for field in fields for each in _singles(framed, field, slopes[field], chance)
        ]
        for first, second in itertools.combinations(fields, 2):
            shared = slopes[first].keys() & slopes[second].keys()
            if products := {
                slopes[second][key] for key in shared if slopes[second][key].factor > 1
            }:
                tried += _pairs(framed, first, second, max(products))
        inputs = list(dict.fromkeys(each.data for each in tried))
        inputs = chance.sample(inputs, min(len(inputs), _MOST_INPUTS))
        # What no probe follows, such as a cast, may still have a limit.
        numbers = [field for field in fields if not field.order]
        inputs += [field.written(framed, limit).data for field in numbers for limit in _LIMITS]
        yield from run_and_keep(
            [each for each in inputs if len(each) <= self.state.options.max_len]
        )

    def _fields(self, data: bytes) -> list[Field]:
        fields = [Field(*match.span(), "") for match in _NUMBER.finditer(data)]
        most = _MOST_NUMBERS
        if len(data) >= self.state.options.max_len:  # a number may need another digit
            fields = []
        if not is_text(data):
            fields, most = [Field(at, at + 1, "little") for at in range(len(data))], _MOST_BYTES
        first = self.state.chance.randint(0, max(0, len(fields) - most))
        return fields[first : first + most]
