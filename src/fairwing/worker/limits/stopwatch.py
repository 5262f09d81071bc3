"""Times an execution: running and sleeping count, and waiting for a processor does not."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from fairwing.worker.process.process import stat_fields
from fairwing.worker.process.suspending import awake_clock

_TICK_SECONDS = 1 / os.sysconf("SC_CLK_TCK")
# A loop that only ever yields gets next to no processor on a busy machine, and is a hang too.
_LEAST_SHARE_COUNTED = 0.01


class Thread(NamedTuple):
    id: int
    is_runnable: bool
    seconds: float  # on a processor


def threads_under(pid: int) -> Iterator[Thread]:
    """Of the process and all its descendants. psutil would read all of /proc at each tick."""
    with contextlib.suppress(OSError):  # any of them may end at any moment
        for task in list(Path(f"/proc/{pid}/task").iterdir()):
            with contextlib.suppress(OSError, IndexError):
                fields = stat_fields(task)
                ticks = sum(map(int, fields[11:15]))  # its own, and its ended children's
                yield Thread(int(task.name), fields[0] == b"R", ticks * _TICK_SECONDS)
                for child in (task / "children").read_bytes().split():
                    yield from threads_under(int(child))


class Stopwatch:
    def __init__(
        self, threads: Callable[[], Iterator[Thread]], clock: Callable[[], float] = awake_clock
    ) -> None:
        """It starts at the first reading, so that it costs nothing until then."""
        self._threads, self._clock = threads, clock
        self._used: dict[int, float] | None = None  # by thread
        self._last = self._seconds = 0.0

    def read(self) -> float:
        """The more often it is read, the truer it is."""
        now, threads = self._clock(), list(self._threads())
        if self._used is not None:
            passed = now - self._last
            if any(thread.is_runnable for thread in threads):
                used = max(thread.seconds - self._used.get(thread.id, 0) for thread in threads)
                passed = min(passed, max(used, _LEAST_SHARE_COUNTED * passed))
            self._seconds += passed
        self._last, self._used = now, {thread.id: thread.seconds for thread in threads}
        return self._seconds
