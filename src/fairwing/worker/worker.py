"""A worker that outlives its processes: it runs batches, watches them, and restarts."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from fairwing.abi.protocol import C, ffi
from fairwing.confinement.starting import Starter
from fairwing.credentials import Secrets
from fairwing.errors import SetupError
from fairwing.model.batches import (
    DryRunBatch,
    EditBatch,
    Failure,
    HavocBatch,
    Outcome,
    Request,
    RunBatch,
)
from fairwing.model.features import Guide
from fairwing.model.messages import Account, read_hints, without_messages
from fairwing.targets.target import Target
from fairwing.worker.limits.patience import LOOK_SECONDS, Patience
from fairwing.worker.limits.time_limits import TimeLimits
from fairwing.worker.limits.watchdog import TICK_SECONDS, Limit, Watchdog
from fairwing.worker.process import process, start_up
from fairwing.worker.process.suspending import awake_clock, stopping_with_us
from fairwing.worker.shared import SharedMemory

_MOST_FIRST_TICK_SECONDS = 0.06
_EXIT_SECONDS = 20.0
_SUSPICIOUS_SECONDS = 0.5  # for an execution that is cut off at the end of the run
_START_SECONDS = 120.0
# Sanitizers can die at random on start-up where address randomisation is high: about 1 start in 4.
_START_ATTEMPTS = 8
_MAX_IDLE_DEATHS = 50
_HINT_BYTES = 6 << 20  # holds the seeds and the functions of a large package
_UNLIMITED = 1 << 62
_REPORT = re.compile(r"(ERROR|WARNING): (\w+Sanitizer|Fairwing): |: runtime error: ")
_NO_STEPS = np.zeros(0, np.bool_)

# Of a batch. It is "over" if the process has replied, or has ended by itself.
_Ending = Limit | Literal["over", "cut", "abandoned"]


class Abandoned(Exception):
    """The run had to end while the target was still starting."""


class Worker(contextlib.ExitStack):
    def __init__(
        self,
        target: Target,
        guide: Guide = Guide.ALL,
        forks: bool = True,
        registry: SharedMemory | None = None,
        limits: TimeLimits | None = None,
    ) -> None:
        """With another worker's `registry`, this one numbers its slots as that one does."""
        self.target, self.limits = target, limits or TimeLimits(target.options.timeout)
        super().__init__()
        self.starter = self.enter_context(Starter(target.confinement, target.path))
        self.shared = SharedMemory(guide, Secrets(target.confinement.secrets))
        self.callback(self.shared.close)
        self.registry = registry or self.shared
        self._descriptors = [self.shared.descriptor]
        struct = self.shared.struct
        struct.never_fork, struct.as_libfuzzer = not forks, target.reports_by_itself
        struct.only_ascii = target.options.only_ascii
        if registry:
            struct.registry_descriptor = registry.descriptor
            self._descriptors.append(struct.registry_descriptor)
        self._input_path = None
        struct.feed = target.feed
        if target.feed == C.FW_FEED_FILE:
            self._input_path = self.enter_context(process.input_file(target.options.suffix))
            struct.input_path = bytes(self._input_path)
        self._more_environment: dict[str, str] = {}
        self.leak_checks = 0  # that are left; each batch may use them all
        self.notes: list[str] = []  # from the target's side, about its start
        self.hints = target.hints()
        self.recycled = 0  # times that memory passed the limit between executions
        # Called while a batch runs long. True: give up even on the execution under way.
        self.must_abandon: Callable[[], bool] = lambda: False
        self.failed_starts = 0
        self._output = process.CapturedOutput(self.shared.secrets)
        self.watchdog = Watchdog(self.shared, self.registry, self._output, target.options.memory)
        self._patience = Patience(self.shared, self.registry)
        self._standard_output: process.CapturedOutput | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._ready = False
        self.age = 0  # executions of the present process
        self._idle_deaths = 0  # in a row, before any execution
        self._next_memory_check = 0.0
        self._began = self._started = 0.0  # the batch under way, with any restart and without
        self.callback(self._output.close)
        self.callback(self._end_process)
        self.callback(self._tear_down)
        self.enter_context(stopping_with_us(self._running_pids))

    @property
    def is_ready(self) -> bool:
        return self._ready

    def _running_pids(self) -> Iterator[int]:
        if self._ready and not self.shared.struct.worker_ended:
            yield self.shared.struct.worker_pid
            yield from filter(None, [self.shared.struct.program_pid])

    def keep_standard_output(self) -> None:
        """Before it starts."""
        self._standard_output = process.CapturedOutput(self.shared.secrets)
        self.shared.struct.shows_output = 1
        self.callback(self._standard_output.close)

    def take_printed(self) -> tuple[str, str]:
        """Its standard output since the last call, and its standard error in the last batch."""
        printed = ""
        if self._standard_output:
            printed = self._standard_output.tail()
            self._standard_output.clear()
        return printed, without_messages(self._output.tail())

    def account(self) -> Account:
        """That a replayer gave of its last input."""
        return self.target.account(self._output.tail(), self.shared.current_input())

    def start(self) -> None:
        """Makes sure that a process is waiting for a request."""
        if self._ready:
            return
        try:
            self._start()
        except SetupError as error:  # confinement may be why
            notes = "".join(f"\nnote: {note}" for note in self.starter.notes().values())
            raise type(error)(f"{error}{notes}") from None

    def _start(self) -> None:
        for _ in range(_START_ATTEMPTS):
            if self._try_to_start():
                self._ready, self.age = True, 0
                self.notes += start_up.notes_in(output := self._output.tail(_HINT_BYTES))
                self.hints = read_hints(output) or self.hints
                self.watchdog.note_start()
                return
            self._end_process()
            if self._meet_needs():
                continue
            self.failed_starts += 1
            self.starter.raise_if_unstarted()
            start_up.raise_if_explained(self._output.tail())
        raise start_up.failure(self.target, _START_ATTEMPTS, self._output.tail())

    def _meet_needs(self) -> bool:
        """Whether the last process asked for another environment, which the next will get."""
        struct = self.shared.struct
        if self._more_environment:
            return False
        if extension := ffi.string(struct.wanted_preload):
            users = self.target.users_environment
            self._more_environment = start_up.preloading(users, os.fsdecode(extension))
        elif struct.wants_early_fork:
            self._more_environment = {"FAIRWING_FORK_EARLY": "1"}
        return bool(self._more_environment)

    def _try_to_start(self) -> bool:
        shared = self.shared
        can_fork = self._process and shared.struct.worker_ended and self._process.poll() is None
        shared.struct.worker_ended = shared.struct.worker_waits = 0
        self._output.clear()
        if not self._meet_needs() and can_fork:
            shared.request_signal.reset()
            shared.start_signal.post()
        else:
            self._end_process()
            for semaphore in (shared.start_signal, shared.request_signal, shared.done_signal):
                semaphore.reset()
            with self.starter.tidying() as tidying:
                shared.struct.tidying_descriptor = tidying[0] if tidying else 0
                self._process = process.spawn(
                    self.starter,
                    self.target,
                    self._input_path,
                    self._descriptors,
                    tidying,
                    self._output,
                    self._more_environment,
                    self._standard_output,
                )
        deadline = awake_clock() + _START_SECONDS
        while not self._await_reply():
            self._output.bound()
            if self._has_ended():
                return False
            if self.must_abandon():
                raise Abandoned
            if awake_clock() > deadline:
                raise SetupError(
                    f"{self.target.path} was not ready for input after {_START_SECONDS:.0f} s. "
                    "Check that whatever it runs at start-up returns"
                )
        if shared.struct.out_of_slots:
            raise SetupError(
                f"{self.target.path} is past Fairwing's limits: 256 instrumented modules, "
                "8 million edges, 8 million comparisons and 330 MB of static data. "
                "Instrument less of it"
            )
        return not self._has_ended()

    def has_read_input(self) -> bool:
        """Of a whole program. One that maps its standard input leaves no trace."""
        if self._input_path:
            return process.has_been_read(self._input_path)
        return bool(self.shared.struct.stdin_was_read)

    def peak_bytes(self) -> int:
        """The most memory that this process has had, however briefly."""
        return process.peak_bytes(self.shared.struct.worker_pid)

    def peaked_over_memory(self) -> bool:
        return self.peak_bytes() > self.target.options.memory

    def retire(self) -> int:
        """Lets an unforked worker exit as a program would, and returns its exit status."""
        if not self._ready or not self._process:
            return 0
        self.shared.struct.request.kind = C.FW_REQUEST_EXIT
        self.shared.request_signal.post()
        try:
            return self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return 0
        finally:
            self._end_process()

    def restart(self) -> None:
        """Gives the next batch a process that has run no input."""
        if self._ready and not self._is_forked():
            self._tear_down()
        if self._ready:
            self._kill()

    def _is_forked(self) -> bool:
        first = self._process and self.starter.first_pid(self._process)
        return bool(first != self.shared.struct.worker_pid)

    def _tear_down(self) -> None:
        """In the process that set the target up, which is the worker only if it could not fork."""
        struct, first = self.shared.struct, self._process
        if not self.target.needs_tear_down or not first or first.poll() is not None:
            return
        is_forked = self._is_forked()
        if is_forked and self._ready:
            self._kill()
        if struct.worker_ended if is_forked else struct.worker_waits:
            struct.request.kind = C.FW_REQUEST_EXIT
            (self.shared.start_signal if is_forked else self.shared.request_signal).post()
            with contextlib.suppress(subprocess.TimeoutExpired):
                first.wait(_EXIT_SECONDS)
            struct.request.kind = C.FW_REQUEST_RUN
        self._end_process()

    def run(
        self, batch: Request, max_executions: int = _UNLIMITED, max_seconds: float = _UNLIMITED
    ) -> Outcome:
        """Past `max_seconds`, the batch ends after the execution under way."""
        if isinstance(batch, HavocBatch):
            max_executions = min(max_executions, batch.executions)
        self.begin(batch, max_executions)
        return self.finish(batch, max_seconds)

    def begin(self, batch: Request, max_executions: int) -> None:
        self._began = time.monotonic()
        if self.target.has_process_per_input:
            self.shared.struct.lifetime = self.limits.lifetime
        elif self.limits.lifetime:
            max_executions = min(max_executions, self.limits.lifetime)
            if self.age + max_executions > self.limits.lifetime:
                self.restart()
        self.start()
        self._started = time.monotonic()
        shared = self.shared
        if not shared.struct.worker_ended:  # or it holds the report of a thread that failed since
            self._output.clear()
        shared.write(batch, max_executions, 0 if batch.observe_only else self.leak_checks)
        shared.struct.worker_waits = 0
        shared.request_signal.post()

    def finish(self, batch: Request, max_seconds: float, long_seconds: float = 0) -> Outcome:
        """An execution that takes over `long_seconds` may be cut short; see patience.py."""
        shared, progress, began = self.shared, self.shared.progress, self._began
        # A look at a busy worker is costly, so havoc first gets the time that it should need.
        expected = batch.max_seconds if isinstance(batch, HavocBatch) else 0
        may_cut = long_seconds and self._is_forked()  # or a restart would cost more than it saves
        self._patience.begin(max(long_seconds, self.limits.set_up) if may_cut else 0)
        ending = self._await_batch(min(max(expected, TICK_SECONDS), _MOST_FIRST_TICK_SECONDS))
        ending = ending or self._watch(batch, began + max_seconds)
        self._patience.end()

        # Another thread may have put an end to the checks meanwhile.
        self.leak_checks = max(0, self.leak_checks - progress.leak_checks)
        self._idle_deaths = (
            0 if progress.executions or not shared.struct.worker_ended else self._idle_deaths + 1
        )
        if self._idle_deaths > _MAX_IDLE_DEATHS:
            raise RuntimeError(
                f"workers keep dying outside the harness: {self._output.tail()[-500:]}"
            )
        failure = unfinished = None
        if not self._ready or shared.struct.worker_ended:
            self._ready = False
            if ending == "abandoned":
                is_suspicious = progress.in_target and self.watchdog.seconds > _SUSPICIOUS_SECONDS
                unfinished = shared.current_input() if is_suspicious else None
            elif ending != "cut":
                failure = self._cause_of_death(None if ending == "over" else ending)
            if ending != "over" and self.target.has_process_per_input:  # its children may spin too
                self._end_process()
        elif progress.ending == C.FW_END_EXCEPTION:
            output = self._output.tail()
            failure = Failure(shared.current_input(), None, 0, output, progress.ending)
        elif isinstance(batch, DryRunBatch) and batch.is_patient and self.peaked_over_memory():
            # It was made to be large, and may have passed the limit only between two ticks.
            failure = Failure(shared.current_input(), "memory", 0, "")
            self.restart()
        elif began > self._next_memory_check:
            self._next_memory_check = began + 10 * TICK_SECONDS
            if self.watchdog.is_over_memory():  # it grew slowly, so no one input is to blame
                self.recycled += 1
                self.restart()
            elif self.starter.is_full():
                self._tear_down()
                self._end_process()
        now, is_edit = time.monotonic(), isinstance(batch, EditBatch)
        outcome = Outcome(
            progress.executions,
            shared.traces(),
            failure and failure._replace(build=self.target.path),
            now - began,
            now - self._started,
            progress.mutants,
            progress.mutants_on_goal,
            progress.steps_begun,
            shared.kept_goal() if is_edit else _NO_STEPS,
            shared.parent() if is_edit else b"",
            progress.rejected,
            unfinished,
            ending == "cut",
        )
        if not self.age:
            outcome.set_up_seconds = min(outcome.run_seconds, self.limits.set_up)
            if isinstance(batch, RunBatch) and batch.patience_seconds:
                outcome.set_up_seconds = outcome.run_seconds
        self.age += outcome.executions
        if isinstance(batch, DryRunBatch):
            shared.add_dry_runs(outcome)
        elif isinstance(batch, EditBatch | HavocBatch) and batch.lengths:
            shared.add_lengths(outcome)
        return outcome

    def _cause_of_death(self, limit: Limit | None) -> Failure | None:
        progress, output = self.shared.progress, self._output.tail()
        if progress.ending == C.FW_END_GAVE_UP:
            raise SetupError(f"{self.target.path} cannot be run: {output[-300:].strip()}")
        # A thread that an input left running may fail after that input has returned.
        is_late = not limit and progress.ending != C.FW_END_IN_MUTATOR and _REPORT.search(output)
        if progress.in_target or is_late:
            data, edges = self.shared.current_input(), self.watchdog.looping_edges
            return Failure(data, limit, self._status(), output, progress.ending, 1, edges)
        if limit == "memory":
            self.recycled += 1
        elif progress.ending == C.FW_END_IN_MUTATOR and (limit or self._status() != signal.SIGKILL):
            raise SetupError(
                f"the custom mutator or crossover {'did not return' if limit else 'failed'}, given "
                f"{self.shared.current_input()[:60]!r}. It has to take any input.\n{output[-3000:]}"
            )
        return None

    def _await_reply(self, seconds: float = TICK_SECONDS) -> bool:
        """A process that was killed may have left a signal that means nothing now."""
        struct = self.shared.struct
        while self.shared.done_signal.wait(seconds):
            if struct.worker_waits or struct.worker_ended:
                return True
        return False

    def _await_batch(self, seconds: float = TICK_SECONDS) -> _Ending | None:
        """The same, but it also ends the batch if patience runs out. None while that goes on."""
        if not self._patience.is_on:
            return "over" if self._await_reply(seconds) else None
        for _ in range(round(seconds / LOOK_SECONDS)):
            if self._await_reply(LOOK_SECONDS):
                return "over"
            if self._patience.has_run_out() and not _REPORT.search(self._output.tail()):
                self._kill()
                return "cut"
        return None

    def _watch(self, batch: Request, stop_time: float) -> _Ending:
        """Waits out a long batch."""
        with self.watchdog.watching(*self.limits.for_batch(batch)):
            while True:
                for output in filter(None, (self._output, self._standard_output)):
                    output.bound()
                if time.monotonic() > stop_time:
                    self.shared.progress.stop = 1
                if self._process and self._process.poll() is not None:
                    self._ready = False
                    return "over"
                if self.must_abandon():
                    self._kill()
                    return "abandoned"
                if limit := self.watchdog.passed_limit():
                    self.watchdog.ask_for_stack(limit, self._has_ended)
                    self._kill()
                    return limit
                if ending := self._await_batch():
                    return ending

    def _kill(self) -> None:
        if not self._has_ended() and not process.send(
            self.shared.struct.worker_pid, signal.SIGKILL
        ):
            self.shared.done_signal.wait(TICK_SECONDS)  # it may have ended just now
            if not self._has_ended():
                self._end_process()
        # The supervisor posts once it has reaped the worker. Without one, the process itself ends.
        while not self._has_ended():
            self.shared.done_signal.wait(0.001)
        self._ready = False

    def _has_ended(self) -> bool:
        ended = self.shared.struct.worker_ended
        return bool(ended or not self._process or self._process.poll() is not None)

    def _status(self) -> int:
        if self.shared.struct.worker_ended or not self._process:
            return int(self.shared.struct.wait_status)
        return process.wait_status(self._process)

    def _end_process(self) -> None:
        if self._process:
            self.starter.end(self._process)
            self._process = None
        self._ready = False
