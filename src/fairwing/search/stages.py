"""What one visit to an entry does: plain havoc, masked havoc, or a climb."""

import random

from fairwing.model import Goal, HavocBatch, Outcome, Rare, Strategy
from fairwing.protocol import C
from fairwing.search.corpus import Corpus
from fairwing.search.entry import Aim, Entry
from fairwing.search.knobs import knob
from fairwing.search.masks import find_mask, frontier
from fairwing.search.mutations import Mutations
from fairwing.search.shadow import Shadow
from fairwing.search.steps import Job, make_steps, run_steps
from fairwing.search.sweep import sweep_steps
from fairwing.search.trim import trim

BATCH_SECONDS = knob("BATCH", 0.003)
_LEAST_EXECUTIONS = 8
_MOST_EXECUTIONS = 50_000
_SWEEP_POSITIONS = 32  # for each visit, so that a long entry does not hold up the rest
_CACHED_AIMS = 2
_MASK_PROBES = int(knob("MASK_PROBES", 400))
_PUBLISHED_MASK_PROBES = 3 * 4096 + 1
_FIRST_GROWTH_LIMIT = 256
_IDLE_SECONDS_PER_DOUBLING = 0.25
_TRIM_DATA = knob("TRIM_DATA", 8)
_TRIM = knob("TRIM", 8)
_HOT_FIRST = int(knob("HOT_FIRST", 128))
_HOT_LATER = int(knob("HOT_LATER", 32))
_HOT_MASKED = int(knob("HOT_MASKED", 64))
_TRIES = int(knob("TRIES", 256))


