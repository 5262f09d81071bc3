"""FairFuzz's masked mutation, aimed at the rarest edge of an entry or at a data feature.

As in the paper: trim the entry to its goal (section 3.3), compute the mask (Algorithm 3, in
masks.py), and mutate only where the mask allows (section 3.2). published.py has the paper's own
choice of entries; this stage takes them as havoc does, so that it can share time with the others.
"""

from dataclasses import dataclass

from fairwing.abi.protocol import FIRST_SITE_SLOT, C
from fairwing.model.batches import Job, Mask
from fairwing.model.features import Goal
from fairwing.search.corpus.entry import Entry
from fairwing.search.mutate.batches import havoc_batch, timed
from fairwing.search.mutate.masks import find_mask, frontier
from fairwing.search.mutate.steps import make_steps, run_steps
from fairwing.search.mutate.sweep import sweep_next
from fairwing.search.mutate.trim import trim
from fairwing.search.schedule.code_queue import CodeQueue
from fairwing.search.schedule.pace import LEAST_EXECUTIONS
from fairwing.search.stages.havoc import Havoc
from fairwing.search.stages.masks.shadow import Shadow
from fairwing.search.state import NewEntry, Stage, StageFacts, State, Turn

# An entry's next mask aims at an edge that it has not aimed at, if one is within this factor of its
# rarest, since each such edge trims the entry differently. A guess.
_NEARLY_AS_RARE = 4
_CACHED_MASKS = 2  # for each entry; a guess


@dataclass(slots=True)
class MaskedInput:
    """An entry prepared for one goal: trimmed to it, with the mask that protects it."""

    data: bytes
    mask: Mask
    frontier: list[int]  # where free bytes follow fixed ones
    execution_seconds: float
    swept: int = 0  # positions that the deterministic stages have covered


class Masked(Stage):
    name = "masked"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.shares_time = state.recipe.mixes_masks
        self.shadow = Shadow() if state.options.shadow else None
        self.aimed_edge: int | None = None  # the latest that a mask was used for
        self._queue = CodeQueue(state)
        self._aimed_at: dict[int, tuple[int, ...]] = {}  # edges, by entry
        self._cache: dict[int, dict[tuple[int, int], MaskedInput]] = {}  # by entry, then by goal

    def add(self, new_entry: NewEntry) -> float:
        self._queue.consider(new_entry)
        for old in new_entry.replaced:
            self.forget(old)
        return 0

    def describe(self, facts: StageFacts) -> None:
        facts.shadow = self.shadow.averages() if self.shadow else None
        facts.aimed_edge = self.aimed_edge

    def forget(self, entry: Entry) -> None:
        self._aimed_at.pop(entry.id, None)
        self._cache.pop(entry.id, None)

    def job(self, turn: Turn) -> Job[None]:
        if entry := self._queue.next():
            yield from self.visit(turn, entry, self._choose_edge(entry))

    def _choose_edge(self, entry: Entry) -> int | None:
        """None if all that it knows of are set aside."""
        rarity, edges = self.state.rarity, entry.rarest_edges
        done = self._aimed_at.get(entry.id, ())
        edge = rarity.rarest(tuple(each for each in edges if each not in done))
        if edge is None or rarity.hits(edge) >= _NEARLY_AS_RARE * rarity.rank(edges):
            return rarity.rarest(edges)
        self._aimed_at[entry.id] = (*done, edge)
        return edge

    def visit(self, turn: Turn, entry: Entry, slot: int | None, score: int = 1) -> Job[None]:
        """Mutants that keep this slot at this score, or plain havoc where no mask can be had."""
        state, turn.parent = self.state, entry
        if slot is None or state.rarity.is_resting(slot) or not state.recipe.masks:
            yield from state.stage(Havoc).visit(turn, entry)
            return
        if slot < FIRST_SITE_SLOT:
            self.aimed_edge = slot
        goal = Goal.single(slot, score)
        known = self._cache.get(entry.id, {}).get((slot, score))
        probes = min(state.recipe.mask_probes, 3 * len(entry.data))
        if not known and state.pace.is_too_slow(entry.execution_seconds, probes):
            yield from state.stage(Havoc).visit(turn, entry)
            return
        if not (masked := known or (yield from self._prepare(entry, goal))):
            state.rarity.set_aside(slot)  # its own entry missed it, so it is flaky
            return
        if not known and not entry.retired:
            cache = self._cache.setdefault(entry.id, {})
            if len(cache) == _CACHED_MASKS:
                del cache[next(iter(cache))]
            cache[slot, score] = masked
        mutants = yield from self._mutate(turn, masked, goal, is_new=not known)
        if mutants < LEAST_EXECUTIONS // 2:  # the mask allows nothing
            yield from state.stage(Havoc).visit(turn, entry)

    def _prepare(self, entry: Entry, goal: Goal) -> Job[MaskedInput | None]:
        data = whole = entry.data  # another worker's job may shorten the entry meanwhile
        if self.state.options.trims_before_masking:  # a copy: the entry keeps its other features
            data, _ = yield from trim(data, goal)
        if len(data) == len(whole):  # no cut has shown that the goal is reached
            kept, _ = yield from run_steps(data, make_steps(C.FW_EDIT_FLIP, [0], 0), goal)
            if not kept[0]:
                return None
        mask = yield from find_mask(data, goal, self.state.chance, self.state.recipe.mask_probes)
        return MaskedInput(data, mask, frontier(mask), entry.execution_seconds)

    def _mutate(self, turn: Turn, masked: MaskedInput, goal: Goal, is_new: bool) -> Job[int]:
        batch = havoc_batch(self.state, masked)
        batch.goal, batch.mask = goal, masked.mask
        batch.rests_stale_sites &= int(goal.slots[0]) < FIRST_SITE_SLOT and not turn.wakes_sites
        batch.hot, batch.hot_share = masked.frontier, self.state.recipe.hot_at_frontier
        if is_new:
            batch.operand_tries = min(self.state.recipe.operand_tries, batch.executions // 2)
            if self.shadow:
                yield from self.shadow.measure(goal, batch)
        if self.state.options.sweep:
            yield from sweep_next(masked, masked.mask, goal)
        return (yield from timed(batch, masked))
