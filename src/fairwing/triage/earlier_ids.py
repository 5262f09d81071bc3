"""The ids that releases with campaign format 2 or earlier gave a failure, for --ignore to match.

This is their rule, and must not change. It goes by the top frame, but for a deliberate stop.
"""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fairwing.abi.source_table import is_system, read_source
from fairwing.model.findings import id_of
from fairwing.symbols.source_facts import is_python_library
from fairwing.symbols.symbolizer import Frame
from fairwing.triage.frames import HARNESS, RUNTIME_FUNCTION, Frames
from fairwing.triage.report import STACK_OVERFLOW, Report, Stack

_DELIBERATE = ("SIGABRT", "SIGILL", "SIGTRAP", "exit", "exception")
_BAD_ACCESS = re.compile(
    r".*-buffer-(over|under)flow|.*use-after-.*|(SIG)?(SEGV|BUS)|unknown-crash"
)
_RUNTIME_FRAMES = 62  # that the runtime printed; a sanitizer prints more


class EarlierIds:
    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._source = functools.lru_cache(maxsize=16)(_source_lines)

    def of(self, report: Report) -> set[str]:
        error = (
            "bad-access" if _BAD_ACCESS.fullmatch(report.earlier_error) else report.earlier_error
        )
        keys = [self._key(report, frames) for frames in self._views(report)]
        if report.kind == "timeout":  # what two samples of the stack shared
            keys = [
                key[:length] for key in keys for length in range(min(1, len(key)), len(key) + 1)
            ]
        return {id_of([report.kind, error, *key]) for key in keys}

    def _views(self, report: Report) -> Iterator[list[Frame]]:
        """The frames that it saw, in this build or in one of its own from the same flags."""
        if report.python_frames:
            yield list(report.python_frames)
            return
        stacks = [report.stack, report.stack[:_RUNTIME_FRAMES]]
        if report.kind == "leak":  # without frame pointers
            stacks.append(report.stack[:2])
        for stack, had_debug_flag in itertools.product(stacks, (True, False)):
            yield self._user_frames(stack, had_debug_flag)

    def _user_frames(self, stack: Stack, had_debug_flag: bool) -> list[Frame]:
        frames: list[Frame] = []
        for module, offset in filter(lambda at: self._frames.is_instrumented(at[0]), stack):
            here = self._frames.symbolizer.frames(module, offset)
            if (
                not had_debug_flag
            ):  # bare line tables lack first lines, and inlined functions' scopes
                inlined = [at._replace(function=_short(at.function)) for at in here[:-1]]
                here = [at._replace(function_line=0) for at in (*inlined, here[-1])]
            frames += [
                at
                for at in here
                if not RUNTIME_FUNCTION.match(at.function) and not is_system(at.file)
            ]
            if frames and frames[-1].function == HARNESS:
                break
        return [frame for frame in frames if frame.file and frame.function_line] or frames

    def _key(self, report: Report, frames: list[Frame]) -> list[str]:
        if not frames:
            return [report.summary.partition(":")[0]] if report.kind == "exit" else []
        own = next((frame for frame in frames[:-1] if not is_python_library(frame.file)), None)
        if own and own is not frames[0] and report.is_raised:
            return [self._line_key(own)]
        if report.earlier_error in (STACK_OVERFLOW, "RecursionError"):
            calls = Counter(frame.function for frame in frames)
            repeating = sorted(name for name, count in calls.items() if count > 2)
            return repeating or [frames[0].function]
        if report.kind == "timeout":
            return list(dict.fromkeys(frame.function for frame in reversed(frames)))
        if report.kind == "oom":
            return [frames[0].function]
        if not (report.earlier_error in _DELIBERATE or report.kind == "leak" or report.is_raised):
            return [self._line_key(frames[0])]
        key = []
        for depth, frame in enumerate(frames):
            key.append(self._line_key(frame))
            if self._decides(frame.function):
                callers = (at.function for at in frames if at.function != frame.function)
                return key if depth else key + list(itertools.islice(callers, 1))
        return key

    def _decides(self, function: str) -> bool:
        name = _short(function).partition("<")[0]
        return any(name in each.deciding_functions for each in self._frames.program.modules)

    def _line_key(self, frame: Frame) -> str:
        if not frame.function:
            return f"{Path(frame.module).name}+{frame.offset:#x}"
        lines = self._source(frame.file)
        if not 0 < frame.function_line <= frame.line <= len(lines):
            return f"{frame.function} +{max(0, frame.line - frame.function_line)}"
        text = lines[frame.line - 1]
        return f"{frame.function} #{lines[frame.function_line - 1 : frame.line].count(text)} {text}"


def _short(function: str) -> str:
    name, bracket, arguments = (
        function.removeprefix("(anonymous namespace)::").split("(")[0].partition("<")
    )
    return name.rpartition("::")[2].rpartition(" ")[2] + bracket + arguments


def _source_lines(file: str) -> list[str]:
    lines = read_source(file).splitlines()
    return [b"".join(line.split()).decode(errors="replace") for line in lines]
