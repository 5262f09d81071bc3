"""The search: takes in finds, and decides which entry gets which stage next."""

import collections
import random
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fairwing.model import Cell, Find, Outcome, Rare, RunBatch, Strategy
from fairwing.protocol import FIRST_CELL_SLOT, SATURATED, C
from fairwing.search.corpus import Admission, Corpus
from fairwing.search.entry import Entry
from fairwing.search.fair_queue import FairQueue
from fairwing.search.knobs import knob
from fairwing.search.promise import Promise
from fairwing.search.rarity import Rarity
from fairwing.search.rotation import Rotation
from fairwing.search.shares import Shares
from fairwing.search.stages import BATCH_SECONDS, Stages
from fairwing.search.steps import Job
from fairwing.search.tokens import Tokens

_RARITY = knob("RARITY", 0.5)
_LENGTH = knob("LENGTH", 0.25)
_SPEED = knob("SPEED", 0.5)
_DATA_REWARD = knob("DATA_REWARD", 0.05)
_CLIMB = knob("CLIMB", 0.3)
_DATA_MASKS = knob("DATA_MASKS", 0.25)
_STABILITY_SHARE = 0.01  # of turns
_FRESH = knob("FRESH", 1)

# With no clock to go by, an execution costs this much, and this much more for each edge hit.
_BASE_SECONDS = 2e-7
_SECONDS_PER_WORK = 4e-9
_FAILURE_SECONDS = 2e-3
_FIND_SECONDS = 1e-4


def estimated_seconds(entry: Entry) -> float:
    return _BASE_SECONDS + _SECONDS_PER_WORK * (entry.work + len(entry.data) / 8)


