"""Makes Ctrl-Z stop the targets too, since nothing can hold them to their limits meanwhile."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator

import psutil

from fairwing.worker.process.process import send

# Each gives the processes that run a worker's inputs. A supervisor is left running, so that it can
# still end its group if the campaign is killed.
_workers: list[Callable[[], Iterable[int]]] = []
_suspended_seconds = 0.0
_suspended_at: float | None = None


def awake_clock() -> float:
    """It stands still during Ctrl-Z, or an input that was under way would seem to hang."""
    return (_suspended_at or time.monotonic()) - _suspended_seconds


@contextlib.contextmanager
def stopping_with_us(pids: Callable[[], Iterable[int]]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
        signal.signal(signal.SIGTSTP, _suspend)
    _workers.append(pids)
    try:
        yield
    finally:
        _workers.remove(pids)


def _suspend(*_: object) -> None:
    global _suspended_at, _suspended_seconds
    _suspended_at, stopped = time.monotonic(), []
    for pid in (pid for pids in _workers for pid in pids()):
        with contextlib.suppress(psutil.Error, ValueError):
            # A program in __AFL_LOOP stops itself between inputs, and must stay so.
            if psutil.Process(pid).status() != psutil.STATUS_STOPPED and send(pid, signal.SIGSTOP):
                stopped.append(pid)
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTSTP)  # returns at `fg` or `bg`
    signal.signal(signal.SIGTSTP, _suspend)
    _suspended_seconds, _suspended_at = _suspended_seconds + time.monotonic() - _suspended_at, None
    for pid in stopped:
        send(pid, signal.SIGCONT)
