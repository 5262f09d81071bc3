"""Decides which entry gets which stage next. Lanes share a search, and each feeds one worker."""

import itertools

import numpy as np

from fairwing.abi.protocol import FIRST_SITE_SLOT, SATURATED
from fairwing.model.batches import Outcome, RunBatch
from fairwing.options.values import Rare
from fairwing.search.entry import Entry, Lead
from fairwing.search.pace import BATCH_SECONDS
from fairwing.search.search import Search, Turn
from fairwing.search.steps import Job

_CLIMB_SHARE = 0.5  # of the turns of a lead that can rise
_DATA_MASK_SHARE = 0.1  # of a lead's other turns
_FOCUS_SHARE = 0.5  # of turns
_STABILITY_SHARE = 0.01  # of turns
_EARLY_STABILITY_TURNS = (8, 32)  # so that a short run has some too
_FAILURE_SECONDS = 2e-3  # what a restart costs, for a run that must not look at the clock


class Scheduler:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._chance, self._stages, self._agenda = search.chance, search.stages, search.agenda
        self._jobs = {
            "havoc": self._havoc_job,
            "climb": self._climb_job,
            "touch": self._touch_job,
            "masked": self._masked_job,
        }
        # Stands in while no input has been kept: the harness may reject all the seeds.
        self._nothing = Entry(0, b"", 0, [], 0, 0, 0)
        self.turn = Turn()

    def estimate_seconds(self, outcome: Outcome) -> float:
        """What a batch cost, by counting instead of timing, so that a run can be repeated."""
        each = (self.turn.parent or self._nothing).estimated_seconds()
        return outcome.executions * each + _FAILURE_SECONDS * bool(outcome.failure)

    def jobs(self) -> Job[None]:
        """Never ends."""
        search = self._search
        for number in itertools.count(1):
            search.rarity.advance()
            while search.interposed:
                stage, job = search.interposed.popleft()
                self.turn = Turn(stage)
                yield from job
            draw = self._chance.random()
            self.turn = turn = Turn("masked")
            if draw < _STABILITY_SHARE or number in _EARLY_STABILITY_TURNS:
                yield from self._stability_job()
            elif draw < _FOCUS_SHARE and (choice := self._agenda.next_for_focus()):
                yield from self._aim_at(*choice)
            elif search.options.rare is Rare.ONLY:
                yield from self._published_job()
            else:
                stage = turn.stage = search.shares.next()
                yield from self._jobs[stage]()
                search.shares.charge(stage, turn.seconds or BATCH_SECONDS, turn.reward)

    def _havoc(self, entry: Entry) -> Job[None]:
        self.turn.parent = entry
        if self._search.has_custom_mutator:
            self.turn.stage = "custom"
            return self._stages.plain(entry)
        return self._stages.havoc(entry)

    def _havoc_job(self) -> Job[None]:
        self.turn.stage = "havoc"
        entry = self._agenda.next_for_havoc()
        return self._havoc(entry) if entry else self._from_nothing()

    def _from_nothing(self) -> Job[None]:
        """A batch runs its parent first, so one that fails must give way to another."""
        failures = self._search.failed_batches
        yield from self._havoc(self._nothing)
        if self._search.failed_batches > failures:
            limit = min(2 * len(self._nothing.data) + 1, self._search.stages.pace.growth_limit)
            length = min(limit, self._search.options.max_len)
            self._nothing = Entry(0, self._chance.randbytes(length), 0, [], 0, 0, 0)

    def _climb_job(self) -> Job[None]:
        if choice := self._search.leads.next_climb():
            yield from self._follow(*choice)

    def _touch_job(self) -> Job[None]:
        if choice := self._search.leads.next_touch():
            yield from self._follow(*choice)

    def _follow(self, entry: Entry, lead: Lead) -> Job[None]:
        search, self.turn.parent = self._search, entry
        can_rise = lead.is_scored and search.corpus.mark(lead.slot) < SATURATED
        if can_rise and not search.has_custom_mutator and self._chance.random() < _CLIMB_SHARE:
            yield from self._stages.climb(entry, lead.slot)
        elif search.options.rare is Rare.MIXED and self._chance.random() < _DATA_MASK_SHARE:
            yield from self._aim_at(entry, lead.slot, lead.score)
        else:
            yield from self._havoc(entry)

    def _masked_job(self) -> Job[None]:
        if choice := self._agenda.next_for_mask():
            yield from self._aim_at(*choice)

    def _published_job(self) -> Job[None]:
        if entry := self._agenda.next_fresh():
            self.turn.stage = "havoc"
            return self._havoc(entry)
        choice = self._agenda.fair_queue.next()
        return self._aim_at(*choice) if choice else self._havoc_job()

    def _aim_at(self, entry: Entry, slot: int | None, score: int = 1) -> Job[None]:
        search, self.turn.parent = self._search, entry
        if slot is None or search.rarity.is_resting(slot) or search.has_custom_mutator:
            yield from self._havoc(entry)
            return
        if slot < FIRST_SITE_SLOT:
            search.aimed_edge = slot
        if not (yield from self._stages.masked(entry, slot, score)):
            search.rarity.set_aside(slot)

    def _stability_job(self) -> Job[None]:
        """Runs the newest entry twice, to see which edges differ from one run to the next."""
        if entry := next(reversed(self._search.corpus.entries.values()), None):
            self.turn = Turn("probes", entry)
            outcome = yield RunBatch([entry.data] * 2, report_all=True)
            if len(outcome.traces) == 2:
                one, other = (trace.slots[: trace.edge_count] for trace in outcome.traces)
                self._search.unstable_edges.update(np.setxor1d(one, other, True).tolist())
