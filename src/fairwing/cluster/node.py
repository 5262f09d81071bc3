"""The search on one machine. It is a Ray actor, but knows nothing of Ray."""

import collections
import contextlib
import dataclasses
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fairwing import installation
from fairwing.cluster.bundle import Bundle
from fairwing.engine.budget import Budget
from fairwing.engine.engine import Engine, started
from fairwing.engine.plan import Plan
from fairwing.engine.results import HitCounts
from fairwing.errors import SetupError
from fairwing.model.batches import Failure
from fairwing.options import FuzzOptions
from fairwing.store.corpus_files import name_of
from fairwing.store.inputs import in_memory
from fairwing.triage.parse.report import read_report
from fairwing.triage.replayer import LEAK_CHECK_IS_BROKEN
from fairwing.worker.limits.time_limits import TimeLimits
from fairwing.worker.pool import available_cores
from fairwing.worker.worker import Abandoned

_ATTEND_SECONDS = 0.1
_STOP_SECONDS = 0.7
_ORPHAN_SECONDS = 120.0  # without a word from the driver
_MAX_WAITING_FAILURES = 256


@dataclass(frozen=True)
class Orders:
    version: str
    options: FuzzOptions
    tokens: list[bytes]
    limits: TimeLimits


@dataclass
class Delivery:
    """From the driver."""

    entries: list[bytes] = field(default_factory=list)
    hits: HitCounts = field(default_factory=dict)  # of everyone else
    executions: int = 0  # that the node may have made in all
    is_last: bool = False


@dataclass
class NodeNews:
    """From a node. The lists hold what is new. The rest are totals, so a repeat adds nothing."""

    entries: list[bytes] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    hits: HitCounts = field(default_factory=dict)
    executions: int = 0
    problem: str | None = None  # why it has stopped


