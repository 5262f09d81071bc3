"""Finds the spans whose repetition makes a loop run longer or an extreme rise.

A missing check has no branch to aim at, so this stage tries to grow whatever can be grown. It
takes a small input, repeats each likely span a few times, and hands on those that had a new effect.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.feature_kinds import EXTREMES
from fairwing.abi.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT, C
from fairwing.model.batches import Job
from fairwing.model.features import MOST_HITS, Goal, Scores, Slots, Trace
from fairwing.model.lengths import Framed
from fairwing.search.corpus.entry import Entry
from fairwing.search.corpus.features import sparse_array
from fairwing.search.mutate.dry_runs import peaks_of, run_and_keep
from fairwing.search.mutate.trim import trim
from fairwing.search.stages.compare.wrap import Wrap
from fairwing.search.stages.fixed_share import FixedShare
from fairwing.search.stages.framing.lengths import Lengths
from fairwing.search.stages.growth.candidates import Candidates
from fairwing.search.stages.growth.growing import Growing, GrowthSeries
from fairwing.search.stages.growth.guesses import guess_repetitions, without_bulk
from fairwing.search.stages.growth.repetitions import Family, Repetition
from fairwing.search.state import NewEntry, State, Turn

# All are guesses.
_COPIES = 20  # enough to tell growth from chance, and few enough for a counter to show it
_LEAST_PEAK_RISE = 3 * C.FW_PEAK_STEP
_STEEP_HITS_PER_BYTE = 4  # of an edge, for each byte added; more suggests a loop within a loop
_BLIND_SERIES = 2  # of one input, for repetitions whose effect may lie in code with no probes
_UNTRIMMED_BYTES = 40
_MOST_BYTES, _MOST_BYTES_WITH_BULK = 2048, 1 << 14  # of an input that is grown
_REPEAT_WEIGHT = 0.25  # once every slot has been tried
_LEAST_ROUND_TURNS = 32
_GUESSING_SECONDS = 2e-3  # that Python spends on an input's guesses


class Repeating(FixedShare):
    name = "repetition"
    share = 0.14

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._candidates = Candidates(state.info.site_kinds)
        self._before: Scores = sparse_array(np.uint16, FIRST_CELL_SLOT)  # zeroes between uses
        self._begin_round()

    def _begin_round(self) -> None:
        """In each, a family is taken up once for a slot, and once more if it is steep."""
        self._repeats = 0
        self._levels: list[NDArray[np.uint8]] = [
            sparse_array(np.uint8, FIRST_CELL_SLOT) for _ in Family
        ]

    def add(self, new_entry: NewEntry) -> float:
        # The first input to reach an extreme need not have a new edge: `int(digits or 0)`.
        is_new = new_entry.has_code_turns or any(
            not news.mark_before and news.kind in EXTREMES for news in new_entry.data_news
        )
        if self.is_on and is_new and new_entry.entry.data:
            self._candidates.consider(new_entry.entry, new_entry.edges, new_entry.data_slots)
        return 0

    def has_work(self) -> bool:
        return bool(self.state.corpus.entries)

    def weight(self) -> float:
        return 1 if self._candidates else _REPEAT_WEIGHT

    def job(self, turn: Turn) -> Job[None]:
        return self._repeat(turn, *self._choose())

    def aim(self, turn: Turn, entry: Entry, edge: int) -> Job[None]:
        """Grows what is left of the entry once it has been trimmed to this edge."""
        return self._repeat(turn, entry, entry.data, np.array([edge], np.uint32))

    def _repeat(self, turn: Turn, entry: Entry, data: bytes, slots: Slots) -> Job[None]:
        state, turn.parent = self.state, entry
        if not state.can_work_on(entry):
            self._candidates.mark_tried(slots)
            return
        yield from state.stage(Lengths).examine_if_promising(turn, data)
        if len(data) > _UNTRIMMED_BYTES and len(slots):
            slots = self._one_of(slots)
            self._candidates.mark_tried(slots)
            data, _ = yield from trim(data, Goal.single(int(slots[0])))
        self._candidates.mark_tried(slots)
        turn.seconds += _GUESSING_SECONDS
        framed = state.lengths.framed(data)
        size = sum(end - start for start, end in without_bulk(framed))
        if not 0 < size <= _MOST_BYTES or len(data) > _MOST_BYTES_WITH_BULK:
            return
        if not (peak := (yield from peaks_of([framed], state.lengths))[0]):
            return
        if state.pace.is_too_slow(state.seconds_of(peak)):  # trimming may have made it so
            return
        self._candidates.mark_tried(peak.slots)
        framed = framed._replace(data=peak.data)  # with its checksums mended
        state.stage(Wrap).queue(entry, framed, slots)
        yield from self._probe(entry, framed, peak)

    def _choose(self) -> tuple[Entry, bytes, Slots]:
        if candidate := self._candidates.take():
            return candidate.entry, candidate.data, candidate.slots
        entries = list(self.state.corpus.entries.values())
        self._repeats += 1
        is_spent = self._repeats > max(_LEAST_ROUND_TURNS, len(entries))
        if is_spent and not self.state.stage(Growing).has_work():
            self._begin_round()
        entry = min(self.state.chance.choices(entries, k=2), key=lambda each: len(each.data))
        is_long = len(entry.data) > _UNTRIMMED_BYTES and self.state.chance.random() < 0.5
        return entry, entry.data, np.array(entry.rarest_edges if is_long else (), np.uint32)

    def _one_of(self, slots: Slots) -> Slots:
        extremes = slots[slots >= FIRST_SITE_SLOT]
        wanted = extremes if len(extremes) else slots
        return wanted[[self.state.chance.randrange(len(wanted))]]

    def _probe(self, entry: Entry, framed: Framed, peak: Trace) -> Job[None]:
        state, growing = self.state, self.state.stage(Growing)
        guesses = guess_repetitions(framed, state.chance)
        repetitions = [
            at for at in guesses if at.most_copies(framed, state.options.max_len) >= _COPIES
        ]
        inputs = [repetition.applied(framed, _COPIES) for repetition in repetitions]
        began = state.pace.execution_clock
        traces = yield from peaks_of(inputs, state.lengths)
        seconds = (state.pace.execution_clock - began) / max(1, len(inputs)) / _COPIES
        series = functools.partial(GrowthSeries, entry, framed)
        with_news, silent = [], []
        known = peak.slots < FIRST_CELL_SLOT
        self._before[peak.slots[known]] = peak.scores[known]
        for repetition, repeated, trace in zip(repetitions, inputs, traces, strict=True):
            added_bytes = len(repeated.data) - len(peak.data)
            if trace and (effect := self._new_effect(repetition, trace, added_bytes)):
                growing.add_series(series(repetition, _COPIES, *effect, seconds))
            elif trace and np.array_equal(trace.scores, peak.scores):
                silent.append(repetition)
            if trace and state.corpus.lacks_an_edge_of(trace):
                with_news.append(repeated._replace(data=trace.data))
                state.lengths.note(with_news[-1])
        self._before[peak.slots[known]] = 0
        edges = Goal(peak.slots[: peak.edge_count], peak.scores[: peak.edge_count])
        silent.sort(key=lambda each: (each.family is not Family.STRETCHED, state.chance.random()))
        for repetition in silent[:_BLIND_SERIES] if peak.edge_count else ():
            growing.add_series(series(repetition, _COPIES, edges, 0, seconds, is_blind=True))
        yield from run_and_keep([each.data for each in with_news])

    def _new_effect(
        self, repetition: Repetition, trace: Trace, added_bytes: int
    ) -> tuple[Goal, int] | None:
        """The slots that it is the first of its family to grow, and the edge hits of one copy."""
        rises = trace.scores.astype(np.int32) - self._before.take(trace.slots, mode="clip")
        hits = rises[: trace.edge_count]
        rises[trace.edge_count :] //= _LEAST_PEAK_RISE
        rises[trace.edge_count :] *= _COPIES
        if not len(grown := np.flatnonzero(rises >= _COPIES * 3 // 4)):
            return None
        grown = grown[trace.slots[grown] < FIRST_CELL_SLOT]
        slots, seen = trace.slots[grown], self._levels[repetition.family]
        is_edge = slots < FIRST_SITE_SLOT
        levels = 1 + (is_edge & (rises[grown] >= _STEEP_HITS_PER_BYTE * added_bytes))
        # An extreme that the input itself does not reach has only appeared, and not risen.
        is_new = (levels > seen[slots]) & (is_edge | (self._before[slots] > 0))
        if not is_new.any():
            return None
        seen[slots[is_new]] = levels[is_new]
        scores = trace.scores[grown[is_new]]
        work = int(np.minimum(hits[hits > 0], MOST_HITS).sum()) // _COPIES
        return Goal(slots[is_new], scores), work
