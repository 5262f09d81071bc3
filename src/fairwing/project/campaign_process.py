"""One campaign in a forked process, which rests between its turns.

A process for each keeps their decisions off one interpreter's lock, and their faults apart.
"""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import time
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, NoReturn

from fairwing.campaign.campaign import Progress
from fairwing.campaign.turns import SliceReport, SliceSource, TimeSlice
from fairwing.errors import SetupError, explained
from fairwing.launch import Run, RunObserver
from fairwing.model.findings import Finding, Status

_PR_SET_PDEATHSIG = 1
_STOPS = (signal.SIGINT, signal.SIGTERM)

Start = Callable[[RunObserver, SliceSource], Run]


class Ended(NamedTuple):
    outcome: Run | Exception | None  # None: it was interrupted before it had begun


class Advance(NamedTuple):
    status: Status
    executions: int  # of this run


Message = str | Finding | Advance | SliceReport | Ended  # text is a note


class CampaignProcess:
    def __init__(self, start: Start, first: TimeSlice) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        parent = os.getpid()
        with warnings.catch_warnings(action="ignore"):  # the child uses no lock of another thread
            self._pid = os.fork()
        if not self._pid:
            _serve(start, _Line(theirs, first), parent)
        theirs.close()

    def time_slice(self, time_slice: TimeSlice) -> None:
        with contextlib.suppress(OSError):  # `receive` tells of its death
            self.connection.send(time_slice)

    def interrupt(self) -> None:
        """It does no harm to repeat this."""
        if not self.connection.closed:
            os.kill(self._pid, signal.SIGTERM)

    def end(self, deadline: float) -> None:
        """Lets it save its work until then, and drops whatever it has to say."""
        if self.connection.closed:
            return
        try:
            self.time_slice(TimeSlice(0))
            with contextlib.suppress(OSError):
                while (left := deadline - time.monotonic()) > 0 and self.connection.poll(left):
                    if not os.read(self.connection.fileno(), 1 << 16):  # a message may be half read
                        break
        finally:
            os.kill(self._pid, signal.SIGKILL)
            self._reap()

    def _reap(self) -> None:
        self.connection.close()
        os.waitpid(self._pid, 0)

    def receive(self) -> Message:
        try:
            message: Message = self.connection.recv()
        except (EOFError, OSError):
            message = Ended(SetupError("its campaign was killed, perhaps for want of memory"))
        if isinstance(message, Ended):
            self._reap()
        return message


class _Line:
    """The campaign's end of the connection."""

    def __init__(self, connection: Connection, first: TimeSlice) -> None:
        self.connection, self.first = connection, first

    def next(self, account: SliceReport) -> TimeSlice:
        self.connection.send(account)
        time_slice: TimeSlice = self.connection.recv()
        return time_slice

    def note(self, text: str) -> None:
        self.connection.send(text)

    def found(self, finding: Finding) -> None:
        self.connection.send(finding)

    def progress(self, progress: Progress) -> None:
        self.connection.send(Advance(progress.status, progress.budget.executions_used))

    def began(self, name: str, folder: Path) -> None:
        """From here on there is a result to lose, and the campaign catches signals for itself."""
        for number in _STOPS:
            signal.signal(number, lambda *_: None)  # targets would inherit SIG_IGN
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)

    def busy(self, activity: str) -> None:
        pass


def _serve(start: Start, line: _Line, parent: int) -> NoReturn:
    outcome: Run | Exception | None = None
    try:
        # It would otherwise keep its folder locked against the next run.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        for number in _STOPS:
            signal.signal(number, _interrupt_once)
        if os.getppid() == parent:
            outcome = start(line, line)
    except Exception as error:
        outcome = explained(error) or RuntimeError(f"internal error: {error!r}")
        if not explained(error) and os.environ.get("FAIRWING_TRACEBACK"):
            os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
            line.connection.send(Ended(outcome))
        finally:
            os._exit(0)


def _interrupt_once(*_: object) -> NoReturn:
    """Ctrl-C comes from the terminal, and again from the parent."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    raise KeyboardInterrupt
