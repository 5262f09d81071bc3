"""Runs inputs in a clean process, apart from the campaign's own worker."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, Self

from fairwing.abi.protocol import C
from fairwing.binary.graph import Graph
from fairwing.binary.program import Program
from fairwing.binary.symbolizer import Symbolizer
from fairwing.compiler.toolchain import find_symbolizer
from fairwing.confinement.starting import Starter
from fairwing.errors import SetupError
from fairwing.model.batches import Failure, HavocBatch, Outcome, RunBatch
from fairwing.model.checksums import Checksum
from fairwing.model.findings import Signature
from fairwing.model.messages import Account
from fairwing.model.observations import Observation
from fairwing.model.ways import Way
from fairwing.targets.target import Target
from fairwing.triage.group.diagnosis import Diagnoser, Diagnosis
from fairwing.worker.limits.time_limits import (
    FIRST_CALL_SECONDS,
    MEASURING_SECONDS,
    PATIENT_SECONDS,
    TimeLimits,
)
from fairwing.worker.shared import SharedMemory
from fairwing.worker.worker import Abandoned, Worker

LEAK_CHECK_IS_BROKEN = "LeakSanitizer has encountered a fatal error"
# Set-up and a hang look alike until one ends, and set-up shows early. So this many hangs are given
# longer; a guess.
_PATIENT_REPLAYS = 2
_TIMINGS = 3  # of one input, of which the quickest counts


class Failed(NamedTuple):
    position: int  # of the input, among those that were replayed
    diagnosis: Diagnosis
    data: bytes  # that input, with any checksums mended


class Examiner(Protocol):
    """An oracle."""

    def wrong_among(
        self, inputs: Sequence[bytes], way: Way, must_abandon: Callable[[], bool]
    ) -> Iterator[tuple[int, Failure]]: ...


class Replayer(contextlib.ExitStack):
    def __init__(
        self,
        target: Target,
        must_abandon: Callable[[], bool] = lambda: False,
        registry: SharedMemory | None = None,
        limits: TimeLimits | None = None,
    ) -> None:
        """`registry` is the campaign's, whose modules a report may name."""
        self.target, self.limits = target, limits or TimeLimits(target.options.timeout)
        self.known_hangs: list[Signature] = []  # which are no set-up
        self.checks_leaks = True
        self.was_abandoned = must_abandon  # if so, a replay that showed no failure means nothing
        self._patient_replays = _PATIENT_REPLAYS
        super().__init__()
        # LeakSanitizer loses track of a forked process's stack and reports false leaks there, so
        # a leak is believed only from a process that was started afresh.
        self._forking = self.enter_context(Worker(target, registry=registry, limits=self.limits))
        self._fresh = self.enter_context(
            Worker(target, forks=False, registry=self._forking.registry, limits=self.limits)
        )
        self._oracle: tuple[Examiner, Way] | None = None
        self._revision = 0
        self._graph: tuple[Graph, int] | None = None  # and the revision that it is of
        self._show: Callable[[str, str], None] | None = None
        self._forking.shared.struct.is_replayer = self._fresh.shared.struct.is_replayer = 1
        self._forking.must_abandon = self._fresh.must_abandon = must_abandon
        self._program = Program()
        self.callback(self._program.close)
        symbolizer = Symbolizer(find_symbolizer())
        self.callback(symbolizer.close)
        self._diagnoser = Diagnoser(self._program, symbolizer, target.account)

    @property
    def diagnoser(self) -> Diagnoser:
        """Knows every module that has been loaded so far."""
        self._update_program()
        return self._diagnoser

    @property
    def graph(self) -> Graph:
        """Of the same modules."""
        self._update_program()
        if not self._graph or self._graph[1] != self._revision:
            self._graph = Graph(self._program.table_sets), self._revision
        return self._graph[0]

    def _update_program(self) -> None:
        if (revision := self._forking.registry.revision()) != self._revision:
            self._revision = revision
            self._program.update(self._forking.registry)

    @property
    def notes(self) -> list[str]:
        return [*self._forking.notes, *self.starter.notes().values()]

    @property
    def starter(self) -> Starter:
        return self._forking.starter

    @property
    def skipped(self) -> int:
        """How many inputs never got as far as the test."""
        return int(self._forking.shared.struct.skipped)

    def with_oracle(self, oracle: Examiner, way: Way) -> Self:
        """On the same processes. An input that passes there is then put to the oracle."""
        other = copy.copy(self)
        other._oracle = oracle, way
        return other

    def wrong_among(self, inputs: Sequence[bytes]) -> Iterator[Failed]:
        """What the oracle finds, if there is one, among inputs that have passed."""
        if not self._oracle:
            return
        oracle, way = self._oracle
        with contextlib.suppress(Abandoned):
            for position, failure in oracle.wrong_among(inputs, way, self.was_abandoned):
                if inputs[1:]:  # so that the account is of this one
                    self._run_alone(inputs[position], (), self.limits.confirming)
                yield Failed(position, self._diagnosed(failure), inputs[position])

    def _diagnosed(self, failure: Failure) -> Diagnosis:
        """Of an oracle's failure, on the input that was run last."""
        diagnosis = self.diagnoser.diagnose(failure)
        core, marks = diagnosis.signature
        signature = Signature((*core, "fault"), marks)  # the same crash with none is another bug
        if failure.wrong:
            signature = Signature((failure.wrong.kind, *failure.wrong.names))
        report = diagnosis.report._replace(account=self._forking.account())
        return diagnosis._replace(
            report=report, signature=signature, access=None, build=self.target.path
        )

    def show_output(self, show: Callable[[str, str], None]) -> None:
        """From the first replay on, `show` gets the target's standard output and error."""
        self._show = show
        self._forking.keep_standard_output()

    def replay(
        self, inputs: Sequence[bytes], timeout_seconds: float | None = None
    ) -> Failed | None:
        """Runs the inputs in order in one process, until one fails."""
        timeout_seconds = timeout_seconds or self.limits.replay
        result = self.replay_in_haste(inputs, timeout_seconds)
        if not result or not self._may_be_set_up(result.diagnosis):
            return result
        self._patient_replays -= 1
        if self.limits.set_up < timeout_seconds:
            self._wait_for_set_up([b""], timeout_seconds, FIRST_CALL_SECONDS)
        patient = self._wait_for_set_up(inputs, timeout_seconds, PATIENT_SECONDS)
        if patient and patient.diagnosis.report.kind in ("timeout", "oom"):
            self.known_hangs.append(result.diagnosis.signature)
            return result
        return patient

    def _wait_for_set_up(
        self, inputs: Sequence[bytes], timeout_seconds: float, more_seconds: float
    ) -> Failed | None:
        """Keeps as much of the added time as set-up proves to need."""
        result = self.replay_in_haste(inputs, timeout_seconds, more_seconds)
        passed_limit = result and result.diagnosis.report.kind in ("timeout", "oom")
        if (set_up := self._forking.watchdog.set_up) and not passed_limit:
            self.limits.allow_set_up(set_up.seconds)
        return result

    def _may_be_set_up(self, diagnosis: Diagnosis) -> bool:
        return (
            diagnosis.report.kind == "timeout"
            and self._patient_replays > 0
            and not self.limits.is_hasty
            and not self.target.has_process_per_input  # then each is a first call
            and not any(map(diagnosis.signature.matches, self.known_hangs))
        )

    def replay_in_haste(
        self,
        inputs: Sequence[bytes],
        timeout_seconds: float,
        patience_seconds: float = 0,
        checksums: Sequence[Checksum] = (),
    ) -> Failed | None:
        """The same, but any timeout is believed. These `checksums` are mended."""
        batch = RunBatch(inputs, timeout_seconds=timeout_seconds, patience_seconds=patience_seconds)
        batch.mends = bool(checksums)
        for worker in (self._forking, self._fresh):
            worker.shared.set_checksums(checksums)
        result = self._replay_in(self._forking, batch)
        if result and result.diagnosis.report.kind == "leak":
            until_leak = replace(batch, inputs=inputs[: result.position + 1])
            result = self._replay_in(self._fresh, until_leak)
        if result or not self._oracle:
            return result
        if checksums and len(inputs) == 1:
            inputs = [self._forking.shared.current_input()]
        return next(self.wrong_among(inputs), None)

    def call_of(self, data: bytes) -> str | None:
        """The call that it makes now, even if it passes. None if it has no source, or makes none.

        Compare it with a finding's `arguments` by `model.calls.is_same_call`.
        """
        return self.try_alone(data, self.limits.confirming)[1].source or None

    def try_alone(self, data: bytes, seconds: float) -> tuple[Diagnosis | None, Account]:
        """How it fails, if it does, and the calls that it makes. Leaks are not looked for."""
        failure = self._run_alone(data, (), seconds).failure
        wrong = (each.diagnosis for each in self.wrong_among([data]))
        diagnosis = self.diagnoser.diagnose(failure) if failure else next(wrong, None)
        return diagnosis, self._forking.account()

    def observe(
        self, data: bytes, seconds: float, checksums: Sequence[Checksum], checks_leaks: bool
    ) -> tuple[Observation, Failure | None]:
        """What it does, and how it fails if it does. The process lasts until an input ends it."""
        worker = self._forking
        worker.leak_checks = int(checks_leaks and self.checks_leaks)
        worker.shared.set_checksums(checksums)
        outcome = worker.run(
            RunBatch([data], True, timeout_seconds=seconds, mends=bool(checksums), logs_values=True)
        )
        self._update_program()
        modules = [each.module for each in self._program.modules]
        return worker.shared.observation(outcome, modules), outcome.failure

    def restart(self) -> None:
        """So that the next input to be observed has a process that has run no other."""
        self._forking.restart()

    def custom_mutant(self, data: bytes, seed: int) -> bytes | None:
        """From the target's mutator, whose calls of LLVMFuzzerMutate all delete something.

        None if it has none, or if that fails on this input, as it may if it parses it.
        """
        worker = self._forking
        if not worker.shared.struct.has_custom_mutator:
            return None
        deletions, depths = (bytes([each]) * C.FW_CHOICES for each in (C.FW_DELETE_BLOCK, 1))
        size = len(data)
        try:
            worker.run(HavocBatch(data, 0, seed, deletions, depths, size, size, observe_only=True))
        except SetupError:
            return None
        return worker.shared.current_input()

    def seconds_of(self, data: bytes, checksums: Sequence[Checksum]) -> float | None:
        """None if it fails, or takes too long to be timed several times."""
        timings = []
        for _ in range(_TIMINGS):
            if (outcome := self._run_alone(data, checksums, MEASURING_SECONDS)).failure:
                return None
            timings.append(outcome.run_seconds / max(1, outcome.executions))
        return min(timings)

    def peak_bytes_of(self, data: bytes, checksums: Sequence[Checksum]) -> float | None:
        outcome = self._run_alone(data, checksums, self.limits.confirming)
        return None if outcome.failure else self._forking.peak_bytes()

    def _run_alone(self, data: bytes, checksums: Sequence[Checksum], seconds: float) -> Outcome:
        worker = self._forking
        worker.restart()
        worker.leak_checks = 0
        worker.shared.set_checksums(checksums)
        return worker.run(RunBatch([data], timeout_seconds=seconds, mends=bool(checksums)))

    def leak_in(self, inputs: Sequence[bytes]) -> bool:
        """Whether any of them may leak, at the cost of a single check."""
        worker = self._fresh
        worker.restart()
        for checks in (0, 1):  # a check sees all that has leaked before it
            worker.leak_checks = checks
            if failed := self._run(
                worker, RunBatch(inputs, timeout_seconds=self.limits.confirming)
            ):
                return failed[1].limit is None
        return False

    def _replay_in(self, worker: Worker, batch: RunBatch) -> Failed | None:
        inputs = batch.inputs
        worker.restart()
        worker.leak_checks = len(inputs) if self.checks_leaks else 0
        failed = self._run(worker, batch)
        set_up = worker.watchdog.set_up
        if not failed and set_up and set_up.data in inputs:  # set-up is not slow a second time
            again = worker.run(replace(batch, inputs=[set_up.data])).failure
            failed = (inputs.index(set_up.data), again) if again and again.limit else None
        if not failed and len(inputs) == 1 and worker.peaked_over_memory():
            failed = 0, Failure(inputs[0], "memory", 0, "", build=self.target.path)
        if failed and LEAK_CHECK_IS_BROKEN in failed[1].output and self.checks_leaks:
            self.checks_leaks = False
            return self._replay_in(worker, batch)
        if not failed:
            return None
        position, failure = failed
        data = failure.data if batch.mends else inputs[position]
        return Failed(position, self.diagnoser.diagnose(failure), data)

    def _run(self, worker: Worker, batch: RunBatch) -> tuple[int, Failure] | None:
        done = 0
        while done < len(batch.inputs) and not worker.must_abandon():
            outcome = worker.run(replace(batch, inputs=batch.inputs[done:]))
            done += outcome.steps_begun
            if self._show and worker is self._forking:
                printed, errors = worker.take_printed()
                self._show(printed, "" if outcome.failure else errors)  # the report has those
            if outcome.failure:
                return max(0, done - 1), outcome.failure
            self._diagnoser.note_passing(worker.take_printed()[1])
        return None
