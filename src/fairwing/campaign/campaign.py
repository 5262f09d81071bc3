"""The loop: run the batch that the search asks for, and hand out what came of it."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from fairwing.campaign.budget import Budget
from fairwing.campaign.ledger import Ledger
from fairwing.errors import SetupError
from fairwing.model import (
    Batch,
    Finding,
    HavocBatch,
    Outcome,
    RunBatch,
    Status,
    Strategy,
    Target,
)
from fairwing.search.search import Search
from fairwing.search.stages import LONGEST_BATCH_SECONDS
from fairwing.search.steps import Job
from fairwing.store.folder import Folder
from fairwing.store.inputs import Inputs, Source, read_in_chunks
from fairwing.symbols.program import Program
from fairwing.triage.replayer import LEAK_CHECK_IS_BROKEN, Replayer
from fairwing.triage.triage import GROWTH_NOTE, Triage
from fairwing.worker.worker import Abandoned, Worker

_SAVE_SECONDS = 1.0  # entries that are replaced sooner than this never reach the disk
_SEED_SCAN_SHARE = 0.02  # of the run, for looking through seed folders that have changed
_TRIAGE_SHARE = 0.2  # of the run
_FIRST_LEAK_CHECKS = 32
_BATCHES_PER_LEAK_CHECK = 100
# With no --timeout, an input is suspected after this long, or 20 times the slowest seed.
_LEAST_TIMEOUT_SECONDS = 0.1
_MOST_TIMEOUT_SECONDS = 10.0
_TIMEOUT_FACTOR = 20


class Observer(Protocol):
    def note(self, text: str) -> None: ...
    def found(self, finding: Finding) -> None: ...
    def progress(self, status: Status, budget: Budget) -> None: ...


@dataclass
class Plan:
    target: Target
    strategy: Strategy = field(default_factory=Strategy)
    budget: Budget = field(default_factory=Budget)
    seeds: Inputs = field(default_factory=lambda: Inputs([]))
    first_seeds: Sequence[Source] = ()  # what the first scan of `seeds` returned
    tokens: Sequence[bytes] = ()
    focus: str | None = None
    repeatable: bool = False  # True: no decision depends on the clock


@dataclass(frozen=True)
class Result:
    status: Status
    findings: list[Finding]
    failed: frozenset[str]  # ids of the findings that failed in this run, less the ignored ones


def run_campaign(plan: Plan, folder: Folder, observer: Observer) -> Result:
    budget = plan.budget
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(budget.catching_signals())
        worker = cleanup.enter_context(Worker(plan.target, plan.strategy.guide))
        replayer = cleanup.enter_context(Replayer(plan.target, lambda: budget.interrupted))
        worker.must_abandon = lambda: budget.interrupted
        budget.begin()
        try:
            worker.start()
        except Abandoned:
            return Result(folder.status(), [], frozenset())
        program = Program(worker.shared.modules())
        cleanup.callback(program.close)
        if not program.edge_count:
            raise SetupError(
                f"{plan.target.path} is not instrumented: it was linked with fairwing-cc, but none "
                "of it was compiled with it. Compile the harness and the code under test again"
            )
        return _Campaign(plan, folder, observer, worker, replayer, program).run()


def _stamp(target: Target) -> int | None:
    try:
        return target.path.stat().st_mtime_ns
    except OSError:
        return None


class _Campaign:
    def __init__(
        self,
        plan: Plan,
        folder: Folder,
        observer: Observer,
        worker: Worker,
        replayer: Replayer,
        program: Program,
    ) -> None:
        self._plan, self._budget = plan, plan.budget
        self._folder, self._observer = folder, observer
        self._worker, self._replayer, self._program = worker, replayer, program
        self._search = Search(plan.strategy, worker.shared.hits, program.cell)
        self._triage = Triage(folder, replayer, self._history, observer.found, self._note)
        conditions = repr((int(plan.strategy.guide), sorted(plan.target.environment.items())))
        self._ledger = Ledger(
            folder, program, worker.shared, self._search, self._triage.files, conditions
        )
        self._target_stamp = _stamp(plan.target)
        self._noted: set[str] = set()
        self._batches = 0
        self._next_save = self._next_seed_scan = 0.0
        self._focus_awaited = False

    def run(self) -> Result:
        plan, budget, triage = self._plan, self._budget, self._triage
        self._replayer.program.update(self._worker.shared.modules())
        self._worker.must_abandon = budget.must_abandon
        self._worker.leak_checks = _FIRST_LEAK_CHECKS
        self._search.tokens.add(plan.tokens)
        if plan.focus:
            self._search.agenda.focus_on(self._program.edges_at(plan.focus))
        with contextlib.suppress(Abandoned):
            for record in list(triage.files.records.values()):
                triage.recheck(record)
            triage.resume_suspects()
            if triage.files.records:  # a stored hang alone can take seconds
                budget.begin()
            self._drive(self._load())
            self._drive(self._search.jobs())
        self._ledger.save(budget)
        with contextlib.suppress(Abandoned):
            while triage.has_work and not budget.interrupted:
                triage.work()
        status = self._ledger.save(budget, final=True)
        return Result(status, triage.files.findings(), self._failed())

    def _failed(self) -> frozenset[str]:
        return frozenset(self._triage.failed - self._budget.ignored)

    def _is_over(self) -> bool:
        return self._budget.is_spent() or (self._budget.stop_on_finding and bool(self._failed()))

    def _history(self) -> list[bytes]:
        return [entry.data for entry in self._search.corpus.entries.values()]

    def _note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._observer.note(text)

    def _drive(self, job: Job[None]) -> None:
        with contextlib.suppress(StopIteration):
            batch = next(job)
            while not self._is_over():
                batch = job.send(self._run(batch))
                self._attend()

    def _load(self) -> Job[None]:
        """Features hold for one build, so every run measures the stored inputs again."""
        yield RunBatch([b""])
        stored = Inputs([self._folder.corpus]).scan()
        limit = yield from self._measure(stored, stored=True)
        self._ledger.corpus_is_measured = True
        self._search.corpus.refinements = 0  # those were counted when they first happened
        self._ledger.save(self._budget)  # ties entries to their files, before any is replaced
        limit = max(limit, (yield from self._measure(self._plan.first_seeds)))
        if not self._plan.target.timeout_seconds:
            self._worker.timeout_seconds = max(_LEAST_TIMEOUT_SECONDS, limit)
            if self._plan.repeatable:  # a pause of the machine must not pass for a hang
                self._worker.timeout_seconds = max(1.0, self._worker.timeout_seconds)
            self._replayer.allow(2 * self._worker.timeout_seconds)
        if self._plan.focus and not self._search.agenda.focus_is_reached:
            self._focus_awaited = True
            self._note(
                f"nothing reaches {self._plan.focus} yet; fuzzing as usual until something does"
            )

    def _measure(self, sources: Sequence[Source], stored: bool = False) -> Job[float]:
        """Runs them, shortest first. Returns a time limit that suits them."""
        limit = 0.0
        ordered = sorted(sources, key=lambda source: source.size)
        for chunk in read_in_chunks(ordered, self._plan.strategy.max_length, self._note):
            inputs = [data for _, data in chunk]
            for data in inputs if stored else ():
                self._ledger.files.note_present(data)
            while inputs:
                outcome = yield RunBatch(inputs)
                inputs = inputs[outcome.steps_begun :]
                if not outcome.failure:
                    # One input may have taken nearly all of the batch's time.
                    mean = outcome.run_seconds / max(1, outcome.executions)
                    limit = max(limit, _TIMEOUT_FACTOR * mean, 2 * outcome.run_seconds)
        return min(limit, _MOST_TIMEOUT_SECONDS)

    def _retry_slow(self, data: bytes) -> Job[None]:
        """A limit that Fairwing chose gives way to an input that is slow but reaches new code."""
        worker, edges = self._worker, self._search.corpus.edge_count
        usual, worker.timeout_seconds = worker.timeout_seconds, self._replayer.confirming_seconds
        outcome = yield RunBatch([data])
        is_worth_it = self._search.corpus.edge_count > edges
        worker.timeout_seconds = max(usual, 2 * outcome.run_seconds * is_worth_it)
        self._replayer.allow(2 * worker.timeout_seconds)

    def _run(self, batch: Batch) -> Outcome:
        worker, budget, search = self._worker, self._budget, self._search
        shared = worker.shared
        shared.tokens.extend(search.tokens.take_fresh())
        max_seconds = min(_SAVE_SECONDS, budget.seconds - budget.elapsed)
        if self._plan.repeatable:
            max_seconds = budget.seconds - budget.elapsed
        elif isinstance(batch, HavocBatch):
            max_seconds = LONGEST_BATCH_SECONDS
        if batch.observe_only:
            return worker.run(batch, max_seconds=max_seconds)
        outcome = worker.run(batch, budget.executions_left, max_seconds)
        budget.executions_used += outcome.executions
        if self._plan.repeatable:
            outcome.seconds = search.estimate_seconds(outcome)
        if shared.struct.module_count > len(self._program.modules):
            self._program.update(shared.modules())
            self._replayer.program.update(shared.modules())
            self._ledger.restore_hit_counts()

        for admission in search.take(outcome):
            shared.donors.extend([admission.entry.data])
            if len(admission.new_edges):
                budget.last_new_edge = time.monotonic()
        if len(shared.donors) > 2 * len(search.corpus.entries) + 16:
            shared.donors.clear()
            shared.donors.extend(self._history())
        if outcome.failure and LEAK_CHECK_IS_BROKEN in outcome.failure.output:
            self._replayer.checks_leaks, worker.leak_checks = False, 0
            self._note("leaks cannot be checked here: LeakSanitizer needs to use ptrace")
        elif outcome.failure and _stamp(self._plan.target) != self._target_stamp:
            self._triage.put_off(outcome.failure)
            self._ledger.save(budget, final=True)
            raise SetupError(
                f"{self._plan.target.path} was rebuilt or removed during the run, so a failure "
                "cannot be examined. Everything is saved; run the same command again"
            )
        elif outcome.failure:
            self._triage.record(outcome.failure)
        self._batches += 1
        if self._batches % _BATCHES_PER_LEAK_CHECK == 0 and self._replayer.checks_leaks:
            worker.leak_checks = min(worker.leak_checks + 1, _FIRST_LEAK_CHECKS)
        return outcome

    def _attend(self) -> None:
        """Everything that goes by the clock, and so must not influence the search."""
        budget, triage = self._budget, self._triage
        while triage.has_work and triage.seconds < _TRIAGE_SHARE * budget.elapsed:
            triage.work()
            if budget.is_spent():
                break
        while triage.slow_inputs and not self._plan.target.timeout_seconds:
            self._search.interpose(self._retry_slow(triage.slow_inputs.pop()))
        if budget.elapsed < self._next_save:
            return
        self._next_save = budget.elapsed + _SAVE_SECONDS
        self._observer.progress(self._ledger.save(budget), budget)
        if self._focus_awaited and self._search.agenda.focus_is_reached:
            self._note(f"{self._plan.focus} is reached; masks now aim at it")
        if self._worker.recycled:
            self._note(GROWTH_NOTE)
        if self._worker.failed_starts:
            self._note(
                "the target sometimes dies at start-up, before any input, and is started again; "
                "old sanitizers do that where addresses are highly randomised"
            )
        if self._ledger.corpus_is_measured and budget.elapsed > self._next_seed_scan:
            self._take_new_seeds()

    def _take_new_seeds(self) -> None:
        began = self._budget.elapsed
        try:
            sources = self._plan.seeds.scan() if self._plan.seeds.have_changed() else []
        except SetupError as error:
            self._note(str(error))
            return
        self._next_seed_scan = began + (self._budget.elapsed - began) / _SEED_SCAN_SHARE
        if sources:
            self._search.interpose(self._measure(sources))
