"""Takes in what each batch found: admits it to the corpus, and tells the stages."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass

from fairwing.abi import feature_kinds
from fairwing.abi.protocol import FIRST_CELL_SLOT, C
from fairwing.model.batches import Job, Outcome
from fairwing.model.features import Trace
from fairwing.options import FuzzOptions
from fairwing.search.corpus.corpus import Admission
from fairwing.search.corpus.entry import Entry
from fairwing.search.corpus.pruning import Pruning
from fairwing.search.schedule.time_shares import TimeShares
from fairwing.search.stages import STAGES
from fairwing.search.state import DataNews, NewEntry, Stage, State, TargetInfo, Turn

_DATA_REWARD = 0.02  # of a new edge's; a higher one draws time from code and reaches less of it
_HANDLING_SECONDS = 1e-4  # about what Python spends on a batch, and on each trace
_DRY_RUN_SECONDS, _LOGGED_SECONDS = 4e-5, 1e-6  # and on each of those


@dataclass(slots=True)
class StageTotals:
    """What a stage has cost and found."""

    executions: int = 0
    entries: int = 0
    edges: int = 0


class Search:
    def __init__(
        self, options: FuzzOptions, info: TargetInfo, stages: Sequence[type[Stage]] = STAGES
    ) -> None:
        self.state = State(options, info, stages)
        self.stages = list(self.state.stages.values())
        self.shares = TimeShares(stage for stage in self.stages if stage.shares_time)
        self._pruning = Pruning(self.state)
        # Jobs from outside the search, which run between two of its turns.
        self.submitted: collections.deque[tuple[str, Job[object]]] = collections.deque()
        self.totals: dict[str, StageTotals] = collections.defaultdict(StageTotals)
        self.seconds = 0.0  # of all batches; a cluster's driver adds some for each exchange

    def take(self, outcome: Outcome, turn: Turn) -> list[NewEntry]:
        """Must see every outcome, before the job that asked for it does."""
        self.seconds += outcome.seconds
        self.state.failed_batches += bool(outcome.failure)
        seconds = outcome.seconds + _HANDLING_SECONDS * (1 + len(outcome.traces))
        reckoned = _DRY_RUN_SECONDS * len(outcome.dry_runs)
        reckoned += _LOGGED_SECONDS * len(outcome.comparison_log)
        seconds += outcome.making_seconds or reckoned
        turn.seconds += seconds
        self.state.pace.clock += seconds
        self.totals[turn.stage].executions += outcome.executions
        for data, lengths in outcome.lengths:
            self.state.lengths.note_packed(data, lengths)
        new_entries = [each for trace in outcome.traces if (each := self._admit(trace, turn))]
        self.state.pace.note(outcome, found=bool(new_entries))
        return new_entries

    def _admit(self, trace: Trace, turn: Turn) -> NewEntry | None:
        for stage in self.stages:
            stage.see(trace)
        if not (admission := self.state.corpus.admit(trace, turn.parent)):
            return None
        new_entry = self._describe(admission, trace, turn.parent)
        self._learn_tokens(new_entry)
        promise = max([stage.add(new_entry) for stage in self.stages])
        self._pruning.add(new_entry, promise)
        reward = 1 if new_entry.new_edges else _DATA_REWARD * promise
        turn.reward += reward
        if new_entry.new_edges:
            self.state.pace.note_edges(self.state.corpus.edge_count)
        self.state.mutations.reward(trace, reward)
        totals = self.totals[turn.stage]
        totals.entries += 1
        totals.edges += len(new_entry.new_edges)
        return new_entry

    def _describe(self, admission: Admission, trace: Trace, parent: Entry | None) -> NewEntry:
        state, entry, edges = self.state, admission.entry, trace.slots[: trace.edge_count]
        if parent:  # lean towards what has been measured of its parent
            entry.execution_seconds *= (
                parent.execution_seconds / parent.estimated_seconds()
            ) ** 0.5
        # Counters stop at 254, so only a clock shows a long loop.
        if seconds := state.seconds_of(trace):
            entry.own_seconds = seconds
            if state.pace.is_slow(max(seconds, entry.execution_seconds)):
                entry.execution_seconds = seconds
            state.pace.note_entry(seconds)
        has_code_turns = admission.holds_code or not parent or state.recipe.queues_data_entries
        if has_code_turns:
            entry.rarest_edges = state.rarity.shortlist(edges)
        news = [self._news(*each) for each in admission.data_news]
        return NewEntry(
            entry,
            parent,
            admission.replaced,
            edges,
            trace.slots[trace.edge_count :],
            admission.new_edges,
            news,
            has_code_turns,
        )

    def _news(self, slot: int, score: int, mark_before: int) -> DataNews:
        info = self.state.info
        if slot < FIRST_CELL_SLOT:
            kind = feature_kinds.SITE_KINDS[info.site_kinds.data[slot]]
            return DataNews(slot, score, mark_before, None, kind)
        cell = info.cell_of(slot)
        return DataNews(slot, score, mark_before, cell, feature_kinds.CELL_KINDS[cell.plane])

    def _learn_tokens(self, new_entry: NewEntry) -> None:
        tokens, entry = self.state.tokens, new_entry.entry
        if new_entry.parent and new_entry.new_edges:
            tokens.learn_word(entry.data, entry.hot_position, new_entry.parent.data)
        first_touched = {news.slot for news in new_entry.data_news if not news.mark_before}
        for slot, score, mark_before, cell, _ in new_entry.data_news:
            if not cell:
                continue
            tokens.add(cell.tokens)
            is_text = score == 8 or cell.plane != C.FW_PLANE_LOAD
            if is_text and not mark_before and slot - 1 not in first_touched:
                tokens.learn_string(cell)
