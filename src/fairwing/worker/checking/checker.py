"""Runs what a batch has sampled through the checking builds, before the search hears of that batch.

A batch is taken to have ended at the first input that fails a check, just as if the searched build
had had that sanitizer. So nothing is kept unchecked, and nothing waits at the end of a run.
"""

import contextlib
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairwing.abi.abilities import switched_off
from fairwing.abi.protocol import C
from fairwing.model.batches import (
    Batch,
    CheckBatch,
    DryRunBatch,
    EditBatch,
    Failure,
    HavocBatch,
    Outcome,
)
from fairwing.model.features import Trace
from fairwing.worker.checking.check_budget import CheckBudget
from fairwing.worker.checking.fence import Fence
from fairwing.worker.checking.repeats import Repeats
from fairwing.worker.checking.samples import Packed, Samples
from fairwing.worker.worker import Abandoned, Worker


class _Stop(NamedTuple):
    position: int  # of the first input that has not passed
    failure: Failure | None  # None: the run had to end
    unfinished: bytes | None = None


class Checker:
    def __init__(self, searched: Worker, workers: Sequence[Worker], is_repeatable: bool) -> None:
        self._searched, self._workers = searched, workers
        self._samples = Samples(searched.shared)
        self._budget = CheckBudget(len(workers), is_repeatable)
        self._samples.allow(self._budget.allowances())
        self._is_plain = searched.target.is_plain
        self._may_be_corrupt = self._is_plain and not searched.target.has_process_per_input
        sanitizers = filter(None, (each.target.sanitizers() for each in workers))
        has_asan = any("address" in each.names for each in sanitizers)
        self._fence = Fence(self._may_be_corrupt and has_asan and "fence" not in switched_off())
        self._samples.fence(self._fence.is_up)
        self._repeats = Repeats()
        self._limits = (0.0, 0.0)  # of the batch in hand
        self._run_seconds = 0.0  # of its checks, without restarts
        for worker in workers:
            worker.must_abandon = lambda: searched.must_abandon()

    def check(self, batch: Batch, outcome: Outcome) -> None:
        """Changes the outcome to what it would have been with the sanitizers on."""
        began, samples, own = time.monotonic(), self._samples.take(), outcome.failure
        self._limits, self._run_seconds = self._searched.limits.for_batch(batch), 0.0
        self._fence.note_batch(self._budget.note_batch(outcome.seconds))
        stop = self._run(samples)
        if not stop and not own and isinstance(batch, HavocBatch):
            searched = outcome.run_seconds, outcome.executions
            self._budget.note_speeds(searched, (self._run_seconds, len(samples.steps)))
            self._samples.allow(self._budget.allowances())
        outcome.run_seconds += self._run_seconds
        if not stop and not own and self._may_be_corrupt:
            self._catch_up(outcome)
        if stop:
            self._end_at(stop, batch, outcome)
        if own and self._is_plain:
            self._explain(own, outcome, is_explained=bool(stop and stop.failure))
        elif own and stop:
            outcome.other_failures.append(own)
        elif outcome.traces and not stop and self._may_be_corrupt and self._budget.may_verify:
            self._verify(outcome)
        if self._is_plain and ((stop and stop.failure) or outcome.other_failures):
            self._searched.restart()  # it has run that input too, and was left to go on
        self._samples.fence(self._fence.is_up)
        outcome.seconds += time.monotonic() - began

    def _catch_up(self, outcome: Outcome) -> None:
        """Lets each checking process grow as old as the searched one, for bugs that need that."""
        for worker in self._workers:
            count = self._budget.inputs_to_catch_up(self._searched.age - worker.age)
            if count and len((history := self._samples.history()).steps):
                began, steps = time.monotonic(), np.resize(history.steps, (count, 4))
                stop = self._run_in(worker, Packed(history.data, steps), count)
                self._budget.note_catching_up(time.monotonic() - began, count)
                if stop and stop.failure:
                    outcome.other_failures.append(stop.failure)

    def _run(self, inputs: Packed) -> _Stop | None:
        """Each build goes only as far as those before it have got."""
        stop = None
        for worker in self._workers:
            end = stop.position if stop else len(inputs.steps)
            stop = self._run_in(worker, inputs, end) or stop
        return stop

    def _run_in(self, worker: Worker, inputs: Packed, end: int) -> _Stop | None:
        done = 0
        with contextlib.suppress(Abandoned):
            while done < end:
                outcome = worker.run(CheckBatch(inputs.data, inputs.steps[done:end], self._limits))
                self._run_seconds += outcome.run_seconds
                if outcome.failure or (not worker.is_ready and worker.must_abandon()):
                    last = done + max(0, outcome.steps_begun - 1)
                    return _Stop(last, outcome.failure, outcome.unfinished)
                done += outcome.steps_begun
            return None
        return _Stop(done, None)

    def _end_at(self, stop: _Stop, batch: Batch, outcome: Outcome) -> None:
        sample, has_failed = self._samples[stop.position], bool(stop.failure)
        kept = sample.trace_count
        outcome.failure, outcome.unfinished = stop.failure, stop.unfinished or outcome.unfinished
        outcome.executions = sample.executions - (not has_failed)
        outcome.steps_begun = max(0, sample.steps_begun - (not has_failed))
        outcome.rejected = min(outcome.rejected, outcome.executions)
        outcome.traces, outcome.voided = outcome.traces[:kept], _copied(outcome.traces[kept:])
        outcome.dry_runs = outcome.dry_runs[:kept]
        noted = [sample]
        if isinstance(batch, EditBatch):
            outcome.kept_goal = outcome.kept_goal[: outcome.steps_begun]
            outcome.kept_goal[sample.steps_begun - 1 :] = False
            parent = self._samples.parent_before(stop.position)
            outcome.parent = parent.data if parent else batch.parent
            noted += [parent] if parent else []
        lengths = [(each.data, each.lengths) for each in noted if each.lengths]
        outcome.lengths = [*outcome.lengths, *lengths]
        self._samples.forget_after(stop.position)
        if has_failed:
            self._samples.back_off(stop.position)

    def _explain(self, own: Failure, outcome: Outcome, is_explained: bool) -> None:
        """A plain build fails late or vaguely, so a checking build's account is preferred."""
        has_hit_fence = self._searched.shared.progress.has_hit_fence
        is_checked = own.limit != "time" or self._budget.may_rerun_hang(self._limits[0])
        stop, failure = None, self._repeats.known(own)
        if is_checked and not failure:
            stop = self._run(Packed.of([self._searched.shared.secrets.reveal(own.data)]))
            self._repeats.note(own, failure := stop.failure if stop else None)
        if has_hit_fence:  # no replay has a fence, so only what a check confirms can be shown
            self._fence.note_fault(bool(failure))
        elif not failure and (stop or not is_checked or not self._may_be_corrupt):
            failure = own
        elif not failure:
            outcome.own_traces()
            history = self._samples.history()
            fails_alone = self._dry_run_afresh([own.data]).failure
            if fails_alone or not (is_explained or self._blame(history, outcome)):
                failure = own
        if outcome.failure is own:
            outcome.failure = failure
        elif failure:
            outcome.other_failures.append(failure)

    def _verify(self, outcome: Outcome) -> None:
        """Edges that an input does not take in a new process may come of corrupted memory."""
        began, history = time.monotonic(), self._samples.history()
        outcome.own_traces()
        again = self._dry_run_afresh([trace.data for trace in outcome.traces])
        agrees = not again.failure and all(map(_has_edges_of, again.dry_runs, outcome.traces))
        if agrees or not self._blame(history, outcome):
            self._budget.note_vain_verification(time.monotonic() - began)

    def _dry_run_afresh(self, inputs: Sequence[bytes]) -> Outcome:
        self._searched.restart()
        return self._searched.run(DryRunBatch(inputs, C.FW_REQUEST_TRACE, observe_only=True))

    def _blame(self, history: Packed, outcome: Outcome) -> bool:
        """Whether an earlier input fails a check. If so, what the batch found is not believed."""
        stop = self._run(history)
        if not stop or not stop.failure:
            return False
        outcome.other_failures.append(stop.failure)
        outcome.traces, outcome.voided = [], [*outcome.voided, *outcome.traces]
        return True


def _copied(traces: Sequence[Trace]) -> list[Trace]:
    return [trace.copied() for trace in traces]


def _has_edges_of(trace: Trace, other: Trace) -> bool:
    return trace.edge_set == other.edge_set or bool(
        np.isin(other.slots[: other.edge_count], trace.slots[: trace.edge_count]).all()
    )
