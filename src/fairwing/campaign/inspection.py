"""Questions about single inputs and sets of inputs, answered without a campaign folder."""

import contextlib
import dataclasses
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fairwing.errors import SetupError
from fairwing.model import Batch, Find, Goal, Guide, Location, Mask, Outcome, RunBatch, Target
from fairwing.protocol import FIRST_CELL_SLOT, MAX_INPUT_BYTES, SATURATED
from fairwing.search.corpus import Corpus
from fairwing.search.masks import find_mask
from fairwing.search.steps import Job, Result
from fairwing.store.inputs import Source, read_in_chunks
from fairwing.symbols.program import Program
from fairwing.triage.report import read_report
from fairwing.worker.worker import Worker

_PLANE_KINDS = ("load", "loaded-comparison", "region")
_MOST_HITS = 254  # where a counter stops
_MASK_PROBES = 3 * 16384 + 1  # byte by byte up to 16 KiB
_MASK_TIMEOUT_SECONDS = 1.0


@contextlib.contextmanager
def _tracing(target: Target, data: bytes) -> Iterator[tuple[Worker, Program, Find]]:
    with Worker(target) as worker:
        outcome = worker.run(RunBatch([data], report_all=True))
        if not outcome.finds:
            reason = read_report(outcome.failure).summary if outcome.failure else "it was killed"
            raise SetupError(
                f"the target fails on this input: {reason}. Use fairwing replay to see how"
            )
        with contextlib.closing(Program(worker.shared.modules())) as program:
            yield worker, program, outcome.finds[0]


def _place(location: Location | None) -> dict[str, Any] | None:
    return location._asdict() if location else None


def features_of(target: Target, data: bytes) -> dict[str, list[dict[str, Any]]]:
    """The JSON of `fairwing features`."""
    with _tracing(target, data) as (_, program, find):
        features = list(zip(find.slots.tolist(), find.scores.tolist(), strict=True))
        counts = dict(features[: find.edge_count])
        edges = [
            {"location": _place(next(iter(edge.places), None)), "hits": min(hits, _MOST_HITS)}
            for edge in program.edges()
            if (hits := sum(counts.get(slot, 0) for slot in edge.counters))
        ]
        data_features = [_describe(program, *each) for each in sorted(features[find.edge_count :])]
        return {"edges": edges, "data": data_features}


def _describe(program: Program, slot: int, score: int) -> dict[str, Any]:
    progress = {"bits": score & ~SATURATED, "matched": score >= SATURATED}
    if slot >= FIRST_CELL_SLOT:
        symbol, offset = program.symbol(slot)
        kind = _PLANE_KINDS[program.cell(slot).plane]
        return {"kind": kind, "symbol": symbol, "offset": offset, **progress}
    site = program.site(slot)
    return {
        "kind": site.kind,
        "location": _place(site.location),
        "constant": site.constant,
        **progress,
    }


def mask_of(target: Target, data: bytes, place: str) -> Mask:
    with _tracing(target, data) as (worker, program, find):
        edges = np.array(program.edges_at(place), np.uint32)
        if not np.isin(edges, find.slots[: find.edge_count]).any():
            raise SetupError(f"this input does not reach {place}; give one that does")
        worker.timeout_seconds = target.timeout_seconds or _MASK_TIMEOUT_SECONDS
        goal = Goal(edges, np.ones(len(edges), np.uint16), any_one=True)
        job = find_mask(data, goal, random.Random(0), _MASK_PROBES)
        return finish(job, lambda batch: worker.run(dataclasses.replace(batch, observe_only=True)))


def finish(job: Job[Result], run: Callable[[Batch], Outcome]) -> Result:
    try:
        batch = next(job)
        while True:
            batch = job.send(run(batch))
    except StopIteration as end:
        result: Result = end.value
        return result


def merged(
    target: Target, kept: Sequence[Source], sources: Sequence[Source], warn: Callable[[str], None]
) -> list[bytes]:
    """Few and short inputs from `sources` that have all the features which `kept` lacks."""
    chosen = _cover(target, [kept, sorted(sources, key=lambda source: source.size)], warn)
    # Shortest first keeps the bytes few. Longest first then drops those that others make needless.
    return [source.read() for source in _cover(target, [kept, chosen[::-1]], warn)]


def _cover(
    target: Target, groups: list[Sequence[Source]], warn: Callable[[str], None]
) -> list[Source]:
    """Of the last group, the sources that still hold a feature when all have been run in order."""
    corpus = Corpus(Guide.ALL)
    origins: dict[int, Source] = {}
    with Worker(target) as worker:
        for group in groups:
            origins.clear()
            for chunk in read_in_chunks(group, MAX_INPUT_BYTES, warn):
                while chunk:
                    outcome = worker.run(RunBatch([data for _, data in chunk]))
                    for find in outcome.finds:
                        if admission := corpus.admit(find):
                            origins[admission.entry.id] = chunk[find.step][0]
                    if outcome.failure:
                        name = chunk[outcome.steps_begun - 1][0].name
                        warn(f"left out {name}: {read_report(outcome.failure).summary}")
                    chunk = chunk[outcome.steps_begun :]
    return [source for key, source in origins.items() if key in corpus.entries]
