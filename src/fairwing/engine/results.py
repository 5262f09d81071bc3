"""What a run has found, for hosts to read and add to. Any thread may call these."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.binary.program import ModuleSymbols
from fairwing.engine.intake import Intake
from fairwing.model.features import Features
from fairwing.model.lengths import Structure
from fairwing.search.state import StageFacts
from fairwing.worker.limits.watchdog import Timed
from fairwing.worker.process import process
from fairwing.worker.shared import hit_in

HitCounts = dict[str, NDArray[np.uint64]]  # by build: the executions that hit each edge


@dataclass(frozen=True)
class Snapshot:
    entries: int
    edges: int
    data_features: int
    refinements: int
    facts: StageFacts
    stages: dict[str, dict[str, int]]  # what each has cost and found

    batches: int
    rejected: int
    skipped: int
    refused: int  # by an allowed exception
    has_returned: bool  # from a Python target, with none
    sound_executions: int  # of the batches in which nothing failed
    sound_seconds: float
    unfinished: tuple[bytes, ...]  # inputs that were cut off at the end, and may be hangs
    has_skipped_leak_checks: bool

    has_custom_mutator: bool
    has_read_input: bool  # as a whole program
    has_grown: bool  # past the limit of memory, from one input to the next
    has_failed_to_start: bool
    was_refused: bool  # something, by confinement
    busy_library: str  # the path of one with no probes, in which Python code spends its time
    slowest: Timed
    peak_bytes: int  # of the first worker's present process


class Holder(NamedTuple):
    """The entry that holds a feature."""

    data: bytes
    score: int
    execution_seconds: float


class Results:
    def __init__(self, intake: Intake) -> None:
        self._intake, self._lock, self._search = intake, intake.lock, intake.search
        self._corpus, self._tokens = intake.search.state.corpus, intake.search.state.tokens
        self._topics: set[str] = set()

    def snapshot(self) -> Snapshot:
        intake, state, workers = self._intake, self._search.state, self._intake.pool.workers
        with self._lock:
            facts = StageFacts()
            for stage in self._search.stages:
                stage.describe(facts)
            return Snapshot(
                entries=len(self._corpus.entries),
                edges=self._corpus.edge_count,
                data_features=self._corpus.data_feature_count,
                refinements=self._corpus.refinements,
                facts=facts,
                stages={key: dataclasses.asdict(each) for key, each in self._search.totals.items()},
                batches=intake.batches,
                rejected=intake.rejected,
                skipped=sum(worker.shared.struct.skipped for worker in workers),
                refused=sum(worker.shared.struct.refused for worker in workers),
                has_returned=any(worker.shared.struct.has_returned for worker in workers),
                sound_executions=intake.sound_executions,
                sound_seconds=intake.sound_seconds,
                unfinished=tuple(intake.unfinished),
                has_skipped_leak_checks=intake.has_skipped_leak_checks,
                has_custom_mutator=state.info.has_custom_mutator,
                has_read_input=any(worker.has_read_input() for worker in workers),
                has_grown=any(worker.recycled for worker in workers),
                has_failed_to_start=any(worker.failed_starts for worker in workers),
                was_refused=any(worker.starter.has_refused() for worker in workers),
                busy_library=max(worker.shared.busy_library() for worker in workers),
                slowest=max(worker.watchdog.slowest for worker in workers),
                peak_bytes=workers[0].peak_bytes(),
            )

    def call_counts(self, count: int) -> tuple[list[int], list[int]]:
        """The attempts and the successes of an API's or a package's first functions."""
        counts = [worker.shared.struct.calls for worker in self._intake.pool.workers]
        attempts = zip(*(each.attempts[0:count] for each in counts), strict=True)
        successes = zip(*(each.successes[0:count] for each in counts), strict=True)
        return [*map(sum, attempts)], [*map(sum, successes)]

    def loaded_files(self) -> set[Path]:
        """The code that the first worker has now."""
        return process.mapped_code(self._intake.pool.first.shared.struct.worker_pid)

    def take_notes(self) -> dict[str, str]:
        """On confinement: each topic once, from the first worker that has met it."""
        workers = reversed(self._intake.pool.workers)
        notes = {topic: text for each in workers for topic, text in each.starter.notes().items()}
        new = {topic: text for topic, text in notes.items() if topic not in self._topics}
        self._topics.update(notes)
        return new

    def inputs(self) -> list[bytes]:
        """Of the corpus, oldest first."""
        return self._intake.inputs()

    def take_changes(self) -> dict[int, bytes | None]:
        """By entry id, since the last call: its bytes now, or None if it has left."""
        with self._lock:
            return self._corpus.take_changes()

    def features(self) -> tuple[list[ModuleSymbols], Features]:
        with self._lock:
            modules = list(self._intake.program.modules)
            return modules, self._corpus.features(each.edge_slots for each in modules)

    def holder(self, slot: int) -> Holder | None:
        with self._lock:
            if entry := self._corpus.holder(slot):
                return Holder(entry.data, self._corpus.mark(slot), entry.execution_seconds)
            return None

    def structure_of(self, data: bytes) -> Structure:
        state = self._search.state
        with self._lock:
            return Structure(state.lengths.framed(data).lengths, tuple(state.checksums))

    def tokens(self) -> list[bytes]:
        with self._lock:
            return self._tokens.known()

    def add_tokens(self, tokens: Iterable[bytes]) -> None:
        with self._lock:
            self._tokens.add(tokens)

    def builds(self) -> dict[str, slice]:
        """The edges of each build that is loaded."""
        with self._lock:
            return self._intake.program.builds()

    def hit_counts(self) -> HitCounts:
        with self._lock:
            return {key: self._intake.pool.hits[at].copy() for key, at in self.builds().items()}

    def edges_hit(self) -> list[int]:
        """By any input, even one that failed or was rejected."""
        with self._lock:
            hits, builds = self._intake.pool.hits, self.builds().values()
            return [slot for at in builds for slot in (hit_in(hits[at]) + at.start).tolist()]

    def add_hit_counts(self, counts: Mapping[str, NDArray[np.uint64]]) -> None:
        """Those of a build that is not loaded are left out."""
        with self._lock:
            for key, at in self.builds().items():
                if key in counts:
                    self._intake.pool.hits[at] += counts[key]

    def add_executions(self, stage: str, count: int, seconds: float) -> None:
        """That were made elsewhere, in this much time."""
        with self._lock:
            self._intake.plan.budget.executions_used += count
            self._search.totals[stage].executions += count
            self._search.seconds += seconds

    def reset_totals(self) -> None:
        """For when all that was found so far had been counted by an earlier run."""
        with self._lock:
            self._corpus.refinements = 0
            self._search.totals.clear()
