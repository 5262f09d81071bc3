"""Decides what an exception of the target means, and reports it for triage to read."""

import inspect
import json
import opcode
import os
import traceback
from collections.abc import Sequence
from types import CodeType, TracebackType

from fairwing.model import messages
from fairwing.python import _probes
from fairwing.python.failures.accidents import is_deliberate
from fairwing.python.failures.allowing import SKIPS, full_name, is_allowed, wrapped_in
from fairwing.python.failures.results import WrongResult
from fairwing.python.failures.rulings import Ruling, take_ruling
from fairwing.python.instrument.importer import Importer
from fairwing.python.tracebacks import formatted, is_machinery, is_standard_library

# `enum verdict`. An input that is refused is counted too, but it may be kept.
ALLOWED, REFUSED, COUNTED, REPORTED = range(4)

# A report ends a batch. So that a shallow bug cannot take all the time, repeats are only counted:
# up to this many between two reports.
_MOST_UNREPORTED = 512
_MAX_PATHS = 1 << 16
_MAX_FRAMES = 100
_MAX_SUMMARY_CHARACTERS = 200
_RAISE = opcode.opmap["RAISE_VARARGS"]


class Judge:
    def __init__(self, allowed: Sequence[str], importer: Importer) -> None:
        self._allowed, self._importer = allowed, importer
        self._is_allowed: dict[type, bool] = {}
        self._counts: dict[object, list[int]] = {}  # by path: reported, and not yet reported
        self.refusing_home: str | None = None  # a raise in a file under it is allowed

    def failure_in(self, exception: BaseException) -> BaseException | None:
        """As the function of that name in allowing.py, and quicker."""
        if (kind := type(exception)) not in self._is_allowed:
            self._is_allowed[kind] = is_allowed(kind, self._allowed)
        is_refusal = self.refusing_home is not None and is_deliberate(exception, self.refusing_home)
        is_allowed_here = self._is_allowed[kind] or is_refusal
        return wrapped_in(exception, self._allowed) if is_allowed_here else exception

    def __call__(
        self, exception: BaseException, trace: TracebackType | None, must_report: bool
    ) -> int:
        exception.__traceback__, remark = trace, ""
        ruling = take_ruling(exception) or Ruling(exception)
        if (failure := self.failure_in(ruling.failure)) is None:
            if type(exception).__name__ in SKIPS:
                _probes.count_skipped()
            return ALLOWED
        if failure is not exception:
            is_caught = not isinstance(failure, StopIteration)
            remark = f" (a catch-all turns it into {type(exception).__name__})" * is_caught
            exception, trace = failure, failure.__traceback__
        kind = type(exception)
        if len(self._counts) > _MAX_PATHS:
            self._counts.clear()
        cause = _root_cause(exception, trace)
        traces = (trace,) if cause is exception else (trace, cause.__traceback__)
        lines = frozenset((id(code), line) for each in traces for code, line, _ in _steps(each))
        place: object = ruling.place or (lines, type(cause))
        if isinstance(exception, WrongResult):
            place = exception.function, exception.fault
        counts = self._counts.setdefault((kind, place, not ruling.doubt), [0, 0])
        if ruling.doubt and counts[0] and not _probes.is_replayer():
            return ALLOWED  # there may be many, and one report of each is enough
        counts[1] += 1
        if not must_report and counts[1] < min(counts[0], _MOST_UNREPORTED):
            return REFUSED if _is_refusal(cause) else COUNTED
        try:  # the target's own code, so still under its time limit
            message = str(exception).partition("\n")[0]
        except BaseException:
            message = "(its message cannot be printed)"
        with self._importer.importing():
            _report(exception, message + remark, cause, trace, counts[1], ruling)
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


def _is_refusal(exception: BaseException) -> bool:
    """The way past a check starts from an input that fails it."""
    if type(exception) is ValueError:
        return True
    steps = _steps(exception.__traceback__)
    is_standard = bool(steps) and is_standard_library(steps[0][0].co_filename)
    return not is_standard and _is_raised(exception, exception.__traceback__)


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
    ruling: Ruling,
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
        "may_be_kept": bool(ruling.doubt) or _is_refusal(cause),
        "traceback": text,
    }
    if isinstance(exception, WrongResult):
        facts |= _of_wrong_result(exception, message)
    elif ruling.place:  # however it was reached, and whatever a library did beyond it
        facts |= {"frames": [_frame(*ruling.place)], "cause": None, "raised": False}
    report = f"\n==Fairwing: exception {json.dumps(facts)}\n".encode()
    os.write(_probes.report_descriptor(), messages.doubt_line(ruling.doubt) + report)


def _of_wrong_result(wrong: WrongResult, message: str) -> dict[str, object]:
    """Its place is the function's first line, since that has returned."""
    function, cause = wrong.function, wrong.__cause__
    function = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
    code = getattr(inspect.unwrap(function), "__code__", None)
    return {
        "kind": "result",
        "type": wrong.fault,
        "frames": [_frame(code, code.co_firstlineno)] if code else [],
        "cause": cause and _described(cause, cause.__traceback__),
        "raised": False,
        "summary": message[:_MAX_SUMMARY_CHARACTERS],
        "traceback": f"{formatted(cause, cause.__traceback__) if cause else ''}{wrong}\n",
    }


def _frame(code: CodeType, line: int) -> list[object]:
    return [code.co_name, code.co_filename, line, code.co_firstlineno]


def _described(exception: BaseException, trace: TracebackType | None) -> dict[str, object]:
    return {
        "type": full_name(type(exception)),
        "raised": _is_raised(exception, trace),
        "frames": [
            _frame(code, line)
            for code, line, _ in _steps(trace)[:_MAX_FRAMES]
            if not is_machinery(code.co_filename)
        ],
    }
