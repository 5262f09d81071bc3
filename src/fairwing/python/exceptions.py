"""Decides whether an exception is a finding, and writes the report that triage/report.py reads."""

import builtins
import json
import opcode
import os
import sys
import traceback
from collections.abc import Sequence
from types import CodeType, TracebackType

from fairwing.python import _probes
from fairwing.python.importer import STANDARD_LIBRARY, Importer

ALLOWED, COUNTED, REPORTED = range(3)  # `enum verdict`

# A report ends a batch. So that a shallow bug cannot take all the time, repeats are only counted:
# up to this many between two reports.
_MOST_UNREPORTED = 64
_MAX_PATHS = 1 << 16
_MAX_FRAMES = 100
_MAX_TRACEBACK_CHARACTERS = 6000
_MAX_SUMMARY_CHARACTERS = 200
_MACHINERY = (
    os.path.dirname(__file__) + "/",
    "<frozen importlib",
    STANDARD_LIBRARY + "importlib/_",
)
_RAISE = opcode.opmap["RAISE_VARARGS"]


def _full_name(kind: type) -> str:
    is_short = kind.__module__ in ("builtins", "__main__")
    return kind.__qualname__ if is_short else f"{kind.__module__}.{kind.__qualname__}"


def _goes_by(kind: type, name: str) -> bool:
    """A class may be known by a package that only exports it, as json.JSONDecodeError is."""
    owner, _, last = name.rpartition(".")
    if getattr(builtins, name, None) is kind:  # such as IOError
        return True
    if last == kind.__name__:
        return not owner or f".{owner}." in f".{kind.__module__}.{kind.__qualname__}"
    return getattr(sys.modules.get(owner), last, None) is kind


def formatted(exception: BaseException, trace: TracebackType | None) -> str:
    """Without the frames of the worker and of importing."""
    summary = traceback.TracebackException(type(exception), exception, trace)
    summary.stack[:] = [
        frame for frame in summary.stack if not frame.filename.startswith(_MACHINERY)
    ]
    text, half = "".join(summary.format()), _MAX_TRACEBACK_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]}\n...\n{text[-half:]}"


class Judge:
    def __init__(self, allowed: Sequence[str], importer: Importer) -> None:
        self._allowed, self._importer = allowed, importer
        self._is_allowed: dict[type, bool] = {}
        self._counts: dict[object, list[int]] = {}  # by path: reported, and not yet reported

    def __call__(
        self, exception: BaseException, trace: TracebackType | None, must_report: bool
    ) -> int:
        kind = type(exception)
        if kind not in self._is_allowed:
            names = self._allowed
            self._is_allowed[kind] = any(
                _goes_by(base, name) for base in kind.__mro__ for name in names
            )
        if self._is_allowed[kind]:
            return ALLOWED
        frames: list[tuple[CodeType, int, int]] = []
        step = trace
        while step:
            frames.append((step.tb_frame.f_code, step.tb_lineno or 0, step.tb_lasti))
            step = step.tb_next
        if len(self._counts) > _MAX_PATHS:
            self._counts.clear()
        cause = _root_cause(exception)
        path = kind, cause, frozenset((id(code), line) for code, line, _ in frames)
        counts = self._counts.setdefault(path, [0, 0])
        counts[1] += 1
        if not must_report and counts[1] < min(counts[0], _MOST_UNREPORTED):
            return COUNTED
        try:  # the target's own code, so still under its time limit
            message = str(exception).partition("\n")[0]
        except BaseException:
            message = "(its message cannot be printed)"
        with self._importer.importing():
            _report(exception, message, cause, trace, frames[::-1], counts[1])
        counts[:] = sum(counts), 0
        return REPORTED


def _root_cause(exception: BaseException) -> str:
    """What it wraps, or the first of its group, so that one wrapper does not hide several bugs."""
    root = exception
    for _ in range(_MAX_FRAMES):  # causes can form a ring
        inner = root.exceptions[0] if isinstance(root, BaseExceptionGroup) else root.__cause__
        if inner is None:
            break
        root = inner
    if root is exception:
        return ""
    functions = [frame.f_code.co_name for frame, _ in traceback.walk_tb(root.__traceback__)]
    return f" from {_full_name(type(root))} in {''.join(functions[-1:])}"


def _report(
    exception: BaseException,
    message: str,
    cause: str,
    trace: TracebackType | None,
    frames: list[tuple[CodeType, int, int]],
    times: int,
) -> None:
    name = _full_name(type(exception))
    try:
        text = formatted(exception, trace)
    except BaseException:
        text = "".join(
            ["Traceback (most recent call last):\n", *traceback.format_tb(trace, -20), name]
        )
    is_raised = bool(frames) and frames[0][0].co_code[frames[0][2]] == _RAISE
    facts = {
        "type": name + cause,
        "summary": (f"{name}: {message}" if message else name)[:_MAX_SUMMARY_CHARACTERS],
        "raised": is_raised and not isinstance(exception, AssertionError),
        "times": times,
        "frames": [
            [_origin(code.co_filename), code.co_name, code.co_filename, line, code.co_firstlineno]
            for code, line, _ in frames[:_MAX_FRAMES]
            if "/hypothesis/" not in code.co_filename
            and not code.co_filename.startswith(_MACHINERY)
        ],
        "traceback": text,
    }
    os.write(_probes.report_descriptor(), f"\n==Fairwing: exception {json.dumps(facts)}\n".encode())


def _origin(path: str) -> str:
    return "library" if path.startswith((STANDARD_LIBRARY, "<")) or "-packages/" in path else ""