class Search:
    def __init__(
        self, strategy: Strategy, hits: NDArray[np.uint64], cell_of: Callable[[int], Cell]
    ) -> None:
        self._strategy = strategy
        self._cell_of = cell_of
        self._chance = random.Random(strategy.random_seed)
        self.corpus = Corpus(strategy.guide)
        self.tokens = Tokens()
        self.stages = Stages(strategy, self.corpus, self._chance)
        self._rarity = Rarity(hits)
        self._promise = Promise()
        self._fresh: collections.deque[Entry] = collections.deque()
        self._by_rarity = Rotation(self._rarity_rank)
        self._by_promise = Rotation(self._promise_rank)
        self._edges_to_mask = Rotation(self._rarity_rank)
        self._data_to_mask = Rotation(self._promise_rank)
        self._fair_queue = FairQueue(self.corpus, self._rarity)
        self._focus = np.empty(0, np.uint32)
        self._focus_edges: dict[int, tuple[int, ...]] = {}
        self._focused = Rotation(self._focus_rank)
        self._jobs = {"havoc": self._havoc_job, "data": self._data_job}
        if strategy.rare is Rare.MIXED:
            self._jobs["masked"] = self._masked_job
        self._shares = Shares(self._jobs)
        # Stands in while no input has been kept: the harness may reject all the seeds.
        self._nothing = Entry(0, b"", 0, np.empty(0, np.intp), 0, 0, 0, _BASE_SECONDS)
        self._parent: Entry | None = None
        self._seconds = self._reward = self._idle_seconds = 0.0
        self._interposed: collections.deque[Job[object]] = collections.deque()
        self.unstable_edges: set[int] = set()
        self.stats: collections.Counter[str] = collections.Counter()

    def interpose(self, job: Job[object]) -> None:
        """Runs a job of the campaign's own between two of the search's."""
        self._interposed.append(job)

    def focus_on(self, edges: list[int]) -> None:
        self._focus = np.array(edges, np.uint32)

    @property
    def focus_is_reached(self) -> bool:
        return bool(self._focus_edges)

    def estimate_seconds(self, outcome: Outcome) -> float:
        """What a batch cost, by counting instead of timing, so that a run can be repeated."""
        each = estimated_seconds(self._parent or self._nothing)
        return outcome.executions * each + _FAILURE_SECONDS * bool(outcome.failure)

    def take(self, outcome: Outcome) -> list[Admission]:
        """Must see every outcome, before the job that asked for it does."""
        self._seconds += outcome.seconds + _FIND_SECONDS * len(outcome.finds)
        self.stats["ms " + ("edit" if outcome.parent else "other")] += outcome.seconds * 1000
        admissions = [admission for find in outcome.finds if (admission := self._admit(find))]
        self._idle_seconds = 0 if admissions else self._idle_seconds + outcome.seconds
        # Longer inputs are tried once the present length has stopped paying.
        if self._idle_seconds > 0.02 * self.stages.growth_limit.bit_length():
            self.stages.growth_limit = min(2 * self.stages.growth_limit, self._strategy.max_length)
            self._idle_seconds = 0
        return admissions

    def _admit(self, find: Find) -> Admission | None:
        parent = self._parent
        admission = self.corpus.admit(find, parent)
        if not admission:
            return None
        entry, edges = admission.entry, find.slots[: find.edge_count]
        entry.execution_seconds = estimated_seconds(entry)
        if parent:
            entry.execution_seconds *= (parent.execution_seconds / estimated_seconds(parent)) ** 0.5
        self._weigh_data_news(admission)
        is_new_code = bool(len(admission.new_edges))
        self._reward += 1 if is_new_code else _DATA_REWARD * entry.promise
        self.stats["finds"] += 1
        if is_new_code:
            self.stats[f"depth {find.depth}"] += 1
            if find.depth == 1:
                self.stats[f"op {find.mutations.bit_length() - 1:02}"] += 1

        if admission.holds_code or self._strategy.rare is Rare.ONLY or not parent:
            entry.rarest_edges = self._rarity.shortlist(edges)
            for rotation in (self._by_rarity, self._edges_to_mask):
                inherited = max(map(rotation.visits, admission.replaced), default=0)
                rotation.add(entry, 0 if is_new_code else inherited)
        if self._strategy.rare is Rare.ONLY:
            self._fair_queue.add(admission, edges.tolist() if admission.replaced else [])
        if is_new_code or (
            not entry.prepared
            and any(not old.prepared and old.rarest_edges for old in admission.replaced)
        ):
            if (_FRESH and self._strategy.rare is not Rare.ONLY) or not parent:
                self._fresh.append(entry)
        if entry.data_goal:
            self._by_promise.add(entry)
            self._data_to_mask.add(entry)
        if len(self._focus) and len(inside := np.intersect1d(edges, self._focus, True)):
            self._focus_edges[entry.id] = self._rarity.shortlist(inside)
            self._focused.add(entry)
        return admission

    def _weigh_data_news(self, admission: Admission) -> None:
        entry = admission.entry
        touched = {slot for slot, _, mark in admission.data_news if not mark}
        for slot, score, mark in admission.data_news:
            if slot < FIRST_CELL_SLOT:
                promise = self._promise.of_site(slot)
            else:
                cell = self._cell_of(slot)
                promise = self._promise.of_cell(slot, score, cell)
                if not mark and slot - 1 not in touched and (score == 8 or cell.plane):
                    self.tokens.learn_string(cell)
                if (
                    cell.plane == C.FW_PLANE_COMPARE
                    and score >= SATURATED
                    and len(admission.new_edges)
                ):
                    self.tokens.learn_packed_word(cell, entry.data)
            if score >= SATURATED:
                promise /= 2
            if promise >= entry.promise:  # of equals the later, which is the deeper
                entry.promise, entry.data_goal = promise, (slot, score)
        for old in admission.replaced:
            if old.data_goal and not entry.data_goal:
                entry.promise, entry.data_goal = (
                    old.promise / (1 + self._by_promise.visits(old)),
                    old.data_goal,
                )

    def _cost_rank(self, entry: Entry) -> float:
        rank: float = (len(entry.data) + 16) ** _LENGTH * entry.execution_seconds**_SPEED
        return rank

    def _rarity_rank(self, entry: Entry) -> float:
        rank: float = (self._rarity.least_hits(entry) + 16) ** _RARITY * self._cost_rank(entry)
        return rank

    def _promise_rank(self, entry: Entry) -> float:
        return self._cost_rank(entry) / entry.promise

    def _focus_rank(self, entry: Entry) -> float:
        hits = min(map(self._rarity.hits, self._focus_edges[entry.id]))
        return (hits + 16) * self._cost_rank(entry)

    def jobs(self) -> Job[None]:
        """Never ends."""
        while True:
            self._rarity.advance()
            self._parent = None
            while self._interposed:
                yield from self._interposed.popleft()
            if self._chance.random() < _STABILITY_SHARE:
                yield from self._stability_job()
            if self._chance.random() < 0.5 and (entry := self._focused.next()):
                edge = self._rarity.rarest(self._focus_edges[entry.id])
                yield from self._aim_at(entry, edge)
            elif self._strategy.rare is Rare.ONLY:
                yield from self._fair_job()
            else:
                stage = self._shares.next()
                self._seconds = self._reward = 0.0
                yield from self._jobs[stage]()
                self.stats["ms " + stage] += self._seconds * 1000
                self.stats["reward " + stage] += self._reward
                self._shares.charge(stage, self._seconds or BATCH_SECONDS, self._reward)

    def _stability_job(self) -> Job[None]:
        """Runs the newest entry twice, to see which edges differ from one run to the next."""
        if entry := next(reversed(self.corpus.entries.values()), None):
            self._parent = entry
            outcome = yield RunBatch([entry.data] * 2, report_all=True)
            if len(outcome.finds) == 2:
                one, other = (find.slots[: find.edge_count] for find in outcome.finds)
                self.unstable_edges.update(np.setxor1d(one, other, True).tolist())

    def _havoc_job(self) -> Job[None]:
        while self._fresh and self._fresh[-1].retired:
            self._fresh.pop()
        entry = self._fresh.pop() if self._fresh else self._by_rarity.next()
        self._parent = entry = entry or self._by_promise.next() or self._nothing
        yield from self.stages.havoc(entry)

    def _data_job(self) -> Job[None]:
        if not (entry := self._by_promise.next()) or not entry.data_goal:
            return
        self._parent = entry
        slot, _ = entry.data_goal
        is_load = slot >= FIRST_CELL_SLOT and self._cell_of(slot).plane == C.FW_PLANE_LOAD
        can_rise = not is_load and self.corpus.mark(slot) < SATURATED
        if can_rise and entry.prepared and self._chance.random() < 0.6:
            yield from self.stages.climb(entry, slot)
        else:
            yield from self.stages.havoc(entry)
            if can_rise and self._chance.random() < _CLIMB:
                yield from self.stages.climb(entry, slot)

    def _masked_job(self) -> Job[None]:
        if self._chance.random() < _DATA_MASKS and (entry := self._data_to_mask.next()):
            assert entry.data_goal
            yield from self._aim_at(entry, *entry.data_goal)
        elif entry := self._edges_to_mask.next():
            yield from self._aim_at(entry, self._rarity.rarest(entry.rarest_edges))

    def _fair_job(self) -> Job[None]:
        # The seeds first get a round with no mask, which gives the hit counts a meaning.
        if not self._fresh and (choice := self._fair_queue.next()):
            yield from self._aim_at(*choice)
        else:
            yield from self._havoc_job()

    def _aim_at(self, entry: Entry, slot: int | None, score: int = 1) -> Job[None]:
        self._parent = entry
        if slot is None or self._rarity.is_resting(slot):
            yield from self.stages.havoc(entry)
        elif not (yield from self.stages.masked(entry, slot, score)):
            self._rarity.set_aside(slot)
