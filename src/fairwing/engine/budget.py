"""When a run ends."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from fairwing.options import FuzzOptions

_NO_LIMIT = 1 << 62


@dataclass
class Budget:
    seconds: float = math.inf
    executions: int = _NO_LIMIT
    idle_seconds: float = math.inf  # without a new edge
    grace_seconds: float = 1.0  # past the end, for an execution that is under way

    executions_used: int = 0
    executions_leased: int = 0  # to batches that are under way
    interrupted: bool = False
    triage_seconds: float = 0.0  # of the time so far, in which no worker searched
    began: float = field(default_factory=time.monotonic)
    last_new_edge: float = field(default_factory=time.monotonic)
    _stopped_at: float = 0.0  # 0: the clock is running

    @classmethod
    def of(cls, options: FuzzOptions) -> Self:
        return cls(
            seconds=options.time or math.inf,
            executions=_NO_LIMIT if options.runs is None else options.runs,
            idle_seconds=options.until_idle or math.inf,
        )

    def begin(self) -> None:
        self.began = self.last_new_edge = time.monotonic()

    @property
    def elapsed(self) -> float:
        return (self._stopped_at or time.monotonic()) - self.began

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """The time inside does not count."""
        if self._stopped_at:
            yield
            return
        self._stopped_at = stopped_at = time.monotonic()
        try:
            yield
        finally:
            rest, self._stopped_at = time.monotonic() - stopped_at, 0.0
            self.began, self.last_new_edge = self.began + rest, self.last_new_edge + rest

    def end(self) -> None:
        """What follows is no part of the run's time."""
        self._stopped_at = self._stopped_at or time.monotonic()

    @property
    def counts_executions(self) -> bool:
        return self.executions != _NO_LIMIT

    @property
    def executions_left(self) -> int:
        return self.executions - self.executions_used - self.executions_leased

    @property
    def share_used(self) -> float:
        """From 0 to 1; always 0 if there is no limit."""
        counted = self.executions_used / max(1, self.executions) if self.counts_executions else 0
        return min(1.0, max(counted, self.elapsed / self.seconds))

    def is_spent(self) -> bool:
        if self.interrupted or self.executions_used >= self.executions or not self.seconds:
            return True
        now = self._stopped_at or time.monotonic()
        is_late = now - self.began >= self.seconds or now - self.last_new_edge >= self.idle_seconds
        return is_late and self.executions_used > 0  # however busy the machine, one input runs

    def must_abandon(self) -> bool:
        return self.interrupted or self.elapsed > self.seconds + self.grace_seconds

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM only set a flag, so that no write is cut in half."""

        def interrupt(*_: object) -> None:
            self.interrupted = True

        is_main = threading.current_thread() is threading.main_thread()  # no other may set them
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        previous = [signal.signal(number, interrupt) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, previous, strict=True):
                signal.signal(number, handler)
