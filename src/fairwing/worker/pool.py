"""The workers of one campaign, and what each has still to be told of the others' finds."""

import contextlib
import dataclasses
import math
import os
import resource
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairwing.abi.protocol import FIRST_SITE_SLOT
from fairwing.model.batches import Batch, Outcome
from fairwing.model.features import Goal, Guide
from fairwing.targets.target import Target
from fairwing.worker.checking.checker import Checker
from fairwing.worker.checking.screening import Screening
from fairwing.worker.limits.time_limits import TimeLimits
from fairwing.worker.process.process import resident_bytes
from fairwing.worker.worker import Worker

_DESCRIPTORS_PER_WORKER, _ORACLES_WORKERS = 6, 6  # the second for each job, at most
_MOST_IDLE_BYTES = 192 << 20  # a guess; it leaves a pytest alone
_HIT_COUNT_SECONDS = 0.05  # between two additions of a worker's counts to the total


def available_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """By affinity, and by the CPU quota of this process's control group and those above it."""
    cores = len(os.sched_getaffinity(0))
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                cores = min(cores, _quota(cgroups / controllers / folder) or cores)
    return cores


def _quota(folder: Path) -> int | None:
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # version 2, and 1
        with contextlib.suppress(OSError, ValueError):
            quota, period = " ".join((folder / name).read_text() for name in names).split()
            return math.ceil(int(quota) / int(period)) if int(quota) > 0 else None
    return None


def _allow_descriptors(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(count, hard), hard))


class PoolMember:
    """A worker. Its memory is written only between its batches, so news waits here."""

    def __init__(
        self, worker: Worker, checks: Sequence[Worker] = (), is_repeatable: bool = False
    ) -> None:
        self.worker, self.checks = worker, checks
        self.checker = Checker(worker, checks, is_repeatable) if checks else None
        self.screening: Screening | None = None
        self.tokens: list[bytes] = []
        self.donors: list[bytes] = []
        self.marks: list[Goal] = []
        self.next_hit_count = 0.0

    def check(self, batch: Batch, outcome: Outcome) -> None:
        """Adds to the outcome what the other builds and the oracles make of the batch."""
        if self.screening:
            self.screening.take(outcome)
        if self.checker:
            self.checker.check(batch, outcome)
        if self.screening:
            self.screening.screen(outcome)

    def rest(self) -> None:
        """Before a pause, so that dozens of idle targets do not fill the memory."""
        if self.screening:
            self.screening.rest()
        for worker in (self.worker, *self.checks):
            struct = worker.shared.struct
            if worker.is_ready and resident_bytes(struct.worker_pid) > _MOST_IDLE_BYTES:
                worker.restart()


class WorkerPool(contextlib.ExitStack):
    def __init__(
        self,
        target: Target,
        guide: Guide,
        jobs: int,
        checks: Sequence[Target] = (),
        is_repeatable: bool = False,
    ) -> None:
        super().__init__()
        _allow_descriptors(
            _DESCRIPTORS_PER_WORKER * jobs * (1 + len(checks) + _ORACLES_WORKERS) + 512
        )
        # libFuzzer's habit is to stop at a failure, and its leak checks need an unforked process.
        forks = not target.reports_by_itself
        limits = TimeLimits(target.options.timeout, is_hasty=bool(target.hints().functions))
        builds = []  # the workers of each
        with contextlib.ExitStack() as cleanup:
            for build in (dataclasses.replace(at, is_searched=True) for at in (target, *checks)):
                first = cleanup.enter_context(Worker(build, guide, forks, None, limits))
                others = [
                    cleanup.enter_context(Worker(build, guide, forks, first.registry, limits))
                    for _ in range(jobs - 1)
                ]
                builds.append([first, *others])
            self.push(cleanup.pop_all())
        self.first, self.workers = builds[0][0], [worker for each in builds for worker in each]
        self.members = [
            PoolMember(worker, rest, is_repeatable) for worker, *rest in zip(*builds, strict=True)
        ]
        # Each worker counts in memory of its own, so that no cache line is written by two.
        self.hits: NDArray[np.uint64] = (
            np.zeros(FIRST_SITE_SLOT, np.uint64) if jobs > 1 else self.first.shared.hits
        )

    def announce(self, finder: PoolMember, data: bytes, marks: Callable[[], Goal]) -> None:
        goal = marks() if len(self.members) > 1 else None
        for member in self.members:
            member.donors.append(data)
            if goal and member is not finder:
                member.marks.append(goal)

    def add_tokens(self, tokens: Sequence[bytes]) -> None:
        for member in self.members:
            member.tokens += tokens

    def update(
        self, member: PoolMember, entry_count: int, entries: Callable[[], list[bytes]]
    ) -> None:
        """Before a batch."""
        shared = member.worker.shared
        if member.tokens:
            shared.tokens.extend(member.tokens)
            member.tokens = []
        if member.donors:
            shared.donors.extend(member.donors)
            member.donors = []
            if len(shared.donors) > 2 * entry_count + 16:
                shared.donors.clear()
                shared.donors.extend(entries())
        if member.marks:
            slots, scores = (np.concatenate([goal[at] for goal in member.marks]) for at in (0, 1))
            order = scores.argsort()  # where a slot repeats, its highest score is written last
            shared.raise_marks(Goal(slots[order], scores[order]))
            member.marks = []

    def count_hits(self, member: PoolMember, edges: Iterable[slice], now: bool = False) -> None:
        """Adds its own counts to the total, while it is idle."""
        own = member.worker.shared.hits
        if own is not self.hits and (now or time.monotonic() > member.next_hit_count):
            member.next_hit_count = time.monotonic() + _HIT_COUNT_SECONDS
            for slots in edges:
                self.hits[slots] += own[slots]
                own[slots] = 0
