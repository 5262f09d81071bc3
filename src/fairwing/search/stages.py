"""What one visit to an entry does: plain havoc, masked havoc, or a climb."""

import random

from fairwing.abi.protocol import FIRST_SITE_SLOT, C
from fairwing.model.batches import HavocBatch
from fairwing.model.features import Goal
from fairwing.options import FuzzOptions
from fairwing.options.values import Rare
from fairwing.search.corpus import Corpus
from fairwing.search.entry import Entry, MaskedInput
from fairwing.search.masks import find_mask, frontier
from fairwing.search.mutations import CLIMB, CLIMB_DEPTHS, Mutations
from fairwing.search.pace import FIRST_GROWTH_LIMIT, Pace
from fairwing.search.shadow import Shadow
from fairwing.search.steps import Job, make_steps, run_steps
from fairwing.search.sweep import STRETCH, sweep
from fairwing.search.trim import trim

_LEAST_EXECUTIONS = 8
_MOST_EXECUTIONS = 100_000
_LEAST_ALLOWED_SECONDS = 0.015  # before a batch that is slower than expected is cut short

_FAR_SHARE = 1 / 8  # of batches; the rest stay near the parent's length, and so stay fast
_DEAR_BYTES = 1 << 15  # copying and reading this much is taken to cost as much as an execution
_WAKING_SHARE = 1 / 16  # of batches, in which stale sites are probed

_LEAST_TRIMMED_BYTES = 8  # trimming new entries reaches about 4% more branches
_OPERAND_TRIES = 128  # executions on a first visit; coverage is level from 32 to 512
# Of 256 positions, how many are drawn near the parent's last change, or a mask's frontier.
_HOT_ON_FIRST_VISIT, _HOT_LATER, _HOT_MASKED = 128, 24, 64

_CACHED_AIMS = 2  # for each entry
_MASK_PROBES = 400  # executions, or about one batch on a real library
_PUBLISHED_MASK_PROBES = 3 * 4096 + 1


