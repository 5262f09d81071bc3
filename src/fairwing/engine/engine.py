"""The engine as its hosts see it: give it jobs, run it, and read its results."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

from fairwing.abi import abilities
from fairwing.binary.builds import gates_only_in
from fairwing.binary.program import Program
from fairwing.engine.host import Host
from fairwing.engine.intake import Intake, route_of
from fairwing.engine.loop import Feed, Loop
from fairwing.engine.plan import Plan
from fairwing.engine.results import Results
from fairwing.engine.staleness import Staleness
from fairwing.engine.threads import Threads
from fairwing.errors import SetupError
from fairwing.model.batches import Failure, Job, Mask, RunBatch
from fairwing.model.features import Goal
from fairwing.model.program import ModuleKind
from fairwing.model.ways import OracleName
from fairwing.oracles.oracle import Context, Oracle
from fairwing.search.mutate.masks import find_mask
from fairwing.search.schedule.scheduler import Scheduler
from fairwing.search.search import Search
from fairwing.search.state import TargetInfo
from fairwing.store.inputs import Source, read_in_chunks
from fairwing.targets.target import Target
from fairwing.worker.checking.screening import Screening
from fairwing.worker.pool import WorkerPool
from fairwing.worker.worker import Worker

_HOOKS_NOTE = (
    "{} has the compiler's own coverage hooks in place of Fairwing's probes, so reading its tables "
    "gives no feedback and its edges have no lines. Build it with fairwing-cc and a clang that has "
    "a shared libLLVM to get both"
)


@contextlib.contextmanager
def started(plan: Plan, host: Host) -> Iterator["Engine"]:
    """Raises Abandoned if the run is interrupted while the target starts."""
    guide = plan.options.guide
    with WorkerPool(plan.target, guide, plan.jobs, plan.checks, plan.repeatable) as pool:
        pool.first.must_abandon = lambda: plan.budget.interrupted
        for worker in (pool.first, *pool.members[0].checks):
            worker.start()
        with contextlib.closing(Program(pool.first.registry)) as program:
            if not (fuller := _fuller_build(plan, pool, program, host)):
                yield Engine(plan, host, pool, program)
                return
    plan.target, plan.checks = fuller, [at for at in plan.builds if at.path != fuller.path]
    with started(plan, host) as engine:
        yield engine


def _open_oracles(plan: Plan, pool: WorkerPool, host: Host) -> dict[OracleName, Oracle]:
    """Each worker gets a set. Returns one for the host's thread, which a lone worker shares."""
    first = pool.first  # whose `must_abandon` follows the phases of the run
    context = Context(first.limits, lambda: first.must_abandon(), host.note, plan.repeatable)
    for member in pool.members:
        oracles = pool.enter_context(plan.oracles.opened(context))
        if screens := [oracles[name] for name in plan.oracles.wanted]:
            member.screening = Screening(member.worker, screens, plan.repeatable)
        for screen in screens if member is pool.members[0] else ():
            screen.start()
    return oracles if plan.jobs == 1 else pool.enter_context(plan.oracles.opened(context))


def _fuller_build(plan: Plan, pool: WorkerPool, program: Program, host: Host) -> Target | None:
    """A checking build with code that the searched one lacks, so that it is searched instead."""
    if plan.target.has_calls:  # in a whole library, the optimiser alone leaves some such place
        return None
    for build, worker in zip(plan.checks, pool.members[0].checks, strict=True):
        if plan.target.is_plain and not build.is_plain:
            with contextlib.closing(Program(worker.registry)) as other:
                if place := next(gates_only_in(other, program), None):
                    host.note(
                        f"only {build.name} has the comparisons at {place.file}:{place.line}, so "
                        "that build is searched, which is slower"
                    )
                    return build
    return None


