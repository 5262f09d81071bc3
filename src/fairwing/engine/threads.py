"""Runs the loop for several workers at once, with a thread for each."""

import contextlib
import threading
import time
from collections.abc import Callable

from fairwing.engine.host import Host
from fairwing.engine.intake import Intake
from fairwing.engine.loop import Feed, Loop
from fairwing.search.schedule.scheduler import Scheduler
from fairwing.worker.pool import PoolMember
from fairwing.worker.worker import Abandoned, Worker

_ATTEND_SECONDS = 0.02  # a guess


class Threads:
    def __init__(
        self, intake: Intake, loop: Loop, host: Host, retire: Callable[[Worker], None]
    ) -> None:
        self._intake, self._loop, self._host, self._retire = intake, loop, host, retire
        self._errors: list[BaseException] = []
        self._ending = threading.Event()
        self._ended_at = float("inf")

    def run(self) -> None:
        members = self._intake.pool.members
        for member in members:
            member.worker.must_abandon = self._must_abandon
        threads = [threading.Thread(target=self._serve, args=[member]) for member in members]
        for thread in threads:
            thread.start()
        try:
            while not self._ending.wait(_ATTEND_SECONDS):
                self._loop.report_failures()
                self._host.attend()
        finally:
            self._ending.set()
            self._ended_at = time.monotonic()
            for thread in threads:
                thread.join()
        for member in members:
            self._intake.count_hits(member, now=True)
        self._loop.report_failures()
        if self._errors:
            raise self._errors[0]

    def _must_abandon(self) -> bool:
        """Once the run is over, a hang in one worker must not hold up the end."""
        budget = self._intake.plan.budget
        return budget.must_abandon() or time.monotonic() > self._ended_at + budget.grace_seconds

    def _is_over(self) -> bool:
        return self._ending.is_set() or self._host.is_over()

    def _serve(self, member: PoolMember) -> None:
        try:
            with self._intake.lock:
                schedulers = [Scheduler(self._intake.search) for _ in range(2)]
                feeds = [Feed(each, each.jobs()) for each in schedulers]
            with contextlib.suppress(Abandoned):
                self._loop.serve(member, feeds, self._is_over)
                self._ending.set()
                self._retire(member.worker)  # its process dies with this thread
        except BaseException as error:
            self._errors.append(error)
        finally:
            self._ending.set()
