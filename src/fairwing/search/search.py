"""What the search knows: it takes in finds, and keeps the queues that lanes draw from."""

import collections
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairwing.model.batches import Outcome
from fairwing.model.features import Trace
from fairwing.model.program import Cell
from fairwing.options import FuzzOptions
from fairwing.options.values import Rare
from fairwing.search.agenda import Agenda
from fairwing.search.corpus import Admission, Corpus
from fairwing.search.entry import Entry
from fairwing.search.leads import Leads
from fairwing.search.rarity import Rarity
from fairwing.search.stages import Stages
from fairwing.search.steps import Job
from fairwing.search.time_shares import TimeShares
from fairwing.search.tokens import Tokens

_DATA_REWARD = 0.02  # of a new edge's; a higher one draws time from code and reaches less of it
_HANDLING_SECONDS = 1e-4  # what Python spends on a batch, and on each trace


@dataclass(slots=True)
class Turn:
    """One stage's visit to one entry, which may take several batches."""

    stage: str = "seeds"
    parent: Entry | None = None
    seconds: float = 0.0
    reward: float = 0.0


@dataclass(slots=True)
class StageTotals:
    """What a stage has cost and found."""

    executions: int = 0
    entries: int = 0
    edges: int = 0


class Search:
    def __init__(
        self,
        options: FuzzOptions,
        hits: NDArray[np.uint64],
        cell_of: Callable[[int], Cell],
        mutation_count: int,
    ) -> None:
        self.options = options
        self.chance = random.Random(options.seed)
        self.rarity = Rarity(hits)
        self.corpus = Corpus(options.guide)
        self.tokens = Tokens()
        self.stages = Stages(options, self.corpus, self.chance, mutation_count)
        self.agenda = Agenda(options.rare, self.corpus, self.rarity)
        self.leads = Leads(cell_of, self.tokens, self.chance)
        self.shares = TimeShares(
            ["havoc", "climb", "touch"] + ["masked"] * (options.rare is Rare.MIXED)
        )
        self.has_custom_mutator = False
        # Jobs of the campaign's own, by stage, which run between two of the search's.
        self.interposed: collections.deque[tuple[str, Job[object]]] = collections.deque()
        self.unstable_edges: set[int] = set()
        self.yields: dict[str, StageTotals] = collections.defaultdict(StageTotals)
        self.failed_batches = 0
        self.aimed_edge: int | None = None  # the latest that a mask was used for
        self.seconds = 0.0  # of all batches; a cluster's driver adds some for each exchange

    def take(self, outcome: Outcome, turn: Turn) -> list[Admission]:
        """Must see every outcome, before the job that asked for it does."""
        self.seconds += outcome.seconds
        self.failed_batches += bool(outcome.failure)
        turn.seconds += outcome.seconds + _HANDLING_SECONDS * (1 + len(outcome.traces))
        self.yields[turn.stage].executions += outcome.executions
        admissions = [each for trace in outcome.traces if (each := self._admit(trace, turn))]
        self.stages.pace.note(outcome, found=bool(admissions))
        return admissions

    def _admit(self, trace: Trace, turn: Turn) -> Admission | None:
        parent = turn.parent
        if not (admission := self.corpus.admit(trace, parent)):
            return None
        entry, new_edges = admission.entry, len(admission.new_edges)
        if parent:  # lean towards what has been measured of its parent
            entry.execution_seconds *= (
                parent.execution_seconds / parent.estimated_seconds()
            ) ** 0.5
        if parent and new_edges:
            self.tokens.learn_word(trace.data, trace.position, parent.data)
        self.leads.add(admission)
        self.agenda.add(admission, trace.slots[: trace.edge_count], is_seed=not parent)
        reward = 1 if new_edges else _DATA_REWARD * entry.promise
        turn.reward += reward
        self.stages.mutations.reward(trace, reward)
        found = self.yields[turn.stage]
        found.entries += 1
        found.edges += new_edges
        return admission
