"""Aims at the code that --focus names, or that a change touches.

Where an entry reaches that code, masks hold its mutants there, and what it handles is grown.
Where none does, the same is done for the last branch on the way that some entry reaches.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fairwing.abi.protocol import SATURATED
from fairwing.model.batches import Job
from fairwing.model.changes import Route
from fairwing.model.features import Goal, Slots
from fairwing.search.corpus.entry import Entry
from fairwing.search.mutate.batches import havoc_batch
from fairwing.search.mutate.dry_runs import run_and_keep
from fairwing.search.mutate.mutations import is_text
from fairwing.search.mutate.trim import trim
from fairwing.search.schedule.weighted_queue import WeightedQueue
from fairwing.search.stages.compare.climb import Climb
from fairwing.search.stages.directed.rewording import INPUTS_PER_TURN, Rewording
from fairwing.search.stages.growth.growing import Growing
from fairwing.search.stages.growth.repeating import Repeating
from fairwing.search.stages.havoc import Havoc
from fairwing.search.stages.masks.masked import Masked
from fairwing.search.state import NewEntry, Stage, StageFacts, State, Turn

# Parts of the turns. All are guesses.
_FOCUS_SHARE, _CHANGE_SHARE = 0.5, 0.85
_APPROACH_SHARE = 0.5  # of those, while some of the code is reached and some is not
_COMPARISON_SHARE = 0.3  # go to the entry that is nearest to passing a comparison there
_REPETITION_SHARE = 0.15  # of the others, in code that is reached
_UNMASKED_SHARE = 0.25  # since trimming may cost an entry what the change needs
_REWORDING_SHARE = 0.4  # of the turns for text
_SWEEP_SHARE = 0.6  # of those at a branch; the others try only pieces with a hint in them
_RENAMING_SHARE = 0.5  # of those others, while the goal is some way off
_FAILURE_VISITS = 16  # that a turn counts for if the target failed in it
_MOST_BRANCHES = 64
_MOST_REWORDED_BYTES = 4096


@dataclass(slots=True)
class _Branch:
    """That entries reach, and whose other side leads to a goal that none does."""

    edges: Slots
    guards: list[int]
    queue: WeightedQueue
    distance: int = 0
    visits: int = 0
    least: bytes = b""  # an input that was trimmed to it
    sweep: Iterator[bytes] | None = None  # of that


class Focus(Stage):
    name = "focus"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._share = _CHANGE_SHARE if state.options.changes else _FOCUS_SHARE
        self._near: dict[int, tuple[Entry, Slots]] = {}  # with their edges on the route, by id
        self._rarest: dict[int, tuple[int, ...]] = {}  # of the goals' edges, by entry
        self._queue = WeightedQueue(self._rank)
        self.follow(state.info.route)

    def follow(self, route: Route) -> None:
        self._route, self._rewording = route, Rewording(self.state, route.hints)
        self._wanted = _slots([slot for node in route.goals for slot in route.counters[node]])
        self._on_route = _slots([slot for slots in route.counters.values() for slot in slots])
        self.state.aimed_slots = _slots([*self._wanted, *route.sites])
        self._known: dict[tuple[int, int], _Branch] = {}
        self._frontier: list[_Branch] | None = None  # None: it has to be found again

    @property
    def is_reached(self) -> bool:
        return bool(self._rarest)

    def describe(self, facts: StageFacts) -> None:
        facts.focus_is_reached = self.is_reached

    def forget(self, entry: Entry) -> None:
        if self._near.pop(entry.id, None):
            self._frontier = None

    def add(self, new_entry: NewEntry) -> float:
        if not len(self._on_route):
            return 0
        entry = new_entry.entry
        for old in new_entry.replaced:
            self._near.pop(old.id, None)
        if not len(near := np.intersect1d(new_entry.edges, self._on_route, True)):
            return 0
        self._near[entry.id] = entry, near
        if _common(near, _slots(new_entry.new_edges)):
            self._frontier = None
        for branch in self._known.values():
            if _common(near, branch.edges):
                branch.queue.add(entry)
        if len(inside := np.intersect1d(near, self._wanted, True)):
            self._rarest[entry.id] = self.state.rarity.shortlist(inside)
            self._queue.add(entry)
        return 0

    def _rank(self, entry: Entry) -> float:
        return self.state.rarity.rank(self._rarest[entry.id]) * entry.cost_rank()

    def claim(self, turn: Turn) -> Job[None] | None:
        if turn.draw >= self._share or not self._near:
            return None
        if self._frontier is None:
            self._frontier = self._find_frontier()
        if self._frontier and (not self._rarest or self.state.chance.random() < _APPROACH_SHARE):
            branch = min(self._frontier, key=lambda at: (at.visits + 1) * (at.distance + 1))
            branch.visits += 1
            if entry := branch.queue.next():
                return self._approach(turn, branch, entry)
        return self._stay(turn, entry) if (entry := self._queue.next()) else None

    def _find_frontier(self) -> list[_Branch]:
        """Backwards from each goal that is not reached, through the code that is not."""
        route, mark, frontier = self._route, self.state.corpus.mark, list[_Branch]()
        reached = {node for node, slots in route.counters.items() if any(map(mark, slots))}
        distances = {node: 0 for node in route.goals if node not in reached}
        waiting = list(distances)
        for side in waiting:
            for node in route.before[side]:
                if node in reached and len(frontier) < _MOST_BRANCHES:
                    frontier.append(self._branch(node, side))
                    frontier[-1].distance = distances[side]
                elif node not in reached and node not in distances:
                    distances[node] = distances[side] + 1
                    waiting.append(node)
        self._known = {key: at for key, at in self._known.items() if any(at is b for b in frontier)}
        return frontier

    def _branch(self, node: int, side: int) -> _Branch:
        if (node, side) not in self._known:
            edges, queue = _slots(self._route.counters[node]), WeightedQueue(Entry.cost_rank)
            for entry, near in self._near.values():
                if _common(near, edges):
                    queue.add(entry)
            self._known[node, side] = _Branch(edges, list(self._route.guards[side]), queue)
        return self._known[node, side]

    def _approach(self, turn: Turn, branch: _Branch, entry: Entry) -> Job[None]:
        state, failures = self.state, self.state.failed_batches
        edge = _common(self._near[entry.id][1], branch.edges)[0]
        if not self._wants_rewording(entry):
            yield from self._compare(turn, branch.guards) or self._mutate(turn, entry, edge)
        elif state.chance.random() < _SWEEP_SHARE:
            yield from self._sweep(turn, branch, entry, edge)
        elif branch.least and branch.distance and state.chance.random() < _RENAMING_SHARE:
            turn.parent = renamed = Entry.outside(self._rewording.renamed(branch.least))
            renamed.execution_seconds, renamed.work = entry.execution_seconds, entry.work
            yield havoc_batch(state, renamed)
        else:
            yield from self._reword(turn, self._holder_of(branch.guards) or entry)
        # An edge that always fails is never reached, and would have all the turns.
        branch.visits += _FAILURE_VISITS * (self.state.failed_batches > failures)

    def _stay(self, turn: Turn, entry: Entry) -> Job[None]:
        state = self.state
        edge = state.rarity.rarest(self._rarest[entry.id])
        repeating, growing = state.stage(Repeating), state.stage(Growing)
        if edge is not None and repeating.is_on and state.chance.random() < _REPETITION_SHARE:
            return (
                growing.job(turn) if growing.has_aimed_work() else repeating.aim(turn, entry, edge)
            )
        if self._wants_rewording(entry):
            return self._reword(turn, entry)
        return self._compare(turn, list(self._route.sites)) or self._mutate(turn, entry, edge)

    def _wants_rewording(self, entry: Entry) -> bool:
        state = self.state
        is_able = state.can("rewording") and not state.info.has_custom_mutator
        return is_able and _suits_rewording(entry) and state.chance.random() < _REWORDING_SHARE

    def _holder_of(self, slots: list[int]) -> Entry | None:
        """Now and then. One that has made a comparison equal may lack the rest of its condition."""
        if slots and self.state.chance.random() < _COMPARISON_SHARE:
            holder = self.state.corpus.holder(self.state.chance.choice(slots))
            return holder if holder and _suits_rewording(holder) else None
        return None

    def _reword(self, turn: Turn, entry: Entry) -> Job[None]:
        turn.parent = entry
        return run_and_keep(self._rewording.hinted(entry.data))

    def _sweep(self, turn: Turn, branch: _Branch, entry: Entry, edge: int) -> Job[None]:
        turn.parent = entry
        if not branch.sweep:
            branch.least, _ = yield from trim(entry.data, Goal.single(edge))
            relatives = [at.data for at, _ in self._near.values() if at.id in self._rarest]
            branch.sweep = self._rewording.sweep(branch.least, relatives or [entry.data])
        if not (inputs := list(itertools.islice(branch.sweep, INPUTS_PER_TURN))):
            branch.sweep = None  # the next begins from another entry
        yield from run_and_keep(inputs)

    def _compare(self, turn: Turn, slots: list[int]) -> Job[None] | None:
        """Now and then, a job for the entry that has come nearest to passing one of these."""
        state, corpus = self.state, self.state.corpus
        if state.chance.random() >= _COMPARISON_SHARE or state.info.has_custom_mutator:
            return None
        open_slots = [slot for slot in slots if 0 < corpus.mark(slot) < SATURATED]
        slots = open_slots or [slot for slot in slots if corpus.mark(slot)]
        if not slots or not (holder := corpus.holder(slot := state.chance.choice(slots))):
            return None
        turn.parent, turn.wakes_sites = holder, True
        # An input that is level with a limit has nothing to climb, but is one step from passing it.
        if open_slots and state.chance.random() < 0.5:
            return state.stage(Climb).climb(holder, slot)
        return state.stage(Masked).visit(turn, holder, slot, corpus.mark(slot))

    def _mutate(self, turn: Turn, entry: Entry, edge: int | None) -> Job[None]:
        turn.wakes_sites = True
        if self.state.chance.random() < _UNMASKED_SHARE:
            return self.state.stage(Havoc).visit(turn, entry)
        return self.state.stage(Masked).visit(turn, entry, edge)


def _suits_rewording(entry: Entry) -> bool:
    return len(entry.data) <= _MOST_REWORDED_BYTES and is_text(entry.data)


def _slots(slots: Iterable[int]) -> Slots:
    return np.array(sorted(set(slots)), np.uint32)


def _common(many: Slots, few: Slots) -> list[int]:
    """Both are sorted."""
    common: list[int] = few[many.take(many.searchsorted(few), mode="clip") == few].tolist()
    return common
