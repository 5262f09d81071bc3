"""The one loop that drives batches.

A worker is fed by one job, or by two that overlap: while it runs the batch of one, Python takes in
what the other found and prepares what follows. Havoc may run past its size meanwhile, so a worker
does not wait even if Python is behind.
"""

import collections
import dataclasses
import math
import threading
import time
from collections.abc import Callable, Sequence

from fairwing.engine.host import Host
from fairwing.engine.intake import Intake
from fairwing.model.batches import Batch, DryRunBatch, EditBatch, HavocBatch, Job, Outcome, RunBatch
from fairwing.search.schedule.scheduler import Scheduler
from fairwing.worker.pool import PoolMember
from fairwing.worker.tuning import TUNING

# The first three are guesses.
_LONGEST_BATCH_SECONDS = 1.0  # so that the host is attended to
_OVERTIME = 8  # times its size that a havoc batch may run to
_MAX_WAITING_FAILURES = 256
# Python spends a twentieth of a core on a worker. Batches lengthen past this many, to stay in one.
_JOBS_AT_USUAL_SIZE = 8
# At most: an input is run again for each round of mending, and for its trace if it holds news.
_RUNS_PER_STEP = 2 + TUNING["mending_rounds"]


class Feed:
    """A job, and the batch that it has ready. One with a deadline runs outside the budget."""

    def __init__(self, scheduler: Scheduler, job: Job[object], deadline: float = math.inf) -> None:
        self.scheduler, self.job, self.deadline = scheduler, job, deadline
        self.batch: Batch | None = next(job, None)  # None: the job is done
        self.outcome: Outcome | None = None  # of `batch`, not yet taken in
        self.lease = 0  # executions set aside for `batch`
        self.making_seconds = 0.0  # of `batch`

    @property
    def is_aside(self) -> bool:
        return self.deadline != math.inf


class Loop:
    def __init__(self, intake: Intake, host: Host) -> None:
        self._intake, self._host, self._plan = intake, host, intake.plan
        self._stretch = max(1.0, self._plan.jobs / _JOBS_AT_USUAL_SIZE)
        self.may_run = threading.Event()
        self.may_run.set()

    def report_failures(self) -> None:
        """On the host's thread."""
        failures = self._intake.failures
        for _ in range(len(failures)):
            self._host.failed(failures.popleft())

    def serve(self, member: PoolMember, feeds: Sequence[Feed], is_over: Callable[[], bool]) -> None:
        """With one feed this is the host's thread, and so the host is called between batches."""
        intake, worker, ring = self._intake, member.worker, collections.deque(feeds)
        overlaps = len(ring) > 1
        while (batch := ring[0].batch) and not is_over():
            feed, other, size = ring[0], ring[-1], self._size_of(batch)
            may_overrun = overlaps and isinstance(batch, HavocBatch)
            with intake.lock:
                intake.prepare(member, batch)
                allowed = self._lease(feed, batch, size * _OVERTIME if may_overrun else size)
            if allowed:
                worker.begin(batch, allowed)
            self._take_in(member, other)
            if not allowed:  # what is left of the budget is with other workers
                time.sleep(0.001)
                continue
            worker.shared.limit_executions(min(size, allowed))
            seconds = self._seconds_for(feed), self._long_seconds_for(feed)
            outcome = feed.outcome = worker.finish(batch, *seconds)
            if not batch.observe_only:
                member.check(batch, outcome)
            ring.rotate()
            if overlaps:
                outcome.own_traces()
            # The host may want the run to end here, and marks are lowered only in an idle worker.
            if outcome.failure or outcome.voided or not overlaps:
                self._take_in(member, feed, reports=not overlaps)
            if not overlaps and not feed.is_aside:
                self._host.attend()
            elif not self.may_run.is_set():
                member.rest()
                self.may_run.wait()
        self._take_in(member, ring[-1])

    def _size_of(self, batch: Batch) -> int:
        if isinstance(batch, HavocBatch):
            return int(batch.executions * self._stretch)
        if isinstance(batch, RunBatch) and not batch.mends:
            return len(batch.inputs)
        return _RUNS_PER_STEP * len(batch.steps if isinstance(batch, EditBatch) else batch.inputs)

    def _seconds_for(self, feed: Feed) -> float:
        if feed.is_aside:
            return feed.deadline - time.monotonic()
        left = self._plan.budget.seconds - self._plan.budget.elapsed
        if self._plan.repeatable:
            return left
        own = feed.batch.max_seconds if isinstance(feed.batch, HavocBatch) else left
        return min(min(own, _LONGEST_BATCH_SECONDS) * self._stretch, left)

    def _long_seconds_for(self, feed: Feed) -> float:
        """Past this, one of its executions may be cut short. 0: never."""
        batch, parent, state = feed.batch, feed.scheduler.turn.parent, self._intake.search.state
        is_patient = isinstance(batch, DryRunBatch) and batch.is_patient
        is_spared = is_patient or isinstance(batch, RunBatch) or self._plan.repeatable
        return parent.long_seconds() if parent and not is_spared and state.can("cutting") else 0

    def _lease(self, feed: Feed, batch: Batch, wanted: int) -> int:
        if len(self._intake.failures) > _MAX_WAITING_FAILURES:
            return 0
        if batch.observe_only or feed.is_aside:
            return wanted
        feed.lease = min(wanted, self._plan.budget.executions_left)
        self._plan.budget.executions_leased += feed.lease
        return feed.lease

    def _take_in(self, member: PoolMember, feed: Feed, reports: bool = False) -> None:
        if not (outcome := feed.outcome) or not feed.batch:
            return
        with self._intake.lock:
            self._plan.budget.executions_leased -= feed.lease
            feed.outcome, feed.lease = None, 0
            outcome.making_seconds = 0 if self._plan.repeatable else feed.making_seconds
            if not feed.batch.observe_only:
                counted = dataclasses.replace(outcome, executions=0) if feed.is_aside else outcome
                self._intake.take(member, feed.scheduler, counted)
            if reports:
                self.report_failures()
            began = time.thread_time()
            try:
                feed.batch = feed.job.send(outcome)
            except StopIteration:
                feed.batch = None
            feed.making_seconds = time.thread_time() - began
