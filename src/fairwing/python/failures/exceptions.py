"""Decides what an exception of the target means, and reports it for triage to read."""

import json
import opcode
import os
import traceback
from collections.abc import Sequence
from types import CodeType, TracebackType

from fairwing.python import _probes
from fairwing.python.failures.allowing import SKIPS, full_name, is_allowed, wrapped_in
from fairwing.python.instrument.importer import Importer
from fairwing.python.tracebacks import formatted, is_machinery

ALLOWED, COUNTED, REPORTED = range(3)  # `enum verdict`

# A report ends a batch. So that a shallow bug cannot take all the time, repeats are only counted:
# up to this many between two reports.
_MOST_UNREPORTED = 64
_MAX_PATHS = 1 << 16
_MAX_FRAMES = 100
_MAX_SUMMARY_CHARACTERS = 200
_RAISE = opcode.opmap["RAISE_VARARGS"]


class Judge:
    def __init__(self, allowed: Sequence[str], importer: Importer) -> None:
        self._allowed, self._importer = allowed, importer
        self._is_allowed: dict[type, bool] = {}
        self._counts: dict[object, list[int]] = {}  # by path: reported, and not yet reported

    def failure_in(self, exception: BaseException) -> BaseException | None:
        """As the function of that name in allowing.py, and quicker."""
        if (kind := type(exception)) not in self._is_allowed:
            self._is_allowed[kind] = is_allowed(kind, self._allowed)
        return wrapped_in(exception, self._allowed) if self._is_allowed[kind] else exception

    def __call__(
        self, exception: BaseException, trace: TracebackType | None, must_report: bool
    ) -> int:
        exception.__traceback__, remark = trace, ""
        if (failure := self.failure_in(exception)) is None:
            if type(exception).__name__ in SKIPS:
                _probes.count_skipped()
            return ALLOWED
        if failure is not exception:
            remark = f" (a catch-all turns it into {type(exception).__name__})"
            exception, trace = failure, failure.__traceback__
        kind = type(exception)
        if len(self._counts) > _MAX_PATHS:
            self._counts.clear()
        cause = _root_cause(exception, trace)
        traces = (trace,) if cause is exception else (trace, cause.__traceback__)
        lines = frozenset((id(code), line) for each in traces for code, line, _ in _steps(each))
        counts = self._counts.setdefault((kind, type(cause), lines), [0, 0])
        counts[1] += 1
        if not must_report and counts[1] < min(counts[0], _MOST_UNREPORTED):
            return COUNTED
        try:  # the target's own code, so still under its time limit
            message = str(exception).partition("\n")[0]
        except BaseException:
            message = "(its message cannot be printed)"
        with self._importer.importing():
            _report(exception, message + remark, cause, trace, counts[1])
        counts[:] = sum(counts), 0
        return REPORTED


def _steps(trace: TracebackType | None) -> list[tuple[CodeType, int, int]]:
    """The code, line and instruction of each frame, innermost first."""
    steps = []
    while trace:
        steps.append((trace.tb_frame.f_code, trace.tb_lineno or 0, trace.tb_lasti))
        trace = trace.tb_next
    return steps[::-1]


def _is_raised(exception: BaseException, trace: TracebackType | None) -> bool:
    """On purpose, by a raise statement."""
    return not isinstance(exception, AssertionError) and any(
        code.co_code[instruction] == _RAISE for code, _, instruction in _steps(trace)[:1]
    )


def _root_cause(exception: BaseException, trace: TracebackType | None) -> BaseException:
    """What it wraps, or the first of its group, so that one wrapper does not hide several bugs."""
    for _ in range(_MAX_FRAMES):  # causes can form a ring
        is_group = isinstance(exception, BaseExceptionGroup)
        inner = exception.exceptions[0] if is_group else exception.__cause__  # type: ignore[attr-defined]
        if inner is None and _is_raised(exception, trace):
            inner = exception.__context__
        if inner is None:
            break
        exception, trace = inner, inner.__traceback__
    return exception


def _report(
    exception: BaseException,
    message: str,
    cause: BaseException,
    trace: TracebackType | None,
    times: int,
) -> None:
    name = full_name(type(exception))
    try:
        text = formatted(exception, trace)
    except BaseException:
        text = "".join(
            ["Traceback (most recent call last):\n", *traceback.format_tb(trace, -20), name]
        )
    facts = {
        **_described(exception, trace),
        "cause": None if cause is exception else _described(cause, cause.__traceback__),
        "summary": (f"{name}: {message}" if message else name)[:_MAX_SUMMARY_CHARACTERS],
        "times": times,
        "traceback": text,
    }
    os.write(_probes.report_descriptor(), f"\n==Fairwing: exception {json.dumps(facts)}\n".encode())


def _described(exception: BaseException, trace: TracebackType | None) -> dict[str, object]:
    return {
        "type": full_name(type(exception)),
        "raised": _is_raised(exception, trace),
        "frames": [
            [code.co_name, code.co_filename, line, code.co_firstlineno]
            for code, line, _ in _steps(trace)[:_MAX_FRAMES]
            if not is_machinery(code.co_filename)
        ],
    }
