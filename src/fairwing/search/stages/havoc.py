"""Random mutation. An entry with a new edge goes first, and then the rare, short and fast."""

from fairwing.model.batches import Job
from fairwing.search.corpus.entry import Entry
from fairwing.search.mutate.batches import file_batch, havoc_batch, timed
from fairwing.search.mutate.sweep import sweep_next
from fairwing.search.mutate.trim import trim_once
from fairwing.search.schedule.code_queue import CodeQueue
from fairwing.search.state import NewEntry, Stage, State, Turn


class Havoc(Stage):
    name = "havoc"
    shares_time = True

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._queue = CodeQueue(state)
        self._fresh: dict[int, Entry] = {}  # that brought a new edge, and wait for a first round
        self._stand_in = Entry.outside(b"")  # the harness may have rejected every seed

    def add(self, new_entry: NewEntry) -> float:
        self._queue.consider(new_entry)
        inherits = [self._fresh.pop(old.id) for old in new_entry.replaced if old.id in self._fresh]
        # FairFuzz gives only the seeds an unmasked round, which gives the hit counts a meaning.
        may_be_fresh = not new_entry.parent or self.state.recipe.hurries_new_edges
        if inherits or (new_entry.new_edges and may_be_fresh):
            self._fresh[new_entry.entry.id] = new_entry.entry
        return 0

    def has_fresh(self) -> bool:
        return bool(self._fresh)

    def job(self, turn: Turn) -> Job[None]:
        entry = self._fresh.popitem()[1] if self._fresh else self._queue.next()
        return self.visit(turn, entry) if entry else self._from_nothing(turn)

    def visit(self, turn: Turn, entry: Entry, only_file: bool = False) -> Job[None]:
        state, recipe, turn.parent = self.state, self.state.recipe, entry
        turn.stage = recipe.counted_as or turn.stage
        is_new, entry.has_tried_operands = not entry.has_tried_operands, True
        yield from trim_once(state, entry)
        if state.options.sweep and recipe.sweeps_unmasked:
            yield from sweep_next(entry, None, None)
        batch = (file_batch if only_file else havoc_batch)(state, entry)
        batch.hot = [entry.hot_position]
        batch.hot_share = recipe.hot_when_new if is_new else recipe.hot_later
        batch.rests_stale_sites &= not turn.wakes_sites
        if is_new:
            batch.operand_tries = min(recipe.operand_tries, 2 * batch.executions)
            batch.executions += batch.operand_tries // 4
        yield from timed(batch, entry)

    def _from_nothing(self, turn: Turn) -> Job[None]:
        """A batch runs its parent first, so one that fails must give way to another."""
        state, failures = self.state, self.state.failed_batches
        yield from self.visit(turn, self._stand_in)
        if state.failed_batches > failures:
            length = 2 * len(self._stand_in.data) + 1
            length = min(length, state.pace.growth_limit, state.options.max_len)
            self._stand_in = Entry.outside(state.chance.randbytes(length))
