"""The loop: run the batches that the search asks for, and hand out what came of them.

A host decides what is saved and shown: a campaign folder, libFuzzer's log, or a cluster's node.
"""

import collections
import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from fairwing.engine.plan import Plan
from fairwing.errors import SetupError
from fairwing.model.batches import Batch, Failure, HavocBatch, Job, Outcome, RunBatch
from fairwing.model.program import ModuleKind
from fairwing.search.entry import Entry
from fairwing.search.scheduler import Scheduler
from fairwing.search.search import Search
from fairwing.search.state import Subject
from fairwing.store.inputs import Source, read_in_chunks
from fairwing.symbols.program import Program
from fairwing.worker.pool import Member, WorkerPool
from fairwing.worker.time_limits import FIRST_CALL_SECONDS
from fairwing.worker.worker import Worker

_LONGEST_BATCH_SECONDS = 1.0  # so that the host is attended to
_UNLIMITED = 1 << 62
_FIRST_LEAK_CHECKS = 32
_BATCHES_PER_LEAK_CHECK = 100

_HOOKS_NOTE = (
    "{} has the compiler's own coverage hooks in place of Fairwing's probes, so reading its tables "
    "gives no feedback and its edges have no lines. Build it with fairwing-cc and a clang that has "
    "a shared libLLVM to get both"
)


class Host(Protocol):
    """Only `is_over` and `note` are called from other threads than the one that runs the engine."""

    def note(self, text: str) -> None: ...
    def failed(self, failure: Failure) -> None: ...
    def is_over(self) -> bool: ...
    def attend(self) -> None:
        """Everything that goes by the clock, and so must not influence the search."""


@contextlib.contextmanager
def started(plan: Plan, host: Host) -> Iterator["Engine"]:
    """Raises Abandoned if the run is interrupted while the target starts."""
    with WorkerPool(plan.target, plan.options.guide, plan.jobs) as pool:
        pool.first.must_abandon = lambda: plan.budget.interrupted
        pool.first.start()
        with contextlib.closing(Program(pool.first.shared)) as program:
            yield Engine(plan, host, pool, program)