class Stages:
    def __init__(
        self, options: FuzzOptions, corpus: Corpus, chance: random.Random, mutation_count: int
    ) -> None:
        self._options = options
        self._corpus = corpus
        self._chance = chance
        self.shadow = Shadow() if options.shadow else None
        self.mutations = Mutations(mutation_count)
        self.pace = Pace(options.max_len)

    def havoc(self, entry: Entry) -> Job[None]:
        first_visit, entry.has_tried_operands = not entry.has_tried_operands, True
        yield from self._trim(entry)
        if self._options.sweep and self._options.rare is Rare.OFF:
            yield from self._sweep(entry, None)
        batch = self._batch(entry)
        batch.hot, batch.hot_share = (
            [entry.hot_position],
            _HOT_ON_FIRST_VISIT if first_visit else _HOT_LATER,
        )
        if first_visit:
            batch.operand_tries = min(_OPERAND_TRIES, 2 * batch.executions)
            batch.executions += batch.operand_tries // 4
        yield from self._run(batch, entry)

    def climb(self, entry: Entry, slot: int) -> Job[None]:
        """Small changes, each going on from the last one that did not lower the slot's score."""
        yield from self._trim(entry)
        batch = self._batch(entry)
        batch.goal, batch.rests_stale_sites = Goal.single(slot), False
        batch.slope = self._chance.choice(
            [C.FW_SLOPE_SCORE, C.FW_SLOPE_SCORE, C.FW_SLOPE_LOW_BITS, C.FW_SLOPE_DISTANCE]
        )
        batch.mutation_choices, batch.depth_choices = CLIMB, CLIMB_DEPTHS
        batch.hot, batch.hot_share = [entry.hot_position], _HOT_ON_FIRST_VISIT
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
        batch.rests_stale_sites &= slot < FIRST_SITE_SLOT
        batch.hot, batch.hot_share = aim.frontier, _HOT_MASKED
        if is_new:
            batch.operand_tries = min(_OPERAND_TRIES, batch.executions // 2)
            if self.shadow:
                yield from self.shadow.measure(aim, goal, batch)
        if self._options.sweep:
            yield from self._sweep(aim, goal)
        if (yield from self._run(batch, aim)) < _LEAST_EXECUTIONS // 2:  # the mask allows nothing
            yield from self.havoc(entry)
        return True

    def _trim(self, entry: Entry) -> Job[None]:
        """Trims a new entry as far as it still reaches every feature that it holds."""
        if entry.is_trimmed:
            return
        entry.is_trimmed = True
        if self._options.rare is Rare.ONLY or len(entry.data) < _LEAST_TRIMMED_BYTES:
            return
        if 0 < entry.held_count <= C.FW_MAX_WATCHED:
            goal = self._corpus.goal_to_keep(entry)
            data, entry.hot_position = yield from trim(entry.data, goal, entry.hot_position)
            if len(data) < len(entry.data):
                entry.execution_seconds *= ((len(data) + 1) / len(entry.data)) ** 0.5
                self._corpus.shorten(entry, data)

    def _take_aim(self, entry: Entry, goal: Goal) -> Job[MaskedInput | None]:
        data = whole = entry.data  # another lane may shorten the entry meanwhile
        if (
            self._options.trims_before_masking
        ):  # for this goal alone: the stored entry keeps its other features
            data, _ = yield from trim(data, goal)
        if len(data) == len(whole):  # no cut has shown that the goal is reached
            kept, _ = yield from run_steps(data, make_steps(C.FW_EDIT_FLIP, [0], 0), goal)
            if not kept[0]:
                return None
        as_published = self._options.rare is Rare.ONLY
        probes = _PUBLISHED_MASK_PROBES if as_published else _MASK_PROBES
        mask = yield from find_mask(data, goal, self._chance, probes)
        return MaskedInput(
            data, mask, [] if as_published else frontier(mask), entry.execution_seconds
        )

    def _sweep(self, parent: Entry | MaskedInput, goal: Goal | None) -> Job[None]:
        mask = parent.mask if isinstance(parent, MaskedInput) else None
        while parent.swept < len(parent.data):
            start, parent.swept = parent.swept, parent.swept + STRETCH
            if len((yield from sweep(parent.data, mask, goal, start))):
                return

    def plain(self, entry: Entry) -> Job[None]:
        """For a custom mutator: no input is made but by it."""
        yield from self._run(self._batch(entry), entry)

    def _batch(self, parent: Entry | MaskedInput) -> HavocBatch:
        executions, growth = self.pace.executions(parent.execution_seconds), self.pace.growth_limit
        far = self._chance.random() < _FAR_SHARE
        limit = max(2 * len(parent.data), growth if far else FIRST_GROWTH_LIMIT)
        if far:  # its mutants are dearer than the parent by about this much
            executions //= 1 + growth // _DEAR_BYTES
        mutation_choices, depth_choices = self.mutations.tables_for(parent.data)
        return HavocBatch(
            parent=parent.data,
            executions=min(max(executions, _LEAST_EXECUTIONS), _MOST_EXECUTIONS),
            random_seed=self._chance.getrandbits(64),
            mutation_choices=mutation_choices,
            depth_choices=depth_choices,
            growth_limit=min(limit, self._options.max_len),
            length_limit=self._options.max_len,
            rests_stale_sites=self._chance.random() > _WAKING_SHARE,
            max_seconds=max(_LEAST_ALLOWED_SECONDS, 2 * executions * parent.execution_seconds),
        )

    def _run(self, batch: HavocBatch, parent: Entry | MaskedInput) -> Job[int]:
        """Returns how many mutants were run."""
        outcome = yield batch
        if outcome.executions:
            measured = outcome.seconds / outcome.executions
            parent.execution_seconds = (parent.execution_seconds * measured) ** 0.5
        return outcome.mutants
