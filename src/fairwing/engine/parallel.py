"""Keeps every worker busy: a thread for each, and two lanes for each thread.

While a worker runs one scheduler's batch, its thread takes in the other's finds and prepares what
follows. Havoc may run past its size meanwhile, so a worker does not wait even if Python is behind.
"""

import threading
import time

from fairwing.engine.engine import Engine
from fairwing.model.batches import Batch, EditBatch, HavocBatch, Outcome
from fairwing.search.scheduler import Scheduler
from fairwing.worker.pool import Member
from fairwing.worker.worker import Abandoned

_ATTEND_SECONDS = 0.02
_OVERTIME = 8  # times its size that a havoc batch may run to
# Python spends a twentieth of a core on a worker. Batches lengthen past this many, to stay in one.
_JOBS_AT_USUAL_SIZE = 8
_MAX_WAITING_FAILURES = 256


def fuzz(engine: Engine) -> None:
    """Until the host says that it is over."""
    if engine.plan.jobs == 1:
        scheduler = Scheduler(engine.search)
        engine.drive(scheduler.jobs(), scheduler)
    else:
        _Threads(engine).run()


class _Feed:
    """A scheduler, and the batch that it has ready."""

    def __init__(self, engine: Engine) -> None:
        self.scheduler = Scheduler(engine.search)
        self.job = self.scheduler.jobs()
        self.batch = next(self.job)
        self.outcome: Outcome | None = None  # of `batch`, not yet taken in
        self.lease = 0  # executions set aside for `batch`


class _Threads:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._stretch = max(1.0, engine.plan.jobs / _JOBS_AT_USUAL_SIZE)
        self._leased = 0
        self._errors: list[BaseException] = []
        self._ending = threading.Event()
        self._ended_at = float("inf")

    def run(self) -> None:
        engine, members = self._engine, self._engine.pool.members
        for worker in engine.pool.workers:
            worker.must_abandon = self._must_abandon
        threads = [threading.Thread(target=self._serve, args=[member]) for member in members]

        for thread in threads:
            thread.start()
        try:
            while not self._ending.wait(_ATTEND_SECONDS):
                engine.report_failures()
                engine.host.attend()
        finally:
            self._ending.set()
            self._ended_at = time.monotonic()
            for thread in threads:
                thread.join()
        for member in members:
            engine.count_hits(member, now=True)
        engine.report_failures()
        if self._errors:
            raise self._errors[0]

    def _must_abandon(self) -> bool:
        """Once the run is over, a hang in one worker must not hold up the end."""
        budget = self._engine.budget
        return budget.must_abandon() or time.monotonic() > self._ended_at + budget.grace_seconds

    def _serve(self, member: Member) -> None:
        try:
            self._feed(member)
            self._ending.set()
            self._engine.on_leave(member.worker)
        except Abandoned:
            pass
        except BaseException as error:
            self._errors.append(error)
        finally:
            self._ending.set()

    def _feed(self, member: Member) -> None:
        engine, worker = self._engine, member.worker
        with engine.lock:
            current, other = _Feed(engine), _Feed(engine)
        while not self._ending.is_set() and not engine.host.is_over():
            batch, size = current.batch, self._size_of(current.batch)
            is_havoc = isinstance(batch, HavocBatch)
            with engine.lock:
                engine.brief(member)
                if not (allowed := self._lease(current, size * _OVERTIME if is_havoc else size)):
                    self._take_in(member, other)
            if not allowed:  # what is left of the budget is with other workers
                time.sleep(0.001)
                continue
            worker.begin(batch, allowed)
            with engine.lock:
                self._take_in(member, other)
            worker.shared.limit_executions(min(size, allowed))
            outcome = worker.finish(batch, engine.seconds_for(batch) * self._stretch)
            # The next batch overwrites the memory that these arrays are views of.
            outcome.traces = [
                trace._replace(slots=trace.slots.copy(), scores=trace.scores.copy())
                for trace in outcome.traces
            ]
            current.outcome = outcome
            with engine.lock:
                engine.count_hits(member)
            current, other = other, current
            if outcome.failure:  # the host may want the run to end here
                with engine.lock:
                    self._take_in(member, other)
        with engine.lock:
            self._take_in(member, other)

    def _size_of(self, batch: Batch) -> int:
        if isinstance(batch, HavocBatch):
            return int(batch.executions * self._stretch)
        # An edit that holds news is run a second time, for its trace.
        return 2 * len(batch.steps) if isinstance(batch, EditBatch) else len(batch.inputs)

    def _lease(self, feed: _Feed, wanted: int) -> int:
        engine = self._engine
        if engine.failures_waiting > _MAX_WAITING_FAILURES:
            return 0
        if feed.batch.observe_only:
            return wanted
        feed.lease = min(wanted, engine.budget.executions_left - self._leased)
        self._leased += feed.lease
        return feed.lease

    def _take_in(self, member: Member, feed: _Feed) -> None:
        if outcome := feed.outcome:
            self._leased -= feed.lease
            feed.outcome, feed.lease = None, 0
            self._engine.settle(member, feed.scheduler, feed.batch, outcome)
            feed.batch = feed.job.send(outcome)
