"""Bounds what is paid for signals that lead to no new code.

A table has a cell for every byte, so the entries that hold nothing else could outnumber the rest
without end. Their marks stay when they go, so the same cells are not found again.
"""

from collections import Counter

from fairwing.abi import feature_kinds
from fairwing.abi.protocol import C
from fairwing.search.corpus.entry import Entry
from fairwing.search.state import DataNews, NewEntry, State

_WEAK_KINDS = {
    *(kind for kind in feature_kinds.CELL_KINDS if kind is not feature_kinds.REGION),
    feature_kinds.CALLEE,
    *feature_kinds.EXTREMES,
}
# The rest are guesses.
_LEAST_WEAK_ENTRIES = 768
_WEAK_SHARE = 0.25  # as many as this for each of the other entries may stay, if that is more
_SLACK = 1.25  # times the limit, at which they are cut back to it
# A table is muted once its first touches have cost this much with no new edge. An automaton fills
# one row after another, and a hash lands somewhere new each time, which so counts for more.
_BARREN_COST = 1 << 16
_STRETCH_BYTES, _NEW_STRETCH_COST = 256, 16


class Pruning:
    def __init__(self, state: State) -> None:
        self._state = state
        self._is_on = "pruning" not in state.info.switched_off
        self._weak: dict[Entry, float] = {}  # with their promise, oldest first
        self._weak_seeds = 0  # which are the user's, and stay
        self._costs: Counter[int] = Counter()  # by table, since the last new edge
        self._stretches: set[int] = set()
        self._ends: Counter[int] = Counter()  # by table: past the last slot that was touched

    def add(self, new_entry: NewEntry, promise: float) -> None:
        if not self._is_on:
            return
        were_weak = [self._weak.pop(old, None) is not None for old in new_entry.replaced]
        if new_entry.new_edges:
            self._costs.clear()
        for news in new_entry.data_news if new_entry.parent else ():
            self._charge_table(news)
        if not all(were_weak) or any(news.kind not in _WEAK_KINDS for news in new_entry.data_news):
            return
        if not new_entry.parent:
            self._weak_seeds += not new_entry.new_edges and bool(new_entry.data_news)
        elif not new_entry.has_code_turns:
            self._weak[new_entry.entry] = promise
            self._release_surplus()

    def _release_surplus(self) -> None:
        corpus, weak = self._state.corpus, self._weak
        others = len(corpus.entries) - len(weak) - self._weak_seeds
        limit = max(_LEAST_WEAK_ENTRIES, _WEAK_SHARE * others)
        limit = int(max(limit - self._weak_seeds, limit / 4))
        if len(weak) > _SLACK * limit:
            older = list(weak)[: -limit // 4]  # the newest have not had their turn
            for entry in sorted(older, key=weak.__getitem__)[: len(weak) - limit]:
                del weak[entry]
                corpus.release(entry)
                for stage in self._state.stages.values():
                    stage.forget(entry)

    def _charge_table(self, news: DataNews) -> None:
        if not news.cell or news.mark_before:
            return
        table = news.slot - news.cell.offset + news.cell.table_offset
        stretch, muted = news.slot // _STRETCH_BYTES, self._state.muted_tables
        self._costs[table] += 1 if stretch in self._stretches else _NEW_STRETCH_COST
        self._stretches.add(stretch)
        self._ends[table] = max(self._ends[table], news.slot + 1)
        if table in muted or (self._costs[table] > _BARREN_COST and len(muted) < C.FW_MAX_MUTED):
            muted[table] = self._ends[table]
