"""From the addresses in a report to the frames that count, and to text that a person can read."""

import re
from pathlib import Path

from fairwing.abi.source_table import is_system
from fairwing.binary.program import Program
from fairwing.binary.symbolizer import Frame, Symbolizer
from fairwing.triage.parse.report import FRAME, Report, Stack

HARNESS = "LLVMFuzzerTestOneInput"
RUNTIME_FUNCTION = re.compile(r"__+([amtl]san|ubsan|sanitizer|interceptor|fairwing)")
# Which of their functions a failure lands in depends on the processor and on the sanitizer.
_SYSTEM_MODULE = re.compile(
    r"(ld-|linux-vdso|_probes\.|lib(c|m|dl|rt|pthread|gcc_s|unwind|stdc\+\+|c\+\+(abi)?"
    r"|([atl]|ub)san|clang_rt)[.-])"
)


class Frames:
    def __init__(self, program: Program, symbolizer: Symbolizer) -> None:
        self.program, self.symbolizer = program, symbolizer
        self._real_paths: dict[str, str] = {}

    def is_instrumented(self, module: str) -> bool:
        if module not in self._real_paths:
            self._real_paths[module] = str(Path(module).resolve())
        paths = module, self._real_paths[module]
        return any(str(symbols.module.path) in paths for symbols in self.program.modules)

    def of(self, stack: Stack) -> list[Frame]:
        """Innermost first, without those of the system, the sanitizers and the runtime."""
        frames: list[Frame] = []
        for module, offset in stack:
            is_instrumented = self.is_instrumented(module)
            if is_instrumented or not _SYSTEM_MODULE.match(Path(module).name):
                frames += [
                    frame if is_instrumented else frame._replace(is_instrumented=False)
                    for frame in self.symbolizer.frames(module, offset)
                    if not RUNTIME_FUNCTION.match(frame.function) and not is_system(frame.file)
                ]
            if frames and frames[-1].function == HARNESS:
                break
        # Sanitizers and the runtime are linked into the executable, but come without lines.
        lined = [at for at in frames if at.line or at.function_line or not at.is_instrumented]
        return lined if any(at.line for at in frames) else frames

    def readable(self, report: Report) -> str:
        """The report's text, with functions and lines in place of addresses."""
        number = 0

        def symbolise(match: re.Match[str]) -> str:
            nonlocal number
            number = number if int(match[1]) else 0
            lines = []
            for frame in self.symbolizer.frames(match[2], int(match[3], 16)):
                place = (
                    f"{frame.file}:{frame.line}"
                    if frame.line
                    else f"({frame.module}+{frame.offset:#x})"
                )
                lines.append(f"    #{number} {frame.function or '?'} {place}")
                number += 1
            return "\n".join(lines)

        return FRAME.sub(symbolise, report.text)
