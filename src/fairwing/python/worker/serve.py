"""The main module of a Python worker: it loads the target with probes, and serves batches."""

import atexit
import contextlib
import faulthandler
import inspect
import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

# Extension modules that were built with fairwing-cc look for the runtime among the global symbols.
_flags = sys.getdlopenflags()
sys.setdlopenflags(_flags | os.RTLD_GLOBAL)
from fairwing.python import _probes

sys.setdlopenflags(_flags)
from fairwing.abi import abilities
from fairwing.errors import EXPLAINED, NOTED, SKIPS, AllSkippedError, SetupError
from fairwing.model import messages
from fairwing.python.atheris import api as atheris
from fairwing.python.atheris import starving
from fairwing.python.failures.exceptions import Judge
from fairwing.python.failures.loose_ends import LooseEnds
from fairwing.python.host import host
from fairwing.python.instrument.examples import examples_of
from fairwing.python.instrument.importer import Importer, forget_standard_library
from fairwing.python.pytest.renewing import Renewing
from fairwing.python.values.harness import SKIPPED, Caller, CallRecorder, Retired
from fairwing.python.worker import (
    choosing,
    collecting,
    loading,
    other_side,
    preloading,
    results,
    spelling,
)
from fairwing.python.worker.busy_library import BusyLibrary


class _Worker:
    """The fields of `code` are those of PythonTarget.command."""

    def __init__(self, code: dict[str, Any]) -> None:
        self._code = code
        self._importer = Importer(code["included"], code["excluded"])
        self._importer.own_file, self._importer.is_test = code["source"], bool(code["test"])
        self._judge = Judge(code["allowed"] + code["skips"], self._importer)

    def run(self) -> NoReturn:
        os.environ.pop("FAIRWING_WORKER", None)
        atheris.serve = self._serve
        sys.modules["atheris"] = sys.modules["atheris_no_libfuzzer"] = atheris
        host.is_replayer, host.unprobed = _probes.is_replayer(), self._importer.paused
        host.mutate_bytes, host.call_counts = _probes.mutate, _call_counts
        host.checks_results = not _probes.wants_results()
        host.end_with_parent = _probes.end_with_parent
        forget_standard_library()
        self._importer.install()
        other_side.take_over(self._code)
        if _probes.wants_results():
            results.record_calls()
        try:
            loading.load(self._code, self._serve)
        except SetupError as error:
            if library := preloading.library_in(str(error)):
                _probes.ask_for_sanitizer(os.fsencode(library))
            raise

    def _say_notes(self, harness: Caller) -> None:
        takes_bytes = not (harness.call_aloud or host.is_replayer or self._code["test"])
        with self._importer.paused():
            for note in (
                *harness.notes,
                *(starving.notes_on(harness.call, self._code["source"]) if takes_bytes else ()),
                *spelling.unknown_exceptions(self._code["allowed"]),
                *spelling.unknown_modules("--include", self._code["included"]),
                *spelling.unknown_modules("--exclude", self._code["excluded"]),
            ):
                _say(f"{NOTED}{note}\n")

    def _serve(
        self,
        harness: Caller,
        mutator: Callable[..., bytes] | None = None,
        crossover: Callable[..., bytes] | None = None,
    ) -> NoReturn:
        is_searched = not (_probes.is_replayer() or _probes.wants_results())
        hints = harness.hints() if is_searched else messages.TargetHints()
        self._importer.register_containers()
        if choosing.allows_refusals(self._code) and not harness.is_sequence:
            self._judge.refusing_home = choosing.users_home(self._code["source"])
        self._say_notes(harness)
        _write(messages.hints_line(hints))
        loose_ends = LooseEnds(self._judge, self._importer)
        faulthandler.register(signal.SIGXCPU, _probes.report_descriptor(), False, chain=True)
        function, takes_text = _function_of(harness)
        if harness.fixtures:
            function = Renewing(function, harness.fixtures, self._judge)
        if _probes.wants_results():
            function = results.recording_input(function)
        switched_off = abilities.switched_off()
        self._hold_locals()
        collecting.end_loading()
        _probes.serve(
            function,
            takes_text,
            "differences" not in switched_off,
            hints.header,
            self._judge,
            loose_ends,
            examples_of,
            BusyLibrary(),
            None if "values" in switched_off else harness.mutate_values,
            mutator,
            crossover,
        )
        raise Retired

    def _hold_locals(self) -> None:
        """Frames are in memory that LeakSanitizer does not read, and these ones never return."""
        self._locals: list[object] = []
        frame = inspect.currentframe()
        while frame:
            self._locals.append(frame)  # its object may date from before leaks were ignored
            self._locals += frame.f_locals.values()
            frame = frame.f_back


def _function_of(harness: Caller) -> tuple[Callable[[Any], object], bool]:
    """For the runtime to call, and whether with text."""
    is_aloud = bool(harness.call_aloud) and _probes.is_replayer()
    if not is_aloud and not harness.may_skip:
        return harness.call, harness.takes_text

    def function(data: bytes) -> object:
        result = harness.replay(data, CallRecorder(_write)) if is_aloud else harness.call(data)
        if result is SKIPPED:
            _probes.count_skipped()
        return result

    return function, False


def _call_counts(count: int) -> tuple[Any, Any]:
    counts = _probes.call_counts().cast("I")
    return counts[:count], counts[len(counts) // 2 :][:count]


def _write(data: bytes) -> None:
    os.write(_probes.report_descriptor(), data)


def _say(text: str) -> None:
    _write(text.encode(errors="replace"))


if __name__ == "__main__":
    status = 0
    try:
        with contextlib.suppress(Retired):
            _Worker(json.loads(sys.argv[1])).run()
        atexit._run_exitfuncs()  # without waiting for the target's threads
    except SetupError as refusal:
        _say(f"{SKIPS if isinstance(refusal, AllSkippedError) else EXPLAINED}{refusal}")
        status = 2
    os._exit(status)
