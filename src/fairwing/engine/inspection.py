"""Questions about single inputs and sets of inputs, answered without a campaign folder."""

import contextlib
import dataclasses
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fairwing.abi.feature_kinds import CELL_KINDS, EXTREMES
from fairwing.abi.protocol import FIRST_CELL_SLOT, MAX_INPUT_BYTES, SATURATED
from fairwing.analysis.routes import nodes_at
from fairwing.binary.graph import Graph
from fairwing.binary.program import Program
from fairwing.errors import SetupError
from fairwing.model.batches import Batch, Failure, Job, Mask, Outcome, Result, RunBatch
from fairwing.model.features import MOST_HITS, Goal, Guide, Trace
from fairwing.model.program import Location
from fairwing.search.corpus.corpus import Corpus
from fairwing.search.mutate.masks import find_mask
from fairwing.store.inputs import Source, read_in_chunks
from fairwing.targets.target import Target
from fairwing.triage.parse.report import read_report
from fairwing.worker.worker import Worker

_EXTREME_NAMES, _EXTREME_KEYS = {kind.name for kind in EXTREMES}, ("kind", "location", "bits")
_MASK_PROBES = 3 * 16384 + 1  # byte by byte up to 16 KiB


@contextlib.contextmanager
def _tracing(target: Target, data: bytes) -> Iterator[tuple[Worker, Program, Trace]]:
    with Worker(target) as worker:
        _learn_set_up(worker)
        outcome = worker.run(RunBatch([data], report_all=True))
        if outcome.failure or not outcome.traces:
            reason = read_report(outcome.failure).summary if outcome.failure else "it was killed"
            raise SetupError(
                f"the target fails on this input: {reason}. Use fairwing replay to see how"
            )
        with contextlib.closing(Program(worker.shared)) as program:
            yield worker, program, outcome.traces[0]


def _learn_set_up(worker: Worker) -> None:
    """In a process of its own, which leaves the marks alone."""
    if not worker.target.reports_by_itself:  # its limit is the user's
        finish(worker.limits.first_call(), lambda batch: _observe(worker, batch))
        worker.restart()


def _observe(worker: Worker, batch: Batch) -> Outcome:
    return worker.run(dataclasses.replace(batch, observe_only=True))


def _place(location: Location | None) -> dict[str, Any] | None:
    return location._asdict() if location else None


def features_of(target: Target, data: bytes) -> dict[str, list[dict[str, Any]]]:
    """The JSON of `fairwing features`."""
    with _tracing(target, data) as (_, program, trace):
        features = list(zip(trace.slots.tolist(), trace.scores.tolist(), strict=True))
        counts = dict(features[: trace.edge_count])
        edges = [
            {"location": _place(next(iter(edge.places), None)), "hits": min(hits, MOST_HITS)}
            for edge in program.edges()
            if (hits := sum(counts.get(slot, 0) for slot in edge.counters))
        ]
        found: dict[str, list[dict[str, Any]]] = {"edges": edges, "data": [], "extremes": []}
        for slot, score in sorted(features[trace.edge_count :]):
            described = _describe(program, slot, score)
            if described["kind"] in _EXTREME_NAMES:
                found["extremes"].append({key: described[key] for key in _EXTREME_KEYS})
            else:
                found["data"].append(described)
        return found


def _describe(program: Program, slot: int, score: int) -> dict[str, Any]:
    progress = {"bits": score & ~SATURATED, "matched": score >= SATURATED}
    if slot >= FIRST_CELL_SLOT:
        symbol, offset = program.symbol(slot)
        kind = CELL_KINDS[program.cell(slot).plane].name
        return {"kind": kind, "symbol": symbol, "offset": offset, **progress}
    site = program.site(slot)
    return {
        "kind": site.kind,
        "location": _place(site.location),
        "constant": site.constant if isinstance(site.constant, int) else None,
        **progress,
    }


def mask_of(target: Target, data: bytes, place: str) -> Mask:
    with _tracing(target, data) as (worker, program, trace):
        graph = Graph(program.table_sets)
        slots = {slot for node in nodes_at(graph, place) for slot in graph.counters(node)}
        edges = np.array(sorted(slots), np.uint32)
        if not np.isin(edges, trace.slots[: trace.edge_count]).any():
            raise SetupError(f"this input does not reach {place}; give one that does")
        worker.limits.fit_to_seeds(is_repeatable=True)
        goal = Goal(edges, np.ones(len(edges), np.uint16), any_one=True)
        job = find_mask(data, goal, random.Random(0), _MASK_PROBES)
        return finish(job, lambda batch: _observe(worker, batch))


def finish(job: Job[Result], run: Callable[[Batch], Outcome]) -> Result:
    try:
        batch = next(job)
        while True:
            batch = job.send(run(batch))
    except StopIteration as end:
        result: Result = end.value
        return result


class Merger:
    """Chooses few and short inputs that have all the features which some others lack."""

    def __init__(
        self,
        target: Target,
        warn: Callable[[str], None],
        failed: Callable[[Source, Failure], None],
        progress: Callable[[int], None] = lambda inputs_run: None,
    ) -> None:
        self._target, self._warn, self._failed = target, warn, failed
        self._progress, self._inputs_run = progress, 0
        self.new_edges = self.new_features = 0
        self._notes: dict[str, str] = {}

    def choose(self, kept: Sequence[Source], sources: Sequence[Source]) -> list[bytes]:
        chosen = self._cover(kept, sorted(sources, key=lambda source: source.size))
        for note in self._notes.values():
            self._warn(note)
        self._progress, self._failed = lambda inputs_run: None, lambda source, failure: None
        # Shortest first keeps the bytes few. Longest first then drops those made needless.
        return [source.read() for source in self._cover(kept, chosen[::-1])]

    def _cover(self, kept: Sequence[Source], sources: Sequence[Source]) -> list[Source]:
        """The sources that still hold a feature when all have been run in order."""
        corpus = Corpus(Guide.ALL)
        with Worker(self._target, forks=not self._target.reports_by_itself) as worker:
            _learn_set_up(worker)
            self._admit(worker, corpus, kept)
            edges, data_features = corpus.edge_count, corpus.data_feature_count
            origins = self._admit(worker, corpus, sources)
            self._notes = worker.starter.notes()
        self.new_edges = corpus.edge_count - edges
        self.new_features = self.new_edges + corpus.data_feature_count - data_features
        return [source for key, source in origins.items() if key in corpus.entries]

    def _admit(
        self, worker: Worker, corpus: Corpus, sources: Sequence[Source]
    ) -> dict[int, Source]:
        origins: dict[int, Source] = {}
        for chunk in read_in_chunks(sources, MAX_INPUT_BYTES, self._warn):
            while chunk:
                outcome = worker.run(RunBatch([data for _, data in chunk]))
                for trace in outcome.traces:
                    if admission := corpus.admit(trace):
                        origins[admission.entry.id] = chunk[trace.step][0]
                if outcome.failure:
                    self._failed(chunk[outcome.steps_begun - 1][0], outcome.failure)
                self._inputs_run += outcome.steps_begun
                self._progress(self._inputs_run)
                chunk = chunk[outcome.steps_begun :]
        return origins
