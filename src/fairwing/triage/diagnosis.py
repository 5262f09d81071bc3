"""Gives each failure a signature, which is the same for all failures of one bug."""

import functools
import hashlib
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from fairwing.model import Failure, Location
from fairwing.symbols.program import Program
from fairwing.symbols.symbolizer import Frame, Symbolizer
from fairwing.triage.report import FRAME, STACK_OVERFLOW, Report, read_report

_HARNESS = "LLVMFuzzerTestOneInput"
_NOT_THE_USERS = re.compile(r"__+(asan|ubsan|msan|lsan|sanitizer|interceptor|fairwing)")
_NOT_THE_USERS_FILE = re.compile(r"^/usr/include/|/include/c\+\+/|/compiler-rt/|/lib/clang/")
# The program chose to stop, so the bug may lie with whoever asked it to.
_DELIBERATE = ("SIGABRT", "SIGILL", "SIGTRAP", "exit", "exception")
# Which of these a wild index gives depends on where it happens to land.
_BAD_ACCESS = re.compile(
    r".*-buffer-(over|under)flow|.*use-after-.*|(SIG)?(SEGV|BUS)|unknown-crash"
)
_MAX_SOURCE_BYTES = 64 << 20


class Diagnosis(NamedTuple):
    report: Report
    signature: list[str]  # the kind, the error, then frames
    location: Location | None

    @property
    def id(self) -> str:
        text = "\n".join(self.signature).encode(errors="backslashreplace")
        return hashlib.sha1(text).hexdigest()[:12]


class Diagnoser:
    def __init__(self, program: Program, symbolizer: Symbolizer) -> None:
        self._program = program
        self._symbolizer = symbolizer
        self._source = functools.lru_cache(maxsize=16)(_source_lines)

    def diagnose(self, failure: Failure) -> Diagnosis:
        report = read_report(failure)
        frames = list(report.python_frames) or self._user_frames(report)
        key = self._key(report, frames)
        # A library that raises on purpose is not at fault; the user's code that let it out is.
        own = next((frame for frame in frames[:-1] if frame.module != "library"), None)
        if own and own is not frames[0] and report.is_raised:
            frames = frames[frames.index(own) :]
            key = [self._line_key(own)]
        lined = next((frame for frame in frames if frame.line), None)
        location = lined and Location(lined.file, lined.line, lined.function)
        error = "bad-access" if _BAD_ACCESS.fullmatch(report.error) else report.error
        return Diagnosis(report, [report.kind, error, *key], location)

    def readable(self, report: Report) -> str:
        """The report's text, with functions and lines in place of addresses."""
        number = 0

        def symbolise(match: re.Match[str]) -> str:
            nonlocal number
            number = number if int(match[1]) else 0
            lines = []
            for frame in self._symbolizer.frames(match[2], int(match[3], 16)):
                place = (
                    f"{frame.file}:{frame.line}"
                    if frame.line
                    else f"({frame.module}+{frame.offset:#x})"
                )
                lines.append(f"    #{number} {frame.function or '?'} {place}")
                number += 1
            return "\n".join(lines)

        return FRAME.sub(symbolise, report.text)

    def _user_frames(self, report: Report) -> list[Frame]:
        instrumented = {str(symbols.module.path) for symbols in self._program.modules}
        frames: list[Frame] = []
        for module, offset in report.stack:
            if module not in instrumented and str(Path(module).resolve()) not in instrumented:
                continue
            frames += [
                frame
                for frame in self._symbolizer.frames(module, offset)
                if not _NOT_THE_USERS.match(frame.function)
                and not _NOT_THE_USERS_FILE.search(frame.file)
            ]
            if frames and frames[-1].function == _HARNESS:
                break
        # Sanitizer runtimes are linked into the executable, but come without lines.
        return [frame for frame in frames if frame.file and frame.function_line] or frames

    def _key(self, report: Report, frames: list[Frame]) -> list[str]:
        if not frames:
            return [report.summary] if report.kind == "exit" else []
        if _overflows(report):  # where it ends is chance; the cycle is the bug
            calls = Counter(frame.function for frame in frames)
            return sorted(name for name, count in calls.items() if count > 2) or [
                frames[0].function
            ]
        if report.kind == "timeout":  # outermost first: see `same_hang`
            return list(dict.fromkeys(frame.function for frame in reversed(frames)))
        if report.kind == "oom":  # the line is wherever the limit happened to be passed
            return [frames[0].function]
        if report.error not in _DELIBERATE and report.kind != "leak" and not report.is_raised:
            return [self._line_key(frames[0])]
        key = []
        for depth, frame in enumerate(frames):  # up through helpers such as die()
            key.append(self._line_key(frame))
            if self._decides(frame.function):
                callers = (at.function for at in frames if at.function != frame.function)
                # A function that aborts on a condition may be a shared check.
                return key if depth else key + list(itertools.islice(callers, 1))
        return key

    def _decides(self, function: str) -> bool:
        name = function.removeprefix("(anonymous namespace)::").split("(")[0].split("<")[0]
        name = name.rpartition("::")[2].rpartition(" ")[2]
        return any(name in symbols.deciding_functions for symbols in self._program.modules)

    def _line_key(self, frame: Frame) -> str:
        """Names a line by its text, so that the name survives edits that only move it."""
        if not frame.function:
            return f"{Path(frame.module).name}+{frame.offset:#x}"
        lines = self._source(frame.file)
        if not 0 < frame.function_line <= frame.line <= len(lines):
            return f"{frame.function} +{max(0, frame.line - frame.function_line)}"
        text = lines[frame.line - 1]
        return f"{frame.function} #{lines[frame.function_line - 1 : frame.line].count(text)} {text}"


def _overflows(report: Report) -> bool:
    return report.error in (STACK_OVERFLOW, "RecursionError")


def same_hang(one: list[str], other: list[str]) -> bool:
    """A hang is stopped at a random depth below its loop, so one stack may extend the other."""
    shorter = min(len(one), len(other))
    is_specific = shorter > 3  # the kind, the error and the harness alone would match every hang
    return one[:1] == ["timeout"] and (
        one == other or (is_specific and one[:shorter] == other[:shorter])
    )


def _source_lines(file: str) -> list[str]:
    try:
        path = Path(file)
        if not path.is_file() or path.stat().st_size > _MAX_SOURCE_BYTES:
            return []
        return [
            b"".join(line.split()).decode(errors="replace")
            for line in path.read_bytes().splitlines()
        ]
    except OSError:
        return []
