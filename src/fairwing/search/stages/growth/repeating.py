"""Finds the spans whose repetition makes a loop run longer or a record rise.

A missing check has no branch to aim at, so this stage tries to grow whatever can be grown. It
takes a small input, repeats each likely span a few times, and hands on those that had a new effect.
"""

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT, C
from fairwing.model.batches import Job
from fairwing.model.features import Goal, Scores, Slots, Trace
from fairwing.model.lengths import Framed
from fairwing.search.corpus.entry import Entry
from fairwing.search.corpus.features import sparse_array
from fairwing.search.mutate.dry_runs import gauges_of, offer
from fairwing.search.mutate.trim import trim
from fairwing.search.stages.compare.wrap import Wrap
from fairwing.search.stages.fixed_share import Rationed
from fairwing.search.stages.framing.lengths import Lengths
from fairwing.search.stages.growth.candidates import Specimens
from fairwing.search.stages.growth.growing import MOST_HITS, Ladder, Ladders
from fairwing.search.stages.growth.guesses import guess_pumps, without_bulk
from fairwing.search.stages.growth.repetitions import Family, Pump
from fairwing.search.state import Arrival, State, Turn

# All are guesses.
_COPIES = 20  # enough to tell growth from chance, and few enough for a counter to show it
_LEAST_GAUGE_RISE = 3 * C.FW_GAUGE_STEP
_STEEP_HITS_PER_BYTE = 4  # of an edge, for each byte added; more suggests a loop within a loop
_BLIND_LADDERS = 2  # of one input, for pumps whose effect may lie in code with no probes
_UNTRIMMED_BYTES = 40
_MOST_BYTES, _MOST_BYTES_WITH_BULK = 2048, 1 << 14  # of an input that is pumped
_REPEAT_KEENNESS = 0.25  # once every slot has been tried
_LEAST_ROUND_TURNS = 32
_GUESSING_SECONDS = 2e-3  # that Python spends on an input's guesses