class Engine:
    def __init__(self, plan: Plan, host: Host, pool: WorkerPool, program: Program) -> None:
        self.plan, self.budget, self.host = plan, plan.budget, host
        self.pool, self.program, self.limits = pool, program, pool.first.limits
        shared, focus = pool.first.shared, plan.options.focus
        subject = Subject(
            pool.hits,
            program.cell,
            shared.mutation_count(),
            bool(shared.struct.has_custom_mutator),
            program.edges_at(focus) if focus else (),
        )
        self.search = Search(plan.options, subject)
        self.search.state.tokens.add(plan.tokens)
        self.lock = threading.RLock()  # over the search, the budget and the program
        self.checks_leaks = True
        self.has_rationed_leak_checks = False
        self.unfinished: list[bytes] = []  # inputs that were cut off at the end, and may be hangs
        self.rejected = self.batches = 0
        self.sound_executions, self.sound_seconds = 0, 0.0  # of batches without a failure
        self.unloaded = 0  # inputs that are waiting to be measured
        self.on_entry: Callable[[Entry, str], None] = lambda entry, stage: None
        # The last chance to use a worker: its process dies with the thread that started it.
        self.on_leave: Callable[[Worker], None] = lambda worker: None
        self._failures: collections.deque[Failure] = collections.deque()
        self._revision = pool.first.shared.revision()
        for worker in pool.workers:
            worker.must_abandon = self.budget.must_abandon
            worker.leak_checks = _FIRST_LEAK_CHECKS
            worker.shared.struct.max_length = plan.options.max_len

    def history(self) -> list[bytes]:
        with self.lock:
            return [entry.data for entry in self.search.state.corpus.entries.values()]

    def stop_checking_leaks(self) -> None:
        self.checks_leaks = False
        for worker in self.pool.workers:
            worker.leak_checks = 0

    def greet(self) -> Job[None]:
        """Runs the empty input. Only then is it known whether hooks or probes give any feedback."""
        first = self.pool.first
        first.must_abandon = lambda: self.budget.interrupted
        outcome = yield RunBatch([b""], patience_seconds=FIRST_CALL_SECONDS)
        if not (outcome.failure and outcome.failure.limit):
            self.limits.allow_set_up(outcome.run_seconds)
        first.must_abandon = self.budget.must_abandon
        self.budget.begin()  # set-up is no part of it
        for note in first.notes:
            self.host.note(note)
        if not self.program.edge_count:
            target = self.plan.target
            raise SetupError(f"{target.path} is not instrumented: {target.why_not_instrumented}")
        for symbols in self.program.modules:
            if symbols.module.kind in (ModuleKind.BLOCKS, ModuleKind.COUNTERS):
                self.host.note(_HOOKS_NOTE.format(symbols.module.path.name))

    def measure(
        self, sources: Sequence[Source], seen: Callable[[bytes], None] = lambda data: None
    ) -> Job[None]:
        """Runs them, shortest first."""
        ordered = sorted(sources, key=lambda source: source.size)
        self.unloaded = len(ordered)
        for chunk in read_in_chunks(ordered, self.plan.options.max_len, self.host.note):
            inputs = [data for _, data in chunk]
            for data in inputs:
                seen(data)
            while inputs:
                outcome = yield RunBatch(inputs)
                inputs = inputs[outcome.steps_begun :]
                self.unloaded -= outcome.steps_begun
                if not outcome.failure:
                    self.limits.note_seeds(outcome)
        self.unloaded = 0

    def drive(self, job: Job[object], scheduler: Scheduler | None = None) -> None:
        """Runs a job on the first worker."""
        scheduler, member = scheduler or Scheduler(self.search), self.pool.members[0]
        with contextlib.suppress(StopIteration):
            batch = next(job)
            while not self.host.is_over():
                self.brief(member)
                allowed = self.budget.executions_left if not batch.observe_only else _UNLIMITED
                outcome = member.worker.run(batch, allowed, self.seconds_for(batch))
                self.settle(member, scheduler, batch, outcome)
                self.report_failures()
                batch = job.send(outcome)
                self.host.attend()

    def drive_aside(self, job: Job[object], stage: str, deadline: float) -> bool:
        """The same outside the budget, for what other machines found. False if the time ran out."""
        scheduler, member = Scheduler(self.search), self.pool.members[0]
        scheduler.turn.stage = stage
        with contextlib.suppress(StopIteration):
            batch = next(job)
            while time.monotonic() < deadline:
                self.brief(member)
                outcome = member.worker.run(batch, _UNLIMITED, deadline - time.monotonic())
                self.settle(member, scheduler, batch, dataclasses.replace(outcome, executions=0))
                self.report_failures()
                batch = job.send(outcome)
            return False
        return True

    def seconds_for(self, batch: Batch) -> float:
        left = self.budget.seconds - self.budget.elapsed
        if self.plan.repeatable:
            return left
        own = batch.max_seconds if isinstance(batch, HavocBatch) else left
        return min(own, _LONGEST_BATCH_SECONDS, left)

    def brief(self, member: Member) -> None:
        if tokens := self.search.state.tokens.take_fresh():
            self.pool.add_tokens(tokens)
        self.pool.brief(member, len(self.search.state.corpus.entries), self.history)

    def count_hits(self, member: Member, now: bool = False) -> None:
        self.pool.count_hits(member, (each.edge_slots for each in self.program.modules), now)

    def settle(self, member: Member, scheduler: Scheduler, batch: Batch, outcome: Outcome) -> None:
        if batch.observe_only:
            return
        budget, corpus, worker = self.budget, self.search.state.corpus, member.worker
        budget.executions_used += outcome.executions
        self.rejected += outcome.rejected
        if self.plan.repeatable:
            outcome.seconds = scheduler.estimate_seconds(outcome)
        if (revision := worker.registry.revision()) != self._revision:
            self._revision = revision
            self.program.update(worker.registry)
        for admission in self.search.take(outcome, scheduler.turn):
            entry = admission.entry
            self.pool.announce(member, entry.data, functools.partial(corpus.goal_to_keep, entry))
            self.on_entry(entry, scheduler.turn.stage)
            if admission.new_edges:
                budget.last_new_edge = time.monotonic()
        if outcome.unfinished is not None:
            self.unfinished.append(outcome.unfinished)
        self.has_rationed_leak_checks |= not worker.leak_checks
        if outcome.failure:
            self._failures.append(outcome.failure)
        else:
            self.sound_executions += outcome.executions
            self.sound_seconds += outcome.run_seconds
        self.batches += 1
        if self.batches % _BATCHES_PER_LEAK_CHECK == 0 and self.checks_leaks:
            worker.leak_checks = min(worker.leak_checks + 1, _FIRST_LEAK_CHECKS)

    @property
    def failures_waiting(self) -> int:
        return len(self._failures)

    def report_failures(self) -> None:
        for _ in range(len(self._failures)):
            self.host.failed(self._failures.popleft())
