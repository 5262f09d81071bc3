"""Runs the user's code in a forked process, where it may hang, crash or change what it likes."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Callable

from fairwing.python.host import host

Tell = Callable[[str], None]
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
_MOST_BYTES = 16 << 20  # that are heard


def told_by(work: Callable[[Tell], None], seconds: float, patience: float | None = None) -> str:
    """What `work` has told by then, or by the time that it has been silent for `patience`."""
    ours, theirs = os.pipe()
    if not (child := os.fork()):
        try:
            _isolate(theirs)
            with host.unprobed():
                work(lambda text: _write(theirs, text.encode(errors="replace")))
        finally:
            os._exit(0)
    os.close(theirs)
    heard, deadline = bytearray(), time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0 and len(heard) < _MOST_BYTES:
        is_ready = select.select([ours], [], [], min(left, patience or left))[0]
        if not is_ready or not (more := os.read(ours, 1 << 16)):
            break
        heard += more
    os.close(ours)
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(child, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):  # the target may have set SIGCHLD to be ignored
        os.waitpid(child, 0)
    return heard.decode(errors="replace")


def _isolate(kept: int) -> None:
    """From the worker's reports and its handlers, and from the files that the target has open."""
    with contextlib.suppress(OSError):
        os.setpgid(0, 0)
    host.end_with_parent()
    for number in _FAULTS:
        signal.signal(number, signal.SIG_DFL)
    descriptors = [int(name) for name in os.listdir("/proc/self/fd")]
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(descriptors) - {kept, nothing}:
        os.dup2(nothing, descriptor)


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