class Pumping(Rationed):
    name = "pump"
    ration = 0.14

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._specimens = Specimens(state.subject.site_kinds)
        self._before: Scores = sparse_array(np.uint16, FIRST_CELL_SLOT)  # zeroes between uses
        self._begin_round()

    def _begin_round(self) -> None:
        """In each, a family of pumps is taken up once for a slot, and once more if it is steep."""
        self._repeats = 0
        self._levels: list[NDArray[np.uint8]] = [
            sparse_array(np.uint8, FIRST_CELL_SLOT) for _ in Family
        ]

    def add(self, arrival: Arrival) -> float:
        if self.is_on and arrival.has_code_turns and arrival.entry.data:
            self._specimens.offer(arrival.entry, arrival.edges, arrival.data_slots)
        return 0

    def has_work(self) -> bool:
        return bool(self.state.corpus.entries)

    def keenness(self) -> float:
        return 1 if self._specimens else _REPEAT_KEENNESS

    def job(self, turn: Turn) -> Job[None]:
        return self._pump(turn, *self._choose())

    def aim(self, turn: Turn, entry: Entry, edge: int) -> Job[None]:
        """Pumps what is left of the entry once it has been trimmed to this edge."""
        return self._pump(turn, entry, entry.data, np.array([edge], np.uint32))

    def _pump(self, turn: Turn, entry: Entry, data: bytes, slots: Slots) -> Job[None]:
        state, turn.parent = self.state, entry
        if entry.is_dear and state.pace.is_dear(entry.execution_seconds):
            self._specimens.mark_tried(slots)
            return
        yield from state.stage(Lengths).examine_if_promising(turn, data)
        if len(data) > _UNTRIMMED_BYTES and len(slots):
            slots = self._one_of(slots)
            self._specimens.mark_tried(slots)
            data, _ = yield from trim(data, Goal.single(int(slots[0])))
        self._specimens.mark_tried(slots)
        turn.seconds += _GUESSING_SECONDS
        framed = state.lengths.framed(data)
        size = sum(end - start for start, end in without_bulk(framed))
        if not 0 < size <= _MOST_BYTES or len(data) > _MOST_BYTES_WITH_BULK:
            return
        if not (gauge := (yield from gauges_of([framed], state.lengths))[0]):
            return
        if state.pace.is_dear(state.seconds_of(gauge)):  # trimming may have made it so
            return
        self._specimens.mark_tried(gauge.slots)
        framed = framed._replace(data=gauge.data)  # with its checksums mended
        state.stage(Wrap).queue(entry, framed, slots)
        yield from self._probe(entry, framed, gauge)

    def _choose(self) -> tuple[Entry, bytes, Slots]:
        if specimen := self._specimens.take():
            return specimen.entry, specimen.data, specimen.slots
        entries = list(self.state.corpus.entries.values())
        self._repeats += 1
        is_spent = self._repeats > max(_LEAST_ROUND_TURNS, len(entries))
        if is_spent and not self.state.stage(Ladders).has_work():
            self._begin_round()
        entry = min(self.state.chance.choices(entries, k=2), key=lambda each: len(each.data))
        is_long = len(entry.data) > _UNTRIMMED_BYTES and self.state.chance.random() < 0.5
        return entry, entry.data, np.array(entry.rarest_edges if is_long else (), np.uint32)

    def _one_of(self, slots: Slots) -> Slots:
        records = slots[slots >= FIRST_SITE_SLOT]
        wanted = records if len(records) else slots
        return wanted[[self.state.chance.randrange(len(wanted))]]

    def _probe(self, entry: Entry, framed: Framed, gauge: Trace) -> Job[None]:
        state, ladders = self.state, self.state.stage(Ladders)
        guesses = guess_pumps(framed, state.chance)
        pumps = [at for at in guesses if at.most_copies(framed, state.options.max_len) >= _COPIES]
        inputs = [pump.applied(framed, _COPIES) for pump in pumps]
        began = state.pace.execution_clock
        traces = yield from gauges_of(inputs, state.lengths)
        seconds = (state.pace.execution_clock - began) / max(1, len(inputs))
        with_news, silent = [], []
        known = gauge.slots < FIRST_CELL_SLOT
        self._before[gauge.slots[known]] = gauge.scores[known]
        for pump, pumped, trace in zip(pumps, inputs, traces, strict=True):
            if trace and (
                effect := self._new_effect(pump, trace, len(pumped.data) - len(gauge.data))
            ):
                ladders.add_ladder(Ladder(entry, framed, pump, _COPIES, *effect, seconds / _COPIES))
            elif trace and np.array_equal(trace.scores, gauge.scores):
                silent.append(pump)
            if trace and state.corpus.lacks_an_edge_of(trace):
                with_news.append(pumped._replace(data=trace.data))
                state.lengths.note(with_news[-1])
        self._before[gauge.slots[known]] = 0
        edges = Goal(gauge.slots[: gauge.edge_count], gauge.scores[: gauge.edge_count])
        silent.sort(key=lambda pump: (pump.family is not Family.STRETCHED, state.chance.random()))
        for pump in silent[:_BLIND_LADDERS] if gauge.edge_count else ():
            ladders.add_ladder(
                Ladder(entry, framed, pump, _COPIES, edges, 0, seconds / _COPIES, is_blind=True)
            )
        yield from offer([each.data for each in with_news])

    def _new_effect(self, pump: Pump, trace: Trace, added_bytes: int) -> tuple[Goal, int] | None:
        """The slots that it is the first of its family to grow, and the edge hits of one copy."""
        rises = trace.scores.astype(np.int32) - self._before.take(trace.slots, mode="clip")
        hits = rises[: trace.edge_count]
        rises[trace.edge_count :] //= _LEAST_GAUGE_RISE
        rises[trace.edge_count :] *= _COPIES
        if not len(grown := np.flatnonzero(rises >= _COPIES * 3 // 4)):
            return None
        grown = grown[trace.slots[grown] < FIRST_CELL_SLOT]
        slots, seen = trace.slots[grown], self._levels[pump.family]
        is_edge = slots < FIRST_SITE_SLOT
        levels = 1 + (is_edge & (rises[grown] >= _STEEP_HITS_PER_BYTE * added_bytes))
        # A record that the input itself does not reach has only appeared, and not risen.
        is_new = (levels > seen[slots]) & (is_edge | (self._before[slots] > 0))
        if not is_new.any():
            return None
        seen[slots[is_new]] = levels[is_new]
        scores = trace.scores[grown[is_new]]
        work = int(np.minimum(hits[hits > 0], MOST_HITS).sum()) // _COPIES
        return Goal(slots[is_new], scores), work
