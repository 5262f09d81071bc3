"""A worker that outlives its processes: it runs batches, watches them, and restarts."""

import signal
import subprocess
import time
from collections.abc import Callable
from typing import Literal, Self

from fairwing.errors import SetupError
from fairwing.model import Batch, EditBatch, Failure, Guide, Outcome, Target
from fairwing.worker import process
from fairwing.worker.shared import SharedMemory

DEFAULT_TIMEOUT_SECONDS = 2.0
_TICK_SECONDS = 0.02  # between looks at a busy worker's progress and memory
_STACK_SECONDS = 0.25  # for a stopped worker to print its stack
_START_SECONDS = 120.0
# Sanitizers can die at random on start-up where address randomisation is high: about 1 start in 4.
_START_ATTEMPTS = 8
_MAX_IDLE_DEATHS = 50
_UNLIMITED = 1 << 62

Limit = Literal["time", "memory"]


class Abandoned(Exception):
    """The run had to end while the target was still starting."""


class Worker:
    def __init__(self, target: Target, guide: Guide = Guide.ALL, forks: bool = True) -> None:
        self.target = target
        self.shared = SharedMemory(guide)
        self.shared.struct.never_fork = not forks
        self.leak_checks = 0  # that are left; each batch may use them all
        self.recycled = 0  # times that memory passed the limit between executions
        self.timeout_seconds = target.timeout_seconds or DEFAULT_TIMEOUT_SECONDS
        # Called while a batch runs long. True: give up even on the execution under way.
        self.must_abandon: Callable[[], bool] = lambda: False
        self.failed_starts = 0
        self._output = process.Output()
        self._process: subprocess.Popen[bytes] | None = None
        self._ready = False
        self._idle_deaths = 0  # in a row, before any execution
        self._next_memory_check = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_process()
        self._output.close()
        self.shared.close()

    def start(self) -> None:
        """Makes sure that a process is waiting for a request."""
        if self._ready:
            return
        for _ in range(_START_ATTEMPTS):
            if self._try_to_start():
                self._ready = True
                return
            self.failed_starts += 1
            self._end_process()
        raise SetupError(
            f"{self.target.path} died before its first input, {_START_ATTEMPTS} times. "
            "Check LLVMFuzzerInitialize, global constructors and shared libraries. "
            f"It printed:\n{self._output.tail()[-2000:].strip() or '(nothing)'}"
        )

    def _try_to_start(self) -> bool:
        shared = self.shared
        can_fork = self._process and shared.struct.worker_ended and self._process.poll() is None
        shared.struct.worker_ended = shared.struct.worker_waits = 0
        self._output.clear()
        if can_fork:
            shared.request_signal.reset()
            shared.start_signal.post()
        else:
            self._end_process()
            for semaphore in (shared.start_signal, shared.request_signal, shared.done_signal):
                semaphore.reset()
            self._process = process.spawn(self.target, shared.descriptor, self._output)
        deadline = time.monotonic() + _START_SECONDS
        while not self._await_reply():
            self._output.bound()
            if self._has_ended():
                return False
            if self.must_abandon():
                raise Abandoned
            if time.monotonic() > deadline:
                raise SetupError(
                    f"{self.target.path} was not ready for input after {_START_SECONDS:.0f} s. "
                    "Check that LLVMFuzzerInitialize and global constructors return"
                )
        if shared.struct.out_of_slots:
            raise SetupError(
                f"{self.target.path} is past Fairwing's limits: 256 instrumented modules, "
                "8 million edges, 8 million comparisons and 330 MB of static data. "
                "Instrument less of it"
            )
        return not self._has_ended()

    def peaked_over_memory(self) -> bool:
        """Whether this process ever passed the limit, however briefly."""
        return process.peak_bytes(self.shared.struct.worker_pid) > self.target.memory_bytes

    def restart(self) -> None:
        """Gives the next batch a process that has run no input."""
        if self._ready:
            self._kill()

    def run(
        self, batch: Batch, max_executions: int = _UNLIMITED, max_seconds: float = _UNLIMITED
    ) -> Outcome:
        """Past `max_seconds`, the batch ends after the execution under way."""
        began = time.monotonic()
        self.start()
        started = time.monotonic()
        shared, progress = self.shared, self.shared.progress
        self._output.clear()
        shared.write(batch, max_executions, 0 if batch.observe_only else self.leak_checks)
        shared.struct.worker_waits = 0
        shared.request_signal.post()
        limit = None if self._await_reply() else self._watch(began + max_seconds)

        self.leak_checks -= progress.leak_checks
        self._idle_deaths = (
            0 if progress.executions or not shared.struct.worker_ended else self._idle_deaths + 1
        )
        if self._idle_deaths > _MAX_IDLE_DEATHS:
            raise RuntimeError(
                f"workers keep dying outside the harness: {self._output.tail()[-500:]}"
            )
        failure = None
        if not self._ready or shared.struct.worker_ended:
            self._ready = False
            if progress.in_target and limit != "abandoned":
                failure = Failure(
                    shared.current_input(), limit, self._status(), self._output.tail()
                )
        elif began > self._next_memory_check:
            self._next_memory_check = began + 10 * _TICK_SECONDS
            if self._over_memory():  # it grew slowly, so no one input is to blame
                self.recycled += 1
                self.restart()
        return Outcome(
            progress.executions,
            shared.finds(),
            failure,
            time.monotonic() - began,
            time.monotonic() - started,
            progress.mutants,
            progress.mutants_on_goal,
            progress.steps_begun,
            shared.kept_goal(),
            shared.parent() if isinstance(batch, EditBatch) else b"",
        )

    def _await_reply(self) -> bool:
        """For one tick. A process that was killed may have left a signal that means nothing now."""
        struct = self.shared.struct
        while self.shared.done_signal.wait(_TICK_SECONDS):
            if struct.worker_waits or struct.worker_ended:
                return True
        return False

    def _watch(self, stop_time: float) -> Limit | Literal["abandoned"] | None:
        """Waits out a long batch. A hang shows as an execution counter that stands still."""
        progress = self.shared.progress
        executions, since = progress.executions, time.monotonic()
        while True:
            now = time.monotonic()
            self._output.bound()
            if progress.executions != executions:
                executions, since = progress.executions, now
            if now > stop_time:
                progress.stop = 1
            if self._process and self._process.poll() is not None:
                self._ready = False
                return None
            if self.must_abandon():
                self._kill()
                return "abandoned"
            if now - since > self.timeout_seconds and not self._is_reporting(now - since):
                return self._stop_with_stack("time")
            if self._over_memory():
                return self._stop_with_stack("memory")
            if self._await_reply():
                return None

    def _is_reporting(self, stalled_seconds: float) -> bool:
        """A sanitizer that has begun its report gets time to finish it, but may be deadlocked."""
        tail = self._output.tail()
        has_begun = "Sanitizer:" in tail or "runtime error:" in tail
        return has_begun and stalled_seconds < self.timeout_seconds + 3

    def _over_memory(self) -> bool:
        return process.resident_bytes(self.shared.struct.worker_pid) > self.target.memory_bytes

    def _stop_with_stack(self, limit: Limit) -> Limit:
        self.shared.progress.stop = 1
        process.send(self.shared.struct.worker_pid, signal.SIGXCPU)
        deadline = time.monotonic() + _STACK_SECONDS
        while not self._has_ended() and time.monotonic() < deadline:
            time.sleep(0.001)
        self._kill()
        return limit

    def _kill(self) -> None:
        if not self._has_ended():
            process.send(self.shared.struct.worker_pid, signal.SIGKILL)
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
            process.end_group(self._process)
            self._process = None
        self._ready = False
