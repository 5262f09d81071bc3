"""Finds the comparisons that check a checksum, after RedQueen (Aschermann et al., 2019).

One side of such a comparison changes with every byte of a stretch, and the other stands in the
input. From then on the workers mend it in each mutant.
"""

import collections
from collections.abc import Iterator
from typing import NamedTuple

from fairwing.abi.protocol import C
from fairwing.model.batches import Job
from fairwing.model.checksums import Checksum
from fairwing.search.mutate.dry_runs import Equality, equalities_of
from fairwing.search.stages.fixed_share import Backlog, FixedShare
from fairwing.search.state import NewEntry, StageFacts, State, Turn

# All are guesses.
_WINDOWS = 4  # stretches of an entry whose bytes are each changed
_WINDOW_BYTES = 6
_LEAST_CHANGES = 5  # of those that must each give another value
_MOST_TRIALS = 24  # of spellings and places, for one suspect
_MOST_ACQUITTALS = 4  # of one site, after which it is left alone
_LEAST_NAMED_BYTES = 3  # of a value that cannot be mended; a smaller one may be a count or a bucket
_MOST_DIGITS = 16
_SEED_HANDICAP = 1e-3  # a seed is likeliest to be valid, and so to reach every checksum


class _Sample(NamedTuple):
    """A mutant, and what one comparison made of it."""

    data: bytes
    position: int  # of its change
    sides: tuple[bytes, bytes]
    equality: Equality


def _significant(sample: _Sample, side: int) -> bytes:
    value = sample.sides[side]
    return value.rstrip(b"\0") or b"\0" if sample.equality.are_numbers else value


def _is_plain_field(sample: _Sample, side: int) -> bool:
    """Whether this operand is just the changed bytes themselves."""
    value, at = _significant(sample, side), sample.position
    around = sample.data[max(0, at + 1 - len(value)) : at + len(value)]
    return value in around or value[::-1] in around


def stored_side(samples: list[_Sample]) -> int | None:
    """The side that stays, if the other is computed from each of the changed bytes."""
    for stored, computed in ((0, 1), (1, 0)):
        ((value, _),) = collections.Counter(each.sides[stored] for each in samples).most_common(1)
        steady = [each for each in samples if each.sides[stored] == value]
        values = {each.sides[computed] for each in steady if not _is_plain_field(each, computed)}
        if len(values) >= _LEAST_CHANGES:
            samples[:] = steady
            return stored
    return None


def spellings(slot: int, side: int, samples: list[_Sample]) -> Iterator[Checksum]:
    if not samples[0].equality.are_numbers:
        yield Checksum(slot, side)
        return
    needed = max(len(_significant(sample, at)) for sample in samples for at in (0, 1))
    size = 1 << (needed - 1).bit_length()
    for each in dict.fromkeys([size, needed]):
        yield from (Checksum(slot, side, each, 0, is_big) for is_big in {False, each > 1})
    yield from (Checksum(slot, side, 2 * size, 16, False, is_upper) for is_upper in (True, False))
    for digits in range(_MOST_DIGITS, 1, -1):
        yield from (Checksum(slot, side, digits, base) for base in (8, 10))


def _mended(sample: _Sample, checksum: Checksum) -> Iterator[bytes]:
    """At each place where the stored side stands, starting after the change."""
    side, data = checksum.stored_side, sample.data
    stored, computed = (checksum.spelled(sample.sides[at]) for at in (side, 1 - side))
    if not stored or len(stored) != len(computed):
        return
    for start, end in ((sample.position + 1, len(data)), (0, sample.position)):
        while (at := data.find(stored, start, end)) >= 0:
            yield data[:at] + computed + data[at + len(stored) :]
            start = at + 1


class Checksums(FixedShare):
    name = "checksums"
    share = 0.01

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.unmendable: set[int] = set()  # slots that look like checksums
        self._backlog = Backlog(state)
        self._acquittals: collections.Counter[int] = collections.Counter()

    def add(self, new_entry: NewEntry) -> float:
        if self.is_on and len(new_entry.entry.data) > _WINDOW_BYTES:
            is_seed = not new_entry.parent
            handicap = _SEED_HANDICAP if is_seed else 1
            self._backlog.consider(new_entry, is_seed or bool(new_entry.new_edges), handicap)
        return 0

    def describe(self, facts: StageFacts) -> None:
        facts.unmendable_checksums = tuple(sorted(self.unmendable))

    def has_work(self) -> bool:
        return bool(self._backlog) and len(self.state.checksums) < C.FW_MAX_CHECKSUMS

    def job(self, turn: Turn) -> Job[None]:
        entry = turn.parent = self._backlog.pop()
        data, known = entry.data, len(self.state.checksums)
        stride = max(_WINDOW_BYTES, -(-len(data) // _WINDOWS))
        (unchanged,) = yield from equalities_of([data])
        for first in range(0, len(data), stride):
            last = min(first + stride, len(data)) - _WINDOW_BYTES
            start = self.state.chance.randint(min(first, last), last)
            if start >= 0:
                yield from self._examine(data, unchanged, range(start, start + _WINDOW_BYTES))
        if len(self.state.checksums) > known:  # another may lie behind it
            self._backlog.add(entry, 0)

    def _examine(self, data: bytes, unchanged: dict[int, Equality], window: range) -> Job[None]:
        # Each byte by other bits, or a plain sum would change alike. Low ones keep text as text.
        mutants = [
            data[:at] + bytes([data[at] ^ bits]) + data[at + 1 :]
            for bits, at in enumerate(window, 1)
        ]
        runs, by_slot = (yield from equalities_of(mutants)), collections.defaultdict(list)
        for mutant, at, run in zip(mutants, window, runs, strict=True):
            for slot, equality in run.items():
                if equality.sides and equality != unchanged.get(slot):
                    by_slot[slot].append(_Sample(mutant, at, equality.sides, equality))
        for slot, samples in by_slot.items():
            is_open = len(samples) >= _LEAST_CHANGES and self._acquittals[slot] < _MOST_ACQUITTALS
            if is_open and (side := stored_side(samples)) is not None:
                yield from self._try(slot, side, samples, unchanged.get(slot))

    def _try(self, slot: int, side: int, samples: list[_Sample], was: Equality | None) -> Job[None]:
        sample, checksums = samples[0], self.state.checksums
        trials = [
            (checksum, data)
            for checksum in spellings(slot, side, samples)
            for _, data in zip(range(_MOST_TRIALS // 4), _mended(sample, checksum), strict=False)
        ][:_MOST_TRIALS]
        runs = yield from equalities_of([data for _, data in trials])
        for (checksum, _), run in zip(trials, runs, strict=True):
            if slot in run and run[slot].equal_visits > sample.equality.equal_visits:
                if len(checksums) < C.FW_MAX_CHECKSUMS and all(at.slot != slot for at in checksums):
                    checksums.append(checksum)
                self.unmendable.discard(slot)
                return
        self._acquittals[slot] += 1
        is_large = len(_significant(sample, side)) >= _LEAST_NAMED_BYTES
        # A search for a substring compares stretches of the input too, and computes neither.
        is_computed = _significant(sample, 1 - side) not in sample.data
        if is_large and is_computed and was and was.equal_visits > sample.equality.equal_visits:
            self.unmendable.add(slot)
