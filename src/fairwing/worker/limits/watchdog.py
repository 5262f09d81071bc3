"""Holds a busy worker to its limits of time and memory, from outside, where no target can hide."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from fairwing.abi.protocol import C
from fairwing.worker.limits.stopwatch import Stopwatch, threads_under
from fairwing.worker.process import process
from fairwing.worker.shared import SharedMemory, hit_in

TICK_SECONDS = 0.02  # between looks
_LOOP_SECONDS = 0.03  # for a hang to go round its loop
_STACK_SECONDS = 0.25  # for a stopped worker to print its stack
_NAMED_STACK_SECONDS = 20.0  # if it has to look up the names itself
_REPORT_SECONDS = 3.0  # for a sanitizer that has begun its report, and may be deadlocked
_MUTATOR_SECONDS = 10.0  # its first call may set much up

Limit = Literal["time", "memory"]


class Timed(NamedTuple):
    seconds: float
    data: bytes


class Watchdog:
    def __init__(
        self,
        shared: SharedMemory,
        registry: SharedMemory,
        output: process.CapturedOutput,
        memory_bytes: int,
    ) -> None:
        self._shared, self._registry, self._output = shared, registry, output
        self._memory_bytes = memory_bytes
        self.wants_memory_stack = True  # False: passing the limit ends it without a word
        self._timeout = self._set_up_seconds = 0.0
        self.set_up: Timed | None = None  # the execution that took time for that in this process
        self.slowest = Timed(0.0, b"")  # of all that were seen
        self.seconds = 0.0  # of the execution that was last seen
        self.looping_edges: list[int] = []  # of the last hang
        self._execution: int | None = None  # which is being timed
        self._stopwatch = self._new_stopwatch()
        self._data, self._is_overdue = b"", False

    def note_start(self) -> None:
        self.set_up, self.looping_edges = None, []

    @contextlib.contextmanager
    def watching(self, timeout: float, set_up_seconds: float) -> Iterator[None]:
        """One batch. One execution in each process may take `set_up_seconds` more."""
        self._timeout, self._set_up_seconds = timeout, set_up_seconds
        self._execution, self.seconds = None, 0.0
        yield
        self._note_end_of_execution()

    def passed_limit(self) -> Limit | None:
        """For each tick. A hang shows as an execution counter that stands still."""
        progress = self._shared.progress
        if progress.executions != self._execution or self._shared.struct.is_importing:
            self._note_end_of_execution()
            self._execution, self.seconds = progress.executions, 0.0
            self._stopwatch = self._new_stopwatch()
        else:
            if not self.seconds:
                self._data = self._shared.current_input()
            self.seconds = TICK_SECONDS + self._stopwatch.read()
        if self.seconds > self.slowest.seconds + 1:
            self.slowest = Timed(self.seconds, self._data)
        allowed = self._timeout + (0 if self.set_up else self._set_up_seconds)
        if progress.ending == C.FW_END_IN_MUTATOR:
            allowed = _MUTATOR_SECONDS
        if self.seconds > allowed and not self._is_reporting(self.seconds - allowed):
            return "time"
        self._is_overdue = self.seconds > self._timeout
        return "memory" if self.is_over_memory() else None

    def _note_end_of_execution(self) -> None:
        if not self.set_up and self._set_up_seconds and self.seconds and self._is_overdue:
            self.set_up = Timed(self.seconds, self._data)

    def _is_reporting(self, overdue_seconds: float) -> bool:
        tail = self._output.tail()
        has_begun = "Sanitizer:" in tail or "runtime error:" in tail
        return has_begun and overdue_seconds < _REPORT_SECONDS

    def is_over_memory(self) -> bool:
        return process.resident_bytes(self._running_pid()) > self._memory_bytes

    def ask_for_stack(self, limit: Limit, has_ended: Callable[[], bool]) -> None:
        struct, progress = self._shared.struct, self._shared.progress
        progress.stop = 1
        if limit == "time":
            self._find_loop(has_ended)
        if progress.ending == C.FW_END_UNKNOWN:
            progress.ending = C.FW_END_TIMEOUT if limit == "time" else C.FW_END_MEMORY
        if not struct.is_reporting:
            if limit == "memory" and not self.wants_memory_stack:
                return
            process.send(self._running_pid(), signal.SIGXCPU)
        self._wait(
            has_ended, lambda: _NAMED_STACK_SECONDS if struct.is_reporting else _STACK_SECONDS
        )

    def _find_loop(self, has_ended: Callable[[], bool]) -> None:
        """A stack shows one moment of the loop. The counters that still rise show all of it."""
        counters = self._shared.counters
        rows = [(each.first_edge, each.edge_count) for each in self._registry.modules()]
        for first, count in rows:
            counters[first : first + count] = 0
        self._wait(has_ended, lambda: _LOOP_SECONDS)
        self.looping_edges = [
            first + edge
            for first, count in rows
            for edge in hit_in(counters[first : first + count]).tolist()
        ]

    def _wait(self, has_ended: Callable[[], bool], seconds: Callable[[], float]) -> None:
        stopwatch = self._new_stopwatch()
        while not has_ended() and stopwatch.read() < seconds():
            time.sleep(TICK_SECONDS / 2)

    def _running_pid(self) -> int:
        return int(self._shared.struct.program_pid or self._shared.struct.worker_pid)

    def _new_stopwatch(self) -> Stopwatch:
        return Stopwatch(lambda: threads_under(self._shared.struct.worker_pid))
