"""Notices a process that has stopped depending on its input, and shortens its life.

One that has run out of descriptors, or whose stream stays at its end, gives up at the same early
place on inputs that a new process tells apart. That is what is measured, whatever the cause.
"""

import contextlib
from collections.abc import Sequence

from fairwing.abi.protocol import C
from fairwing.engine.host import Host
from fairwing.engine.intake import Intake
from fairwing.model.batches import DryRunBatch, Job, RunBatch
from fairwing.model.features import Trace
from fairwing.worker.worker import Abandoned, Worker

# All are guesses.
_FIRST_TEST, _GROWTH = 500, 2  # in executions
_MOST_SECONDS_BETWEEN_TESTS = 5.0
_SAMPLES = 6  # entries that are run for one test
_MARGIN = 4  # between the age at which it was seen to be stale, and its lifetime
_LEAST_LIFETIME = 16  # of a harness; a batch with fewer executions gets nowhere
_MOST_TRIED = 4096  # inputs, to find the age at which it goes stale
_ANY_TEXT = b"an input that is not empty\n"


def _edges(trace: Trace) -> frozenset[int]:
    return frozenset(trace.slots[: trace.edge_count].tolist())


class Staleness:
    def __init__(self, intake: Intake, host: Host) -> None:
        self._intake, self._host, self._first = intake, host, intake.pool.first
        self._seed = b"" if self._first.shared.struct.has_custom_mutator else _ANY_TEXT
        self._due, self._due_seconds = _FIRST_TEST, _MOST_SECONDS_BETWEEN_TESTS
        self._cleared: set[int] = set()  # numbers of paths that a new process has had too
        self.problem: str | None = None  # why restarts cannot help

    def note_seed(self, data: bytes) -> None:
        self._seed = data or self._seed

    def attend(self) -> None:
        search, executions = self._intake.search, self._intake.plan.budget.executions_used
        if executions >= self._due or (search.seconds > self._due_seconds and executions > 1):
            self._due = max(self._due, _GROWTH * executions)
            self._due_seconds = search.seconds + _MOST_SECONDS_BETWEEN_TESTS
            if self._first.limits.lifetime != 1 and not self.problem and not search.submitted:
                search.submitted.append(("probes", self._test()))

    def _test(self) -> Job[None]:
        state = self._intake.search.state
        entries = filter(state.can_work_on, state.corpus.entries.values())
        paths = {each.edge_set: each.data for each in entries}
        known = list(dict.fromkeys(paths.values()))
        known = known[:: -(-len(known) // _SAMPLES) or 1]
        # With one path, the process may have gone stale before the corpus could show another.
        inputs = known if len(known) > 1 else list(dict.fromkeys([*known, b"", self._seed]))
        outcome = yield DryRunBatch(inputs, C.FW_REQUEST_TRACE)
        if outcome.failure or len(outcome.dry_runs) < len(inputs):
            return
        aged = list(map(_edges, outcome.dry_runs))
        count, target = len(set(aged)), self._first.target
        # The first entry of a process may differ only by what is set up once.
        may_be_stale = count <= (len(inputs) + 1) // 2 and len(inputs) > 1
        is_cheap = len(known) > 2 or not target.needs_tear_down
        if may_be_stale and is_cheap and len(paths) not in self._cleared:
            self._cleared.add(len(paths))
            with Worker(target, registry=self._first.registry, limits=self._first.limits) as spare:
                spare.must_abandon = self._intake.plan.budget.must_abandon
                with contextlib.suppress(Abandoned):
                    self._compare(spare, inputs, aged)

    def _compare(self, spare: Worker, inputs: list[bytes], aged: list[frozenset[int]]) -> None:
        fresh = [self._edges_after(spare, [], data) for data in inputs]
        if None in fresh or len(set(fresh)) <= len(set(aged)):
            return
        at = max(range(len(inputs)), key=lambda at: len((fresh[at] or set()) - aged[at]))
        age = max(worker.age for worker in self._intake.pool.workers)
        count = 1
        while count <= min(age, _MOST_TRIED):
            others = [each for each in inputs if each != inputs[at]]  # or a cache would answer
            if self._edges_after(spare, (others * count)[:count], inputs[at]) == aged[at]:
                age = count
                break
            count *= _MARGIN
        self._shorten_life(max(1, min(age, self._first.limits.lifetime or age) // _MARGIN))

    def _edges_after(
        self, spare: Worker, earlier: Sequence[bytes], data: bytes
    ) -> frozenset[int] | None:
        budget = self._intake.plan.budget
        if budget.executions_left <= len(earlier):
            return None
        spare.start()
        spare.restart()
        outcomes = [spare.run(RunBatch(earlier, observe_only=True))] if earlier else []
        if not any(each.failure for each in outcomes):
            outcomes.append(spare.run(DryRunBatch([data], C.FW_REQUEST_TRACE, observe_only=True)))
        executions = sum(each.executions for each in outcomes)
        budget.executions_used += executions
        self._intake.search.totals["probes"].executions += executions
        return _edges(outcomes[-1].dry_runs[0]) if outcomes[-1].dry_runs else None

    def _shorten_life(self, lifetime: int) -> None:
        limits, target = self._first.limits, self._first.target
        cause = (
            "after some inputs, the target runs the same code whatever it is given, as when it has "
            "run out of file descriptors or a stream stays at its end"
        )
        if lifetime < _LEAST_LIFETIME and not target.has_process_per_input:
            self.problem = f"{cause}. Have each input undo what it changes"
            return
        if not limits.lifetime:
            self._host.note(f"{cause}. It is now restarted that often, which is slower")
        limits.lifetime = lifetime
        self._cleared.clear()
        self._due = self._intake.plan.budget.executions_used + _FIRST_TEST
