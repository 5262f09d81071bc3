"""Plain pytest: runs each fuzz test and Hypothesis test on the inputs that were saved for it.

They run in a confined worker first. If that shows them to be harmless they run again in pytest's
own process, where its debugger, its account of an assertion and coverage.py can see them.
"""

import contextlib
import functools
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from fairwing.errors import SetupError
from fairwing.model.messages import read_account
from fairwing.python.failures.allowing import failure_in, listed
from fairwing.python.pytest import marker, pytest_items
from fairwing.python.pytest.pytest_items import Input
from fairwing.python.values.harness import SKIPPED, Caller, CallRecorder, awaited

if TYPE_CHECKING:
    from fairwing.pytest_plugin.in_workers import Replayed

# Such an input would hang or kill pytest itself, so it is replayed in a worker alone.
_DANGEROUS = ("crash-", "timeout-", "oom-", "leak-", "exit-")
_EMPTY = "empty"  # the label of the input that every fuzz test gets, as any test is called
_JOIN_SECONDS = 0.1  # as in a worker


def _labelled(label: str, data: bytes) -> Input:
    each = Input(data)
    each.label = label
    return each


def _saved(path: Path, name: str) -> list[Input]:
    files = sorted(filter(Path.is_file, Path(marker.saved_inputs(path, name)).glob("[!.]*")))
    return [_labelled(file.name, file.read_bytes()) for file in files]


class Replaying:
    def __init__(self) -> None:
        self._replayed: dict[tuple[Path, str], Replayed] = {}  # by case of a test

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if marker.is_plain_fuzz_test(test := metafunc.function):
            saved = _saved(metafunc.definition.path, test.__qualname__)
            pytest_items.parametrize(metafunc, [_labelled(_EMPTY, b""), *saved])

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            if any(at.label != _EMPTY for at in pytest_items.inputs_of(item).values()):
                pytest_items.lift_time_limit(item)  # a worker has to start

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self, item: pytest.Function) -> Iterator[None]:
        def set_up() -> None:
            """Only once marks have had their chance to skip it."""
            del vars(item)["setup"]
            if outcome := self._confined(item, inputs[0], item.function.__qualname__):
                pytest_items.run_instead(item, outcome)
            item.setup()

        inputs = list(pytest_items.inputs_of(item).values())
        if inputs and inputs[0].label != _EMPTY and "runtest" not in vars(item):
            vars(item)["setup"] = set_up
        yield

    def _confined(self, item: pytest.Item, data: Input, name: str) -> Callable[[], None] | None:
        """What gives its outcome in a worker. None if it may run here."""
        from fairwing.pytest_plugin import (
            in_workers as apart,  # slow to import, and every pytest loads this file
        )

        if data.label.startswith(_DANGEROUS):
            return lambda: apart.replay(item, [bytes(data)]).outcomes[data]()
        if getattr(getattr(item, "function", None), marker.MARK, {}).get("unconfined"):
            return None
        if (key := (item.path, pytest_items.name_of(item))) not in self._replayed:
            saved = [at for at in _saved(item.path, name) if not at.label.startswith(_DANGEROUS)]
            self._replayed[key] = apart.replay(item, [*dict.fromkeys(map(bytes, [data, *saved]))])
        replayed = self._replayed[key]
        return None if replayed.is_harmless else replayed.outcomes[data]

    def _replay_here(self, item: pytest.Function, data: Input, harness: Caller) -> None:
        """The worker had the campaign's hash seed, so its failure counts if there is none here."""
        __tracebackhide__ = True
        _replay(item, data, harness)
        replayed = self._replayed.get((item.path, pytest_items.name_of(item)))
        if replayed and data.label != _EMPTY and data in replayed.outcomes:
            replayed.outcomes[data]()

    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        return pytest_items.call_if_async(pyfuncitem)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Iterator[None]:
        def replay_all(name: str, harness: Caller) -> None:
            __tracebackhide__ = True
            for each in _saved(item.path, name):
                with contextlib.suppress(pytest.skip.Exception):
                    outcome = self._confined(item, each, name)
                    outcome() if outcome else self._replay_here(item, each, harness)

        taking: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        if inputs := list(pytest_items.inputs_of(item).values()):
            if "runtest" not in vars(item):  # or a worker has run it
                taking = pytest_items.taken_over(
                    item, functools.partial(self._replay_here, item, inputs[0])
                )
        elif "hypothesis" in sys.modules and os.path.isdir(marker.saved_inputs(item.path)):  # noqa: PTH112
            from fairwing.python.values import given

            taking = given.intercepted(replay_all)
        with taking:
            yield


def _replay(item: pytest.Function, data: Input, harness: Caller) -> None:
    __tracebackhide__ = True
    lines: list[bytes] = []
    try:
        with (
            _raising_loose_ends()
            if data.label.startswith("exception-")
            else contextlib.nullcontext()
        ):
            result = awaited(harness.replay(bytes(data), CallRecorder(lines.append)))
    except BaseException as error:
        if failure_in(error, _allowed(item)) is None:
            return
        if source := read_account(b"".join(lines).decode()).source:
            error.add_note(f"Fairwing's input {data.label}:\n{source}")
        raise
    if result is SKIPPED:
        pytest.skip("this input gives no arguments that the test accepts")


@contextlib.contextmanager
def _raising_loose_ends() -> Iterator[None]:
    """An exception in a thread, a finaliser or a task is a finding, and pytest would only warn."""
    __tracebackhide__ = True
    errors, threads = list[Any](), threading.enumerate()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threading, "excepthook", lambda event: errors.append(event.exc_value))
        patch.setattr(sys, "unraisablehook", lambda event: errors.append(event.exc_value))
        patch.setattr(
            "asyncio.BaseEventLoop.default_exception_handler",
            lambda _, context: errors.append(context.get("exception")),
        )
        yield
        for thread in set(threading.enumerate()).difference(threads):
            thread.join(_JOIN_SECONDS)
        gc.collect(1)
    for error in errors:
        if error and not isinstance(error, SystemExit):
            raise error


def _allowed(item: pytest.Function) -> list[str]:
    if not (allowed := getattr(item.function, marker.MARK, {}).get("allow")):
        return []
    from fairwing.options import TargetOptions

    try:
        parsed = TargetOptions.parse({"allow": allowed})
    except SetupError as error:
        pytest.fail(str(error), pytrace=False)
    return listed(parsed.allow)
