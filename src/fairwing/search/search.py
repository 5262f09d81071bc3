"""The search: takes in finds, and decides which entry gets which stage next."""

import collections
import random
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fairwing.model import Cell, Find, Outcome, Rare, RunBatch, Strategy
from fairwing.protocol import SATURATED
from fairwing.search.agenda import Agenda
from fairwing.search.corpus import Admission, Corpus
from fairwing.search.entry import Entry, Lead
from fairwing.search.leads import Leads
from fairwing.search.rarity import Rarity
from fairwing.search.shares import Shares
from fairwing.search.stages import BATCH_SECONDS, Stages
from fairwing.search.steps import Job
from fairwing.search.tokens import Tokens

_DATA_REWARD = 0.02  # of a new edge's; a higher one draws time from code and reaches less of it
_CLIMB_SHARE = 0.5  # of the turns of a lead that can rise
_DATA_MASK_SHARE = 0.1  # of a lead's other turns
_FOCUS_SHARE = 0.5  # of turns
_STABILITY_SHARE = 0.01  # of turns

_HANDLING_SECONDS = 1e-4  # what Python spends on a batch, and on each find
_FAILURE_SECONDS = 2e-3  # what a restart costs, for a run that must not look at the clock


class Search:
    def __init__(
        self, strategy: Strategy, hits: NDArray[np.uint64], cell_of: Callable[[int], Cell]
    ) -> None:
        self._strategy = strategy
        self._chance = random.Random(strategy.random_seed)
        self._rarity = Rarity(hits)
        self.corpus = Corpus(strategy.guide)
        self.tokens = Tokens()
        self.stages = Stages(strategy, self.corpus, self._chance)
        self.agenda = Agenda(strategy.rare, self.corpus, self._rarity)
        self.unstable_edges: set[int] = set()
        self._leads = Leads(cell_of, self.tokens, self._chance)
        self._jobs = {"havoc": self._havoc_job, "climb": self._climb_job, "touch": self._touch_job}
        if strategy.rare is Rare.MIXED:
            self._jobs["masked"] = self._masked_job
        self._shares = Shares(self._jobs)
        self._interposed: collections.deque[Job[object]] = collections.deque()
        # Stands in while no input has been kept: the harness may reject all the seeds.
        self._nothing = Entry(0, b"", 0, np.empty(0, np.intp), 0, 0, 0)
        self._parent: Entry | None = None
        self._seconds = self._reward = 0.0  # of the present turn

    def interpose(self, job: Job[object]) -> None:
        """Runs a job of the campaign's own between two of the search's."""
        self._interposed.append(job)

    def estimate_seconds(self, outcome: Outcome) -> float:
        """What a batch cost, by counting instead of timing, so that a run can be repeated."""
        each = (self._parent or self._nothing).estimated_seconds()
        return outcome.executions * each + _FAILURE_SECONDS * bool(outcome.failure)

    def take(self, outcome: Outcome) -> list[Admission]:
        """Must see every outcome, before the job that asked for it does."""
        self._seconds += outcome.seconds + _HANDLING_SECONDS * (1 + len(outcome.finds))
        admissions = [admission for find in outcome.finds if (admission := self._admit(find))]
        self.stages.note_outcome(outcome, found=bool(admissions))
        return admissions

    def _admit(self, find: Find) -> Admission | None:
        parent = self._parent
        if not (admission := self.corpus.admit(find, parent)):
            return None
        entry = admission.entry
        if parent:  # lean towards what has been measured of its parent
            entry.execution_seconds *= (
                parent.execution_seconds / parent.estimated_seconds()
            ) ** 0.5
        if parent and len(admission.new_edges):
            self.tokens.learn_word(find.data, find.position, parent.data)
        self._leads.add(admission)
        self.agenda.add(admission, find.slots[: find.edge_count], is_seed=not parent)
        promise = max((lead.promise for lead in (entry.climb, entry.touch) if lead), default=0)
        reward = 1 if len(admission.new_edges) else _DATA_REWARD * promise
        self._reward += reward
        self.stages.mutations.reward(find, reward)
        return admission

    def jobs(self) -> Job[None]:
        """Never ends."""
        while True:
            self._rarity.advance()
            self._parent = None
            while self._interposed:
                yield from self._interposed.popleft()
            draw = self._chance.random()
            if draw < _STABILITY_SHARE:
                yield from self._stability_job()
            elif draw < _FOCUS_SHARE and (choice := self.agenda.next_for_focus()):
                yield from self._aim_at(*choice)
            elif self._strategy.rare is Rare.ONLY:
                yield from self._published_job()
            else:
                stage = self._shares.next()
                self._seconds = self._reward = 0.0
                yield from self._jobs[stage]()
                self._shares.charge(stage, self._seconds or BATCH_SECONDS, self._reward)

    def _havoc(self, entry: Entry) -> Job[None]:
        self._parent = entry
        return self.stages.havoc(entry)

    def _havoc_job(self) -> Job[None]:
        return self._havoc(self.agenda.next_for_havoc() or self._nothing)

    def _climb_job(self) -> Job[None]:
        if choice := self._leads.next_climb():
            yield from self._follow(*choice)

    def _touch_job(self) -> Job[None]:
        if choice := self._leads.next_touch():
            yield from self._follow(*choice)

    def _follow(self, entry: Entry, lead: Lead) -> Job[None]:
        self._parent = entry
        can_rise = lead.is_scored and self.corpus.mark(lead.slot) < SATURATED
        if can_rise and self._chance.random() < _CLIMB_SHARE:
            yield from self.stages.climb(entry, lead.slot)
        elif self._strategy.rare is Rare.MIXED and self._chance.random() < _DATA_MASK_SHARE:
            yield from self._aim_at(entry, lead.slot, lead.score)
        else:
            yield from self.stages.havoc(entry)

    def _masked_job(self) -> Job[None]:
        if choice := self.agenda.next_for_mask():
            yield from self._aim_at(*choice)

    def _published_job(self) -> Job[None]:
        if entry := self.agenda.next_fresh():
            return self._havoc(entry)
        choice = self.agenda.fair_queue.next()
        return self._aim_at(*choice) if choice else self._havoc_job()

    def _aim_at(self, entry: Entry, slot: int | None, score: int = 1) -> Job[None]:
        self._parent = entry
        if slot is None or self._rarity.is_resting(slot):
            yield from self.stages.havoc(entry)
        elif not (yield from self.stages.masked(entry, slot, score)):
            self._rarity.set_aside(slot)

    def _stability_job(self) -> Job[None]:
        """Runs the newest entry twice, to see which edges differ from one run to the next."""
        if entry := next(reversed(self.corpus.entries.values()), None):
            self._parent = entry
            outcome = yield RunBatch([entry.data] * 2, report_all=True)
            if len(outcome.finds) == 2:
                one, other = (find.slots[: find.edge_count] for find in outcome.finds)
                self.unstable_edges.update(np.setxor1d(one, other, True).tolist())
