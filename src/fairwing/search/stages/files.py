"""Mutates the files that a library's calls read, and leaves the calls alone.

Most of an API is small functions, whose edges are quick to find and whose inputs are quick to run.
By yield and by cost they would take nearly all the time from its parsers.
"""

from fairwing.model.batches import Job
from fairwing.search.corpus.entry import Entry
from fairwing.search.schedule.code_queue import CodeQueue
from fairwing.search.stages.fixed_share import FixedShare
from fairwing.search.stages.havoc import Havoc
from fairwing.search.state import NewEntry, State, Turn


class Files(FixedShare):
    name = "files"
    share = 0.25
    gives_way = False

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.is_on &= state.info.has_calls
        self._queue = CodeQueue(state)
        self._waiting: set[int] = set()  # the ids of the entries in it

    def add(self, new_entry: NewEntry) -> float:
        """Takes a seed, and an entry that a change to its file has made."""
        entry, parent = new_entry.entry, new_entry.parent
        if self.is_on and new_entry.has_code_turns and (span := self.state.file_in(entry.data)):
            is_heir = any(each.id in self._waiting for each in new_entry.replaced)
            if is_heir or not parent or _differ_only_within(parent.data, entry.data, *span):
                self._waiting.add(entry.id)
                self._queue.consider(new_entry)
        self._waiting -= {each.id for each in new_entry.replaced}
        return 0

    def forget(self, entry: Entry) -> None:
        self._waiting.discard(entry.id)

    def has_work(self) -> bool:
        return bool(self._waiting)

    def job(self, turn: Turn) -> Job[None]:
        if entry := self._queue.next():
            yield from self.state.stage(Havoc).visit(turn, entry, only_file=True)


def _differ_only_within(old: bytes, new: bytes, start: int, end: int) -> bool:
    return old.startswith(new[:start]) and old.endswith(new[end:])
