"""Looks for the lengths of binary entries. Their mutants inherit them, and keep them true."""

import re

from fairwing.model.batches import Job
from fairwing.search.stages.fixed_share import Backlog, FixedShare
from fairwing.search.stages.framing.length_proofs import ADDED_BYTES, prove_lengths
from fairwing.search.state import NewEntry, State, Turn

_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")  # no text has one, and nearly every length does
# All are guesses.
_MOST_BYTES = 1 << 17
_HEIR_HANDICAP = 4  # for an entry that has some lengths already
# Seeds come first and at once: they are valid, and mutants inherit only what is proved by then.
_SEED_HANDICAP, _SEED_WEIGHT, _MOST_HURRIED_SEEDS = 1e-3, 12, 32
_LEAST_WEIGHT = 0.1
_MEMORY_TURNS = 16
_LISTING_SECONDS = 5e-4  # that Python spends on an entry's candidates


class Lengths(FixedShare):
    name = "lengths"
    share = 0.05

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._backlog = Backlog(state)
        self._success = 1.0  # the share of recent turns that proved something
        self._seeds = self._turns = 0

    def add(self, new_entry: NewEntry) -> float:
        if self.is_on:
            data = new_entry.entry.data
            is_wanted = (new_entry.new_edges or not new_entry.parent) and _CONTROL.search(data)
            is_heir = is_wanted and self.state.lengths.packed_for(data)
            handicap: float = _HEIR_HANDICAP if is_heir else 1
            if is_wanted and not new_entry.parent:
                handicap = _SEED_HANDICAP / (1 + len(new_entry.new_edges))
                self._seeds += 1
            self._backlog.consider(new_entry, bool(is_wanted), handicap)
        return 0

    def has_work(self) -> bool:
        return bool(self._backlog)

    def weight(self) -> float:
        is_hurried = self._turns < min(self._seeds, _MOST_HURRIED_SEEDS)
        return max(_LEAST_WEIGHT, self._success) * (_SEED_WEIGHT if is_hurried else 1)

    def job(self, turn: Turn) -> Job[None]:
        entry = turn.parent = self._backlog.pop()
        self._turns += 1
        yield from self._examine(turn, entry.data, entry.hot_position)

    def examine_if_promising(self, turn: Turn, data: bytes) -> Job[None]:
        """For another stage, which cannot wait for the entry's turn here."""
        if self._success > _LEAST_WEIGHT and not self.state.lengths.packed_for(data):
            yield from self._examine(turn, data, 0)

    def _examine(self, turn: Turn, data: bytes, near: int) -> Job[None]:
        state = self.state
        most = min(_MOST_BYTES, state.options.max_len - ADDED_BYTES)
        if not self.is_on or len(data) > most or not _CONTROL.search(data):
            return
        turn.seconds += _LISTING_SECONDS
        known = state.lengths.framed(data)
        proved = yield from prove_lengths(known, near)
        state.lengths.note(proved._replace(data=data))
        has_proved = len(proved.lengths) > len(known.lengths)
        self._success += (has_proved - self._success) / _MEMORY_TURNS
