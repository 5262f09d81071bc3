"""What the stages that follow data news share. It is no stage itself."""

from collections import Counter
from typing import NamedTuple

from fairwing.abi.protocol import SATURATED, C
from fairwing.model.batches import Job
from fairwing.model.features import Goal
from fairwing.search.corpus.entry import Entry
from fairwing.search.mutate.batches import havoc_batch, timed
from fairwing.search.mutate.mutations import CLIMB, CLIMB_DEPTHS
from fairwing.search.mutate.trim import trim_once
from fairwing.search.schedule.weighted_queue import WeightedQueue
from fairwing.search.stages.compare.influence import influential_bytes
from fairwing.search.stages.havoc import Havoc
from fairwing.search.stages.masks.masked import Masked
from fairwing.search.state import DataNews, NewEntry, Stage, State, Turn

# All are guesses.
_FEW_BYTES_CLIMB_SHARE = 0.9  # of the visits, once it is known which bytes matter
_STUCK_VISITS = 2  # after which it is worth finding that out
_MOST_SOLVED_BYTES = 4  # an equation of more has solutions enough for a climb to find
_CLIMB_SHARE = 0.5  # of the visits to a feature whose score can rise
_MASK_SHARE = 0.1  # of the other visits

# Without the low bits, 2% fewer branches.
_SLOPES = (C.FW_SLOPE_SCORE, C.FW_SLOPE_SCORE, C.FW_SLOPE_LOW_BITS, C.FW_SLOPE_DISTANCE)


class Followed(NamedTuple):
    """The one feature that an entry is queued for."""

    slot: int
    score: int
    promise: float  # from 0 to 1
    is_scored: bool = True  # a comparison, whose score can rise; not a plain load
    table: int = 0  # the first slot of its table


class Following(Stage):
    """Queues each entry for the most promising of the features that it raised."""

    shares_time = True

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.followed: dict[int, Followed] = {}  # by entry
        self.queue = WeightedQueue(self.rank)
        self._rises: Counter[int] = Counter()  # by slot
        self._influences: dict[int, list[int]] = {}  # by entry
        self._narrow_slots: set[int] = set()  # slots that few bytes have had a part in

    def streak(self, slot: int, full: int) -> float:
        """Counts a rise. A slot that keeps rising is being climbed, and the climb should go on."""
        self._rises[slot] += 1
        return min(self._rises[slot], full) / full

    def appraise(self, news: DataNews) -> Followed:
        raise NotImplementedError

    def follows(self, news: DataNews) -> bool:
        return news.kind.follower == self.name

    def rank(self, entry: Entry) -> float:
        return entry.cost_rank() / self.followed[entry.id].promise

    def add(self, new_entry: NewEntry) -> float:
        choices = [  # what is left of an entry's promise goes with its features
            each._replace(promise=each.promise / (1 + self.queue.visits(old)))
            for old in new_entry.replaced
            if (each := self.followed.get(old.id))
        ]
        for old in new_entry.replaced:
            self.forget(old)
        choices += [self.appraise(news) for news in new_entry.data_news if self.follows(news)]
        if not choices:
            return 0
        # Of equals the later, which is the deeper.
        best = self.followed[new_entry.entry.id] = max(choices[::-1], key=lambda each: each.promise)
        self.queue.add(new_entry.entry)
        return best.promise

    def forget(self, entry: Entry) -> None:
        self.followed.pop(entry.id, None)
        self._influences.pop(entry.id, None)

    def choose(self) -> Entry | None:
        return self.queue.next()

    def job(self, turn: Turn) -> Job[None]:
        if not (entry := self.choose()):
            return
        state, feature, turn.parent = self.state, self.followed[entry.id], entry
        can_rise = feature.is_scored and state.corpus.mark(feature.slot) < SATURATED
        share = _FEW_BYTES_CLIMB_SHARE if self._influences.get(entry.id) else _CLIMB_SHARE
        if can_rise and state.recipe.climbs and state.chance.random() < share:
            yield from self.climb(entry, feature.slot)
        elif state.recipe.mixes_masks and state.chance.random() < _MASK_SHARE:
            yield from state.stage(Masked).visit(turn, entry, feature.slot, feature.score)
        else:
            yield from state.stage(Havoc).visit(turn, entry)

    def climb(self, entry: Entry, slot: int) -> Job[None]:
        """Small changes, each going on from the last one that did not lower the slot's score."""
        yield from trim_once(self.state, entry)
        batch = havoc_batch(self.state, entry)
        batch.goal, batch.rests_stale_sites = Goal.single(slot), False
        batch.slope = self.state.chance.choice(_SLOPES)
        batch.mutation_choices, batch.depth_choices = CLIMB, CLIMB_DEPTHS
        batch.hot, batch.hot_share = [entry.hot_position], self.state.recipe.hot_when_new
        positions = yield from self._influence(entry, batch.parent, slot)
        if positions and self.state.chance.random() < _FEW_BYTES_CLIMB_SHARE:
            batch.hot, batch.hot_share = positions, C.FW_ONLY_HOT
            if len(positions) <= _MOST_SOLVED_BYTES and self.state.chance.random() < _CLIMB_SHARE:
                batch.slope = C.FW_SLOPE_SECANT
        yield from timed(batch, entry)

    def _influence(self, entry: Entry, data: bytes, slot: int) -> Job[list[int]]:
        if entry.id not in self.followed or self.followed[entry.id].slot != slot:
            return []  # another stage has asked for this climb
        is_due = self.queue.visits(entry) > _STUCK_VISITS or slot in self._narrow_slots
        is_due = is_due and self.state.can_work_on(entry)
        if is_due and data and entry.id not in self._influences and self.state.can("influence"):
            self._influences[entry.id] = yield from influential_bytes(data, slot)
            if self._influences[entry.id]:  # those of its successors are worth finding at once
                self._narrow_slots.add(slot)
        # Another worker's job may have been trimming the entry.
        return [at for at in self._influences.get(entry.id, ()) if at < len(data)]
