"""A target that is a Python function, and a worker for it, so that decisions need no process."""

import random

import numpy as np

from fairwing.abi.protocol import FIRST_CELL_SLOT, FIRST_SITE_SLOT, C
from fairwing.model.batches import DryRunBatch, EditBatch, Failure, Outcome, RunBatch
from fairwing.model.features import Trace
from fairwing.model.program import Cell
from fairwing.options import FuzzOptions
from fairwing.search.schedule.scheduler import Scheduler
from fairwing.search.search import Search
from fairwing.search.stages import STAGES
from fairwing.search.state import TargetInfo, Turn

SITE, CELL = FIRST_SITE_SLOT, FIRST_CELL_SLOT
EXECUTION_SECONDS = 1e-4


class Crash(Exception):
    """For a scripted target to raise."""


def trace_of(data, features, step=0):
    """`features` maps slots to scores."""
    edges = sorted(slot for slot in features if slot < SITE)
    slots = edges + [slot for slot in features if slot >= SITE]
    scores = np.array([features[slot] for slot in slots], np.uint16)
    return Trace(data, np.array(slots, np.uint32), scores, len(edges), hash((*edges,)), step, 0, 0)


def outcome_of(*traces, executions=1, failure=None):
    seconds = executions * EXECUTION_SECONDS
    nothing = np.zeros(0, np.bool_)
    return Outcome(executions, list(traces), failure, seconds, seconds, 0, 0, 0, nothing, b"")


def edited(data, edit, at, size, value):
    if edit == C.FW_EDIT_FLIP:
        return data[:at] + bytes(byte ^ value for byte in data[at : at + size]) + data[at + size :]
    if edit == C.FW_EDIT_WRITE:
        return data[:at] + value.to_bytes(size, "little") + data[at + size :]
    if edit == C.FW_EDIT_INSERT:
        return data[:at] + bytes([value]) * size + data[at:]
    return data[:at] + data[at + size :]


class ScriptedWorker:
    """`target` maps an input to its features. Havoc only overwrites or appends one byte.

    A dry run gives a trace, and no operands.
    """

    def __init__(self, target):
        self.target = target
        self.hits = np.zeros(1024, np.uint64)
        self.batches = []
        self._best = {}

    def run(self, batch, max_executions=1 << 62):
        self.batches.append(batch)
        outcome, kept = outcome_of(executions=0), []
        outcome.parent = getattr(batch, "parent", b"")
        for step, data in enumerate(self._inputs(batch, outcome)):
            if step == max_executions:
                break
            kept.append(False)
            try:
                kept[-1] = self._execute(batch, step, data, outcome)
            except Crash:
                outcome.failure = Failure(data, None, 6, "")
                break
            if kept[-1] and isinstance(batch, EditBatch) and batch.steps[step, 0] == C.FW_EDIT_CUT:
                outcome.parent = data
        outcome.executions = outcome.mutants = outcome.steps_begun = len(kept)
        outcome.kept_goal, outcome.mutants_on_goal = np.array(kept, np.bool_), sum(kept)
        outcome.seconds = outcome.run_seconds = len(kept) * EXECUTION_SECONDS
        return outcome

    def _execute(self, batch, step, data, outcome):
        features = self.target(data)
        if not batch.observe_only:
            self.hits[[slot for slot in features if slot < SITE]] += 1
        if isinstance(batch, DryRunBatch):
            outcome.dry_runs = [*outcome.dry_runs, trace_of(data, features, step)]
        elif not batch.observe_only:
            news = {slot: at for slot, at in features.items() if at > self._best.get(slot, 0)}
            self._best |= news
            if news or getattr(batch, "report_all", False):
                outcome.traces.append(trace_of(data, features, step))
        goal = getattr(batch, "goal", None)
        wanted = zip(goal.slots.tolist(), goal.scores.tolist(), strict=True) if goal else ()
        return all(features.get(slot, 0) >= score for slot, score in wanted)

    @staticmethod
    def _inputs(batch, outcome):
        if isinstance(batch, RunBatch | DryRunBatch):
            yield from batch.inputs
        elif isinstance(batch, EditBatch):
            yield from (edited(outcome.parent, *step) for step in batch.steps.tolist())
        else:
            chance, data = random.Random(batch.random_seed), batch.parent
            free = [at for at in range(len(data)) if batch.mask is None or batch.mask[at] & 1]
            yield data
            for _ in range(min(batch.executions, 64) - 1):
                at = chance.choice([*free, len(data)])
                yield data[:at] + chance.randbytes(1) + data[at + 1 :]


class ScriptedSearch:
    """A search on a scripted worker. `turns` holds each turn that ran a batch, with its batches."""

    def __init__(self, target=None, *seeds, stages=STAGES, info=None, **options):
        self.worker = ScriptedWorker(target)
        table = Cell(C.FW_PLANE_LOAD, 0, 0, bytes(1 << 16))
        known = TargetInfo(
            self.worker.hits,
            lambda slot: table._replace(offset=slot - CELL),
            np.zeros(CELL, np.uint8),
        )._replace(**info or {})
        self.search = Search(FuzzOptions(seed=1, **options), known, stages)
        self.state, self.stage = self.search.state, self.search.state.stage
        self.turns = []
        self._scheduler = Scheduler(self.search)
        self._jobs, self._outcome = self._scheduler.jobs(), None
        self.search.take(self.worker.run(RunBatch(seeds)), Turn())

    def admit(self, data, features, parent=None):
        """As if some stage had found it."""
        (new_entry,) = self.search.take(outcome_of(trace_of(data, features)), Turn(parent=parent))
        return new_entry.entry

    def run(self, batches):
        for _ in range(batches):
            batch, turn = self._jobs.send(self._outcome), self._scheduler.turn
            if not self.turns or self.turns[-1][0] is not turn:
                self.turns.append((turn, []))
            self.turns[-1][1].append(batch)
            self._outcome = self.worker.run(batch)
            self.search.take(self._outcome, turn)
        return self

    def finish(self, job, turn=None):
        """Runs a job to its end, and returns its result."""
        turn, outcome = turn or Turn(), None
        try:
            while True:
                outcome = self.worker.run(job.send(outcome))
                self.search.take(outcome, turn)
        except StopIteration as stop:
            return stop.value

    def visit(self, kind):
        """One turn of one stage. Returns the entry that it chose, and its batches."""
        turn, first = Turn(kind.name), len(self.worker.batches)
        self.finish(self.stage(kind).job(turn), turn)
        return turn.parent, self.worker.batches[first:]

    def kept(self):
        return [entry.data for entry in self.state.corpus.entries.values()]
