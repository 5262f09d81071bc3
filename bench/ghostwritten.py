"""Runs the tests that Hypothesis's ghostwriter makes of a package, as a script beside it.

`search PACKAGE FOLDER BACKEND SECONDS` goes on past each exception, and saves its first call.
`replay PACKAGE FOLDER` prints the class of each saved exception that is no longer raised.
"""

import contextlib
import importlib
import itertools
import pickle
import runpy
import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hypothesis import HealthCheck, Phase, settings
from hypothesis.extra import ghostwriter

_TURN_SECONDS = 2.0  # of one test, before the next has its turn


class _TurnIsOver(BaseException):
    pass


def _end_turn(*_: object) -> None:
    raise _TurnIsOver


def _tests_in(folder: Path) -> dict[str, Any]:
    names = runpy.run_path(str(folder / "tests.py"))
    return {name: each for name, each in names.items() if hasattr(each, "is_hypothesis_test")}


def _saving(name: str, body: Callable[..., None], folder: Path, backend: str) -> Any:
    def call(**arguments: Any) -> None:
        try:
            body(**arguments)
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            path = folder / f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}.call"
            if backend == "crosshair":
                arguments = importlib.import_module("crosshair.core").deep_realize(arguments)
            if not path.exists():
                with contextlib.suppress(Exception):  # such as a generated function
                    path.write_bytes(pickle.dumps((name, arguments)))

    return call


def search(package: str, folder: Path, backend: str, seconds: str) -> None:
    source = ghostwriter.magic(importlib.import_module(package), annotate=False)
    (folder / "tests.py").write_text(source)
    options: dict[str, Any] = {"suppress_health_check": list(HealthCheck), "backend": backend}
    endless = settings(
        max_examples=10**9, database=None, deadline=None, phases=[Phase.generate], **options
    )
    tests = {name: endless(test) for name, test in _tests_in(folder).items()}
    for name, test in tests.items():
        test.hypothesis.inner_test = _saving(name, test.hypothesis.inner_test, folder, backend)
    signal.signal(signal.SIGALRM, _end_turn)
    deadline = time.monotonic() + float(seconds)
    for test in itertools.cycle(tests.values()):
        if time.monotonic() > deadline:
            return
        # A test with a parameter of unknown type has no examples, and raises at once.
        with contextlib.suppress(Exception, _TurnIsOver):
            try:
                signal.setitimer(signal.ITIMER_REAL, _TURN_SECONDS, _TURN_SECONDS)
                test()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)


def replay(package: str, folder: Path) -> None:
    tests = _tests_in(folder)
    for path in folder.glob("*.call"):
        with contextlib.suppress(Exception):
            name, arguments = pickle.loads(path.read_bytes())
            tests[name].hypothesis.inner_test(**arguments)
            print(path.name.partition("-")[0])


if __name__ == "__main__":
    action, package, folder, *more = sys.argv[1:]
    search(package, Path(folder), *more) if action == "search" else replay(package, Path(folder))
