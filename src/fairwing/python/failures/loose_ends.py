"""Failures of threads, finalisers and tasks, which no call lets out and Python only prints."""

import gc
import sys
import threading
from collections.abc import Awaitable
from typing import Any

from fairwing.python.failures.exceptions import ALLOWED, Judge
from fairwing.python.instrument.importer import Importer
from fairwing.python.values.harness import awaited

# For a thread that an input started and did not wait for. One that stays costs this once.
_JOIN_SECONDS = 0.1


class LooseEnds:
    def __init__(self, judge: Judge, importer: Importer) -> None:
        """Install it after the target's imports, which may set hooks of their own."""
        self._judge, self._importer = judge, importer
        self.pending: list[threading.Thread | BaseException] = []  # the runtime watches its length
        self._watches_asyncio = False
        self._watch_hook(threading, "excepthook")
        self._watch_hook(sys, "unraisablehook")
        self._watch_threads()
        self._watch_asyncio()

    def _watch_hook(self, owner: object, name: str) -> None:
        usual, present = getattr(owner, f"__{name}__"), getattr(owner, name)

        def hook(event: Any) -> None:
            # sys.exit() is how a thread ends quietly.
            if event.exc_value is not None and not isinstance(event.exc_value, SystemExit):
                self.pending.append(event.exc_value.with_traceback(event.exc_traceback))
            if present is not usual:
                present(event)

        setattr(owner, name, hook)

    def _watch_threads(self) -> None:
        start = threading.Thread.start

        def noting_start(thread: threading.Thread) -> None:
            start(thread)
            self.pending.append(thread)

        threading.Thread.start = noting_start  # type: ignore[method-assign,assignment]

    def _watch_asyncio(self) -> None:
        """It logs the exception of a callback, or of a task that nothing awaited."""
        loop = getattr(sys.modules.get("asyncio"), "BaseEventLoop", None)
        if self._watches_asyncio or not loop:
            return
        self._watches_asyncio, log = True, loop.default_exception_handler

        def handler(running: object, context: dict[str, Any]) -> None:
            if (exception := context.get("exception")) is not None:
                self.pending.append(exception)
            else:
                log(running, context)

        loop.default_exception_handler = handler

    def run_to_end(self, awaitable: Awaitable[object]) -> None:
        """On a loop of its own, so that no task is left over for the next input."""
        if "asyncio" not in sys.modules:
            with self._importer.importing():
                import asyncio  # noqa: F401
        self._watch_asyncio()
        awaited(awaitable)

    def settle(self, must_report: bool) -> int:
        """After an input. The worst verdict on what it left behind."""
        if must_report:  # a replay: what waits for the collector has to show now
            self._watch_asyncio()
            gc.collect(1)
        verdict = ALLOWED
        while self.pending:
            end = self.pending.pop(0)
            if isinstance(end, BaseException):
                verdict = max(verdict, self._judge(end, end.__traceback__, must_report))
            else:
                threading.Thread.join(end, _JOIN_SECONDS)
        return verdict
