"""Changes which calls an input of an API makes. Every other stage changes their bytes."""

from fairwing.abi.protocol import C
from fairwing.model.batches import Job
from fairwing.search.mutate.batches import havoc_batch, timed
from fairwing.search.mutate.mutations import choices
from fairwing.search.schedule.code_queue import CodeQueue
from fairwing.search.schedule.pace import BATCH_SECONDS
from fairwing.search.state import NewEntry, Stage, State, Turn

# All are guesses. A stack may be deep, since a call often shows only in what a later one does.
_MUTATIONS = choices(
    {C.FW_INSERT_CALL: 10, C.FW_DELETE_CALL: 1, C.FW_COPY_CALLS: 4, C.FW_CHANGE_ARGUMENT: 5}
)
_LEAST_SHARE = 0.25  # of the time. By its yield alone, one hang would starve it
_DEPTHS = choices({1: 2, 2: 3, 4: 3, 8: 1})


class Calls(Stage):
    name = "calls"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.shares_time = state.info.has_calls and state.can(self.name)
        self._queue, self._seconds = CodeQueue(state), 0.0

    def add(self, new_entry: NewEntry) -> float:
        if self.shares_time:
            self._queue.consider(new_entry)
        return 0

    def claim(self, turn: Turn) -> Job[None] | None:
        is_due = self._seconds < _LEAST_SHARE * self.state.pace.clock
        return self.job(turn) if self.shares_time and is_due else None

    def job(self, turn: Turn) -> Job[None]:
        if entry := self._queue.next():
            turn.parent = entry
            batch = havoc_batch(self.state, entry)
            batch.mutation_choices, batch.depth_choices = _MUTATIONS, _DEPTHS
            yield from timed(batch, entry)
        self._seconds += turn.seconds or BATCH_SECONDS
