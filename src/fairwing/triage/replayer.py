"""Runs inputs in a clean process, apart from the campaign's own worker."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Self

from fairwing.compiler.toolchain import find_symbolizer
from fairwing.model import Failure, RunBatch, Target
from fairwing.symbols.program import Program
from fairwing.symbols.symbolizer import Symbolizer
from fairwing.triage.diagnosis import Diagnoser, Diagnosis
from fairwing.worker.worker import DEFAULT_TIMEOUT_SECONDS, Worker

LEAK_CHECK_IS_BROKEN = "LeakSanitizer has encountered a fatal error"


class Replayer:
    def __init__(
        self,
        target: Target,
        must_abandon: Callable[[], bool] = lambda: False,
        first: Worker | None = None,
    ) -> None:
        """`first` is the campaign's first worker, whose modules a report may name."""
        self.timeout_seconds = target.timeout_seconds or DEFAULT_TIMEOUT_SECONDS
        self.confirming_seconds = 2 * (target.timeout_seconds or DEFAULT_TIMEOUT_SECONDS / 2)
        self.checks_leaks = True
        self.was_abandoned = must_abandon  # if so, a replay that showed no failure means nothing
        self._cleanup = contextlib.ExitStack()
        # LeakSanitizer loses track of a forked process's stack and reports false leaks there, so
        # a leak is believed only from a process that was started afresh.
        self._forking = self._cleanup.enter_context(Worker(target, first=first))
        self._fresh = self._cleanup.enter_context(
            Worker(target, forks=False, first=first or self._forking)
        )
        self._revision = 0
        self._forking.must_abandon = self._fresh.must_abandon = must_abandon
        self._program = Program()
        self._cleanup.callback(self._program.close)
        symbolizer = Symbolizer(find_symbolizer())
        self._cleanup.callback(symbolizer.close)
        self._diagnoser = Diagnoser(self._program, symbolizer)

    @property
    def diagnoser(self) -> Diagnoser:
        """Knows every module that has been loaded so far."""
        if (revision := self._forking.registry.revision()) != self._revision:
            self._revision = revision
            self._program.update(self._forking.registry)
        return self._diagnoser

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def allow(self, seconds: float) -> None:
        """Raises the default time limit for a target that has proved slow."""
        self.timeout_seconds = max(self.timeout_seconds, seconds)
        self.confirming_seconds = max(self.confirming_seconds, seconds)

    def replay(
        self, inputs: Sequence[bytes], timeout_seconds: float | None = None
    ) -> tuple[int, Diagnosis] | None:
        """Runs the inputs in order in one process. Which of them failed, and how; or None."""
        timeout_seconds = timeout_seconds or self.timeout_seconds
        result = self._replay_in(self._forking, inputs, timeout_seconds)
        if result and result[1].report.kind == "leak":
            return self._replay_in(self._fresh, inputs[: result[0] + 1], timeout_seconds)
        return result

    def _replay_in(
        self, worker: Worker, inputs: Sequence[bytes], timeout_seconds: float
    ) -> tuple[int, Diagnosis] | None:
        worker.restart()
        worker.timeout_seconds = timeout_seconds
        done = 0
        while done < len(inputs) and not worker.must_abandon():
            worker.leak_checks = len(inputs) if self.checks_leaks else 0
            outcome = worker.run(RunBatch(inputs[done:]))
            done += outcome.steps_begun
            failure = outcome.failure
            if failure and LEAK_CHECK_IS_BROKEN in failure.output:
                self.checks_leaks = False
                return self._replay_in(worker, inputs, timeout_seconds)
            if not failure and len(inputs) == 1 and worker.peaked_over_memory():
                failure = Failure(inputs[0], "memory", 0, "")
            if failure:
                return done - 1, self.diagnoser.diagnose(failure)
        return None