class Node:
    engine: Engine

    def __init__(self) -> None:
        self._budget = Budget(executions=0)
        self._notes: collections.deque[str] = collections.deque()  # come under the engine's lock
        self._mailbox = threading.Lock()  # over the three below; taken before the engine's
        self._delivery, self._news = Delivery(), NodeNews()
        self._failures: dict[object, Failure] = {}
        self._others: HitCounts = {}  # as much as has been added to this node's counts
        self._known: set[str] = set()  # hashes of the entries that the driver has
        self._offered: set[int] = set()  # entry ids
        self._origins: dict[Path | None, tuple[Bundle, Path]] = {}  # and folder, of each build
        self._ready = threading.Event()
        self._next_attend, self._last_heard = 0.0, time.monotonic()

    def start(self, bundles: list[Bundle], orders: Orders) -> str | None:
        """The searched build comes first. Returns why this node cannot run them, or None."""
        if (version := installation.release()) != orders.version:
            return f"it has Fairwing {version}, and the driver has {orders.version}"
        # A worker dies with the thread that started it, so one thread does all of the work.
        self._thread = threading.Thread(target=self._live, args=[bundles, orders], daemon=True)
        self._thread.start()
        self._ready.wait()
        return self._news.problem

    def exchange(self, delivery: Delivery) -> NodeNews:
        self._last_heard = time.monotonic()
        if delivery.is_last:
            self._budget.interrupted = True
            self._thread.join(_STOP_SECONDS)
        with self._mailbox:
            waiting = self._delivery
            self._delivery = dataclasses.replace(
                delivery,
                entries=waiting.entries + delivery.entries,
                hits=delivery.hits or waiting.hits,
            )
            news, self._news = (
                self._news,
                NodeNews(executions=self._news.executions, problem=self._news.problem),
            )
            news.failures, self._failures = list(self._failures.values()), {}
            news.notes = [self._notes.popleft() for _ in range(len(self._notes))]
        return news

    def _live(self, bundles: list[Bundle], orders: Orders) -> None:
        try:
            with (
                tempfile.TemporaryDirectory(prefix="fairwing-") as home,
                contextlib.suppress(Abandoned),
            ):
                builds = []
                for number, bundle in enumerate(bundles):
                    folder = Path(home, str(number)).resolve()
                    folder.mkdir()
                    builds.append(bundle.unpack(folder))
                    self._origins[builds[-1].path] = bundle, folder
                plan = Plan(builds[0], orders.options, self._budget, checks=builds[1:])
                plan.tokens = orders.tokens
                plan.jobs = orders.options.jobs or available_cores()
                with started(plan, self) as self.engine:
                    vars(self.engine.limits).update(vars(orders.limits))  # its workers share it
                    self._last_heard = time.monotonic()
                    self._ready.set()
                    self._search()
        except (SetupError, OSError) as error:
            self._news.problem = str(error)
        except Exception as error:
            self._news.problem = f"internal error: {error!r}"
        finally:
            self._ready.set()

    def _search(self) -> None:
        try:
            while not self._budget.interrupted:
                if self.is_over():  # until the driver allows more executions
                    time.sleep(_ATTEND_SECONDS / 4)
                else:
                    self.engine.fuzz()
                self._swap()
        finally:
            self._swap()

    def is_over(self) -> bool:
        return self._budget.is_spent()

    def note(self, text: str) -> None:
        self._notes.append(text)

    def failed(self, failure: Failure) -> None:
        """The driver gets one failure for each stack, with a count."""
        if LEAK_CHECK_IS_BROKEN in failure.output:
            self.engine.stop_checking_leaks()
            return
        report = read_report(failure)
        stacks = report.stack, report.block.allocated, report.block.freed, report.python_frames
        key = report.kind, report.error, report.cause, *(tuple(each[:12]) for each in stacks)
        with self._mailbox:
            if earlier := self._failures.get(key):
                self._failures[key] = earlier._replace(times=earlier.times + 1)
            elif len(self._failures) < _MAX_WAITING_FAILURES:
                bundle, folder = self._origins[failure.build]
                self._failures[key] = failure._replace(
                    output=bundle.localised(failure.output, folder),
                    looping_edges=(),
                    build=bundle.target.path,
                )

    def attend(self) -> None:
        if reason := self.engine.staleness.problem:
            raise SetupError(f"nothing was tested: {reason}")
        if time.monotonic() > self._next_attend:
            self._swap()

    def _swap(self) -> None:
        """Takes what the driver has left, and leaves what it will fetch."""
        engine, self._next_attend = self.engine, time.monotonic() + _ATTEND_SECONDS
        if time.monotonic() > self._last_heard + _ORPHAN_SECONDS:
            self._budget.interrupted = True
            self._news.problem = f"it heard nothing from the driver for {_ORPHAN_SECONDS:.0f} s"
        self._notes += engine.results.take_notes().values()
        with self._mailbox:
            delivery, news = self._delivery, self._news
            self._delivery = Delivery(executions=delivery.executions)
            self._budget.executions = delivery.executions
            if delivery.entries:
                self._known.update(map(name_of, delivery.entries))
                sources = [in_memory("an entry of another node", each) for each in delivery.entries]
                engine.submit("cluster", engine.measure(sources))
            for key, data in engine.results.take_changes().items():
                if (
                    data is not None
                    and key not in self._offered
                    and name_of(data) not in self._known
                ):
                    news.entries.append(data)
                self._offered.add(key)
            news.executions = self._budget.executions_used
            if delivery.hits or not news.hits or self._budget.is_spent():
                news.hits = self._swap_hits(delivery.hits)

    def _swap_hits(self, others: HitCounts) -> HitCounts:
        results, none = self.engine.results, np.uint64(0)
        totals = results.hit_counts()
        own = {key: totals[key] - self._others.get(key, none) for key in totals}
        others = {key: others[key] for key in totals if key in others}
        results.add_hit_counts({key: others[key] - self._others.get(key, none) for key in others})
        self._others |= others
        return own