class Engine:
    def __init__(self, plan: Plan, host: Host, pool: WorkerPool, program: Program) -> None:
        self.plan, self.budget, self.host, self.program = plan, plan.budget, host, program
        # For replays to share.
        self.limits, self.registry = pool.first.limits, pool.first.registry
        self.registries = {each.target.path: each.registry for each in pool.workers}  # by build
        self.unloaded = 0  # inputs that are waiting to be measured
        self.hints = pool.first.hints
        self.oracles = _open_oracles(plan, pool, host)
        shared, route = pool.first.shared, route_of(plan, program)
        self.missing_focus = route.missing
        info = TargetInfo(
            pool.hits,
            program.cell,
            self.registry.site_kinds,
            bool(shared.struct.has_custom_mutator),
            route,
            program.literals,
            not plan.repeatable,
            abilities.switched_off(),
            plan.target.has_calls,
            bool(shared.struct.has_value_mutator),
            plan.target.buffer_offsets(),
        )
        self._pool, self._search = pool, Search(plan.options, info)
        self._intake = Intake(plan, pool, program, self._search)
        self.staleness = Staleness(self._intake, host)
        self._loop = Loop(self._intake, host)
        self._exit_status, self._has_threads = 0, False
        self._feed: Feed | None = None  # of the search, with one worker
        self.results = Results(self._intake)
        self.results.add_tokens([*plan.tokens, *self.hints.tokens])
        for member in pool.members:
            member.worker.must_abandon = self.budget.must_abandon
        for worker in pool.workers:
            worker.leak_checks = plan.leak_checks
            worker.watchdog.wants_memory_stack = plan.wants_memory_stack
            worker.shared.struct.max_length = plan.options.max_len

    @property
    def seconds(self) -> float:
        """That batches have taken. In a run that must repeat, they are counted and not timed."""
        return self._search.seconds

    def draw_seed(self) -> int:
        """For another search."""
        return self._search.state.chance.getrandbits(64)

    def on_entry(self, call: Callable[[bytes], None]) -> None:
        self._intake.on_entry = call

    def stop_checking_leaks(self) -> None:
        self._intake.renews_leak_checks = False
        for worker in self._pool.workers:
            worker.leak_checks = 0

    def run(self, job: Job[object]) -> None:
        """On the first worker, until it is done or the host says that the run is over."""
        self._serve(Feed(Scheduler(self._search), job), self.host.is_over)

    def run_aside(self, stage: str, job: Job[object], deadline: float) -> bool:
        """The same outside the budget, for what other machines found. False if the time ran out."""
        feed = Feed(Scheduler(self._search), job, deadline)
        feed.scheduler.turn.stage = stage
        self._serve(feed, lambda: time.monotonic() >= deadline)
        return not feed.batch

    def submit(self, stage: str, job: Job[object]) -> None:
        """To be run between two turns of the search."""
        self._search.submitted.append((stage, job))

    def run_submitted(self, seconds_each: float) -> None:
        """For a host that never fuzzes."""
        while self._search.submitted:
            self.run_aside(*self._search.submitted.popleft(), time.monotonic() + seconds_each)

    def fuzz(self) -> None:
        """On every worker, until the host says that the run is over. One worker can go on later."""
        if "staleness" not in abilities.switched_off():
            self._intake.after_batch = self.staleness.attend
        if self.plan.jobs > 1:
            self._has_threads = True
            Threads(self._intake, self._loop, self.host, self._retire).run()
        else:
            scheduler = Scheduler(self._search)
            self._feed = self._feed or Feed(scheduler, scheduler.jobs())
            self._serve(self._feed, self.host.is_over)

    def last_suspects(self) -> list[Failure]:
        """After the search: the oracles', among the kept inputs that they had no time for."""
        screenings = filter(None, (member.screening for member in self._pool.members))
        return [suspect for each in screenings for suspect in each.finish()]

    @contextlib.contextmanager
    def paused(self) -> Iterator[float]:
        """For a host's `attend`: workers and clock stand still. Gives the time on that clock."""
        self._loop.may_run.clear()
        try:
            if not self._has_threads:
                self._pool.members[0].rest()
            with self.budget.stopped():
                yield self.budget.elapsed
        finally:
            self._loop.may_run.set()

    def retire(self) -> int:
        """The worst exit status of the workers, if the plan retires them."""
        self._retire(self._pool.first)
        return self._exit_status

    def _serve(self, feed: Feed, is_over: Callable[[], bool]) -> None:
        self._loop.serve(self._pool.members[0], [feed], is_over)

    def _retire(self, worker: Worker) -> None:
        if self.plan.retires_workers() and not self._intake.failures:
            status = worker.retire()
            with self._intake.lock:
                self._exit_status = max(self._exit_status, status)

    def first_call(self) -> Job[None]:
        """Runs the empty input. Only then is it known whether hooks or probes give any feedback."""
        first = self._pool.first
        first.must_abandon = lambda: self.budget.interrupted
        yield from self.limits.first_call()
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
            self.staleness.note_seed(inputs[-1])
            seeks_breadth = self._search.state.seeks_breadth(inputs[-1])
            while inputs:
                outcome = yield RunBatch(inputs, seeks_breadth=seeks_breadth)
                inputs = inputs[outcome.steps_begun :]
                self.unloaded -= outcome.steps_begun
                if not outcome.failure:
                    self.limits.note_seeds(outcome)
        self.unloaded = 0

    def retry_slow(self, data: bytes) -> Job[None]:
        """A limit that Fairwing chose gives way to an input that is slow but reaches new code."""
        corpus = self._search.state.corpus
        edges = corpus.edge_count
        outcome = yield RunBatch([data], timeout_seconds=self.limits.confirming)
        if corpus.edge_count > edges:
            self.limits.allow_slow_input(outcome.run_seconds)

    def mask(self, data: bytes, goal: Goal, max_probes: int) -> Job[Mask]:
        return find_mask(data, goal, self._search.state.chance, max_probes)
