"""Passes a comparison that a run meets several times, such as in a loop over the words of a key.

Once it has been equal its mark can rise no further, and operand replacement takes it for solved.
So this stage counts how often it is equal in a run, and replaces operands while that count rises.
"""

from collections import Counter
from collections.abc import Iterator

from fairwing.abi.protocol import SATURATED
from fairwing.model.batches import Job
from fairwing.search.mutate.dry_runs import Equality, equalities_of, run_and_keep
from fairwing.search.stages.fixed_share import Backlog, FixedShare
from fairwing.search.state import NewEntry, State, Turn

# All are guesses.
_TRIES = 4  # of one site, beyond those that start further along than any has got
_SITES_PER_TURN = 4
_MOST_LINKS = 256
_PLACES = 6  # for each side and byte order


def replacements(data: bytes, equality: Equality, start: int) -> Iterator[tuple[bytes, int]]:
    """Inputs with one side for the other, and where that ends. Nearest after `start` first."""
    assert equality.sides
    pairs = [equality.sides]
    if equality.are_numbers:
        size = max(len(side.rstrip(b"\0")) for side in equality.sides)
        a, b = (side[:size] for side in equality.sides)
        pairs = list(dict.fromkeys([(a, b), (a[::-1], b[::-1])]))
    for seen, wanted in [*pairs, *(pair[::-1] for pair in pairs)]:
        at, first = start - 1, None
        for _ in range(_PLACES if seen else 0):
            if (at := data.find(seen, at + 1)) < 0:
                at = data.find(seen)
            if at in (-1, first):
                break
            first = at if first is None else first
            yield data[:at] + wanted + data[at + len(seen) :], at + len(wanted)


class Chains(FixedShare):
    name = "chains"
    share = 0.01

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._backlog = Backlog()
        self._tries: Counter[int] = Counter()  # by slot
        self._longest: Counter[int] = Counter()

    def add(self, new_entry: NewEntry) -> float:
        if self.is_on:
            is_solved = any(
                news.score >= SATURATED and not news.cell for news in new_entry.data_news
            )
            self._backlog.consider(new_entry, is_solved or bool(new_entry.new_edges))
        return 0

    def has_work(self) -> bool:
        return bool(self._backlog)

    def job(self, turn: Turn) -> Job[None]:
        entry = turn.parent = self._backlog.pop()
        data = entry.data
        (equalities,) = yield from equalities_of([data])
        stuck = [slot for slot, each in equalities.items() if self._is_stuck(slot, each)]
        for slot in stuck[-_SITES_PER_TURN:]:  # the last are those that stopped the run
            self._tries[slot] += 1
            yield from self._follow(data, slot, equalities[slot])

    def _is_stuck(self, slot: int, equality: Equality) -> bool:
        is_new = self._tries[slot] < _TRIES or equality.equal_visits > self._longest[slot]
        return bool(equality.sides) and is_new and self.state.corpus.mark(slot) >= SATURATED

    def _follow(self, data: bytes, slot: int, equality: Equality) -> Job[None]:
        longest, position, max_length = data, 0, self.state.options.max_len
        for _ in range(_MOST_LINKS):
            tried = [
                at for at in replacements(longest, equality, position) if len(at[0]) <= max_length
            ]
            runs = yield from equalities_of([each for each, _ in tried])
            further = (
                (run[slot], *each)
                for run, each in zip(runs, tried, strict=True)
                if slot in run and run[slot].equal_visits > equality.equal_visits
            )
            if not (link := next(further, None)):
                break
            equality, longest, position = link
            if not equality.sides:
                break
        self._longest[slot] = max(self._longest[slot], equality.equal_visits)
        if longest is not data:
            yield from run_and_keep([longest])