class Stages:
    def __init__(self, strategy: Strategy, corpus: Corpus, chance: random.Random) -> None:
        self._strategy = strategy
        self._corpus = corpus
        self._chance = chance
        self.shadow = Shadow() if strategy.shadow else None
        self.mutations = Mutations()
        self._growth_limit = _FIRST_GROWTH_LIMIT
        self._idle_seconds = 0.0
        self._executions = 0

    def note_outcome(self, outcome: Outcome, found: bool) -> None:
        self._executions += outcome.executions
        self._idle_seconds = 0 if found else self._idle_seconds + outcome.seconds
        # Longer inputs are tried once the present length has stopped paying.
        if self._idle_seconds > _IDLE_SECONDS_PER_DOUBLING:
            self._growth_limit = min(2 * self._growth_limit, self._strategy.max_length)
            self._idle_seconds = 0

    def havoc(self, entry: Entry) -> Job[None]:
        first_visit, entry.has_tried_operands = not entry.has_tried_operands, True
        yield from self._trim(entry)
        if self._strategy.sweep and self._strategy.rare is Rare.OFF:
            yield from self._sweep(entry, None)
        batch = self._batch(entry)
        batch.hot, batch.hot_share = [entry.hot_position], _HOT_FIRST if first_visit else _HOT_LATER
        if first_visit:
            batch.operand_tries = min(_TRIES, 2 * batch.executions)
            batch.executions += batch.operand_tries // 4
        yield from self._run(batch, entry)

    def climb(self, entry: Entry, slot: int) -> Job[None]:
        """Small changes, each going on from the last one that did not lower the slot's score."""
        yield from self._trim(entry)
        batch = self._batch(entry)
        batch.goal = Goal.single(slot)
        batch.slope = self._chance.choice(
            [C.FW_SLOPE_SCORE, C.FW_SLOPE_SCORE, C.FW_SLOPE_LOW_BITS, C.FW_SLOPE_DISTANCE]
        )
        batch.mutation_choices, batch.depth_choices = self.mutations.tables_for_climb()
        batch.hot, batch.hot_share = [entry.hot_position], 128
        yield batch

    def masked(self, entry: Entry, slot: int, score: int) -> Job[bool]:
        """False if the entry did not reach the goal, which is then flaky."""
        goal = Goal.single(slot, score)
        aim = entry.aims.get((slot, score))
        is_new = aim is None
        if aim is None:
            if not (aim := (yield from self._take_aim(entry, goal))):
                return False
            if len(entry.aims) == _CACHED_AIMS:
                del entry.aims[next(iter(entry.aims))]
            entry.aims[slot, score] = aim
        batch = self._batch(aim)
        batch.goal, batch.mask = goal, aim.mask
        batch.hot, batch.hot_share = aim.frontier, _HOT_MASKED
        if is_new:
            batch.operand_tries = min(_TRIES, batch.executions // 2)
            if self.shadow:
                yield from self.shadow.measure(aim, goal, batch)
        if self._strategy.sweep:
            yield from self._sweep(aim, goal)
        yield from self._run(batch, aim)
        return True

    def _trim(self, entry: Entry) -> Job[None]:
        """Trims a new entry as far as it still reaches every feature that it holds."""
        if entry.is_trimmed:
            return
        entry.is_trimmed = True
        if self._strategy.rare is Rare.ONLY or len(entry.data) < (_TRIM if entry.rarest_edges else _TRIM_DATA):
            return
        if 0 < entry.held_count <= C.FW_MAX_WATCHED:
            goal = self._corpus.goal_to_keep(entry)
            data, entry.hot_position = yield from trim(entry.data, goal, entry.hot_position)
            if len(data) < len(entry.data):
                entry.execution_seconds *= ((len(data) + 1) / len(entry.data)) ** 0.5
                self._corpus.shorten(entry, data)

    def _take_aim(self, entry: Entry, goal: Goal) -> Job[Aim | None]:
        data = entry.data
        kept, _ = yield from run_steps(data, make_steps(C.FW_EDIT_FLIP, [0], 0), goal)
        if not kept[0]:
            return None
        if self._strategy.trim and knob("MASK_TRIM", 1):  # for this goal alone: the stored entry keeps its other features
            data, _ = yield from trim(data, goal)
        as_published = self._strategy.rare is Rare.ONLY
        probes = _PUBLISHED_MASK_PROBES if as_published else _MASK_PROBES
        mask = yield from find_mask(data, goal, self._chance, probes)
        return Aim(data, mask, [] if as_published else frontier(mask), entry.execution_seconds)

    def _sweep(self, parent: Entry | Aim, goal: Goal | None) -> Job[None]:
        mask = parent.mask if isinstance(parent, Aim) else None
        while parent.swept < len(parent.data):
            start, parent.swept = parent.swept, parent.swept + _SWEEP_POSITIONS
            if len(steps := sweep_steps(parent.data, mask, start, parent.swept)):
                yield from run_steps(parent.data, steps, goal)
                return

    def _batch(self, parent: Entry | Aim) -> HavocBatch:
        # The first batches are short, so that a run of a few thousand executions gets somewhere.
        executions = min(int(BATCH_SECONDS / parent.execution_seconds), 64 + self._executions // 16)
        # Most batches stay near the parent's length, so that a high limit does not slow them all.
        far = self._chance.random() < 0.125
        limit = max(2 * len(parent.data), self._growth_limit if far else _FIRST_GROWTH_LIMIT)
        mutation_choices, depth_choices = self.mutations.tables_for(parent.data)
        return HavocBatch(
            parent=parent.data,
            executions=min(max(executions, _LEAST_EXECUTIONS), _MOST_EXECUTIONS),
            random_seed=self._chance.getrandbits(64),
            mutation_choices=mutation_choices,
            depth_choices=depth_choices,
            growth_limit=min(limit, self._strategy.max_length),
            length_limit=self._strategy.max_length,
        )

    def _run(self, batch: HavocBatch, parent: Entry | Aim) -> Job[None]:
        outcome = yield batch
        if outcome.executions:
            measured = outcome.seconds / outcome.executions
            parent.execution_seconds = (parent.execution_seconds * measured) ** 0.5
