"""What happens on each side of a batch: a worker is brought up to date, and its outcome counted."""

import collections
import functools
import threading
import time
from collections.abc import Callable

from fairwing.analysis.routes import route_for
from fairwing.binary.graph import Graph
from fairwing.binary.program import Program
from fairwing.engine.plan import Plan
from fairwing.model.batches import Batch, EditBatch, Failure, HavocBatch, Outcome
from fairwing.model.changes import Route
from fairwing.search.schedule.scheduler import Scheduler
from fairwing.search.search import Search
from fairwing.worker.pool import PoolMember, WorkerPool

_BATCHES_PER_LEAK_CHECK = 100  # a guess


def route_of(plan: Plan, program: Program) -> Route:
    options = plan.options
    if not options.focus and not options.changes:
        return Route()
    graph = Graph(program.table_sets)
    return route_for(graph, options.focus, options.changes or (), options.is_one_of_many)


class Intake:
    def __init__(self, plan: Plan, pool: WorkerPool, program: Program, search: Search) -> None:
        self.plan, self.pool, self.program, self.search = plan, pool, program, search
        self.lock = threading.RLock()  # over all of this, and the budget
        self.on_entry: Callable[[bytes], None] = lambda data: None
        self.after_batch: Callable[[], None] = lambda: None
        self.failures: collections.deque[Failure] = collections.deque()  # for the host
        self.unfinished: list[bytes] = []
        self.rejected = self.batches = 0
        self.sound_executions, self.sound_seconds = 0, 0.0  # of batches without a failure
        self.renews_leak_checks = plan.renews_leak_checks
        self.has_skipped_leak_checks = False
        self._revision = pool.first.registry.revision()

    def inputs(self) -> list[bytes]:
        with self.lock:
            return [entry.data for entry in self.search.state.corpus.entries.values()]

    def prepare(self, member: PoolMember, batch: Batch) -> None:
        """Only while it is idle."""
        state = self.search.state
        if isinstance(batch, EditBatch | HavocBatch):
            batch.lengths = state.lengths.packed_for(batch.parent)
        member.worker.shared.set_checksums(state.checksums)
        member.worker.shared.mute(state.muted_tables)
        self.count_hits(member)
        if tokens := state.tokens.take_fresh():
            self.pool.add_tokens(tokens)
        self.pool.update(member, len(state.corpus.entries), self.inputs)

    def count_hits(self, member: PoolMember, now: bool = False) -> None:
        self.pool.count_hits(member, (each.edge_slots for each in self.program.modules), now)

    def take(self, member: PoolMember, scheduler: Scheduler, outcome: Outcome) -> None:
        budget, corpus, worker = self.plan.budget, self.search.state.corpus, member.worker
        budget.executions_used += outcome.executions
        if self.plan.repeatable:
            outcome.seconds = scheduler.estimate_seconds(outcome) * self.plan.target.slowness
        if (revision := worker.registry.revision()) != self._revision:
            self._revision = revision
            self.program.update(worker.registry)
            if self.plan.options.changes:  # they may be in what has just been loaded
                route = route_of(self.plan, self.program)
                for stage in self.search.stages:
                    stage.follow(route)
        for new_entry in self.search.take(outcome, scheduler.turn):
            entry = new_entry.entry
            self.pool.announce(member, entry.data, functools.partial(corpus.goal_to_keep, entry))
            self.on_entry(entry.data)
            if new_entry.new_edges:
                budget.last_new_edge = time.monotonic()
        for trace in outcome.voided:
            worker.shared.lower_marks(corpus.ceilings(trace))
        self._count(outcome)
        self.after_batch()
        for each in (worker, *member.checks):
            self.has_skipped_leak_checks |= not each.leak_checks
            if self.batches % _BATCHES_PER_LEAK_CHECK == 0 and self.renews_leak_checks:
                each.leak_checks = min(each.leak_checks + 1, self.plan.leak_checks)

    def _count(self, outcome: Outcome) -> None:
        self.batches += 1
        self.rejected += outcome.rejected
        if outcome.unfinished is not None:
            self.unfinished.append(outcome.unfinished)
        if outcome.failure:
            self.failures.append(outcome.failure)
        else:
            self.sound_executions += outcome.executions
            self.sound_seconds += outcome.run_seconds - outcome.set_up_seconds
        self.failures += outcome.other_failures
