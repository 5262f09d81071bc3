"""What a planted bug is, and how it gets into a library's source."""

import re
from dataclasses import dataclass

from bench.workspace import BenchError


@dataclass(frozen=True)
class Bug:
    name: str
    target: str
    file: str  # in the source tree
    function: str  # the C function it is in, or a `case` that is laid out like one
    after: str  # it follows the function's first line that contains this text
    witness: bytes  # an input that triggers it
    lines: tuple[str, ...]  # of C, in which BUG; stands for the fault

    def statement(self) -> str:
        call = f'{{ extern void planted_bug(const char *); planted_bug("{self.name}"); }}'
        return "\n".join(self.lines).replace("BUG;", call)


def plant(source: str, bug: Bug) -> str:
    """The text of `bug.file` with the bug in it. The build must supply `planted_bug`."""
    name = re.escape(bug.function)
    # A definition starts in the first column and ends at the next brace in the first column.
    function = re.search(
        rf"^(?:(?:\w[\w *]*[ *])?{name}\([^;{{]*\)|case {name}:)\s*\{{.*?^\}}",
        source,
        re.MULTILINE | re.DOTALL,
    )
    if function is None:
        raise BenchError(f"Cannot plant {bug.name}: {bug.file} does not define {bug.function}.")
    line = re.compile(rf"{re.escape(bug.after)}.*\n").search(source, *function.span())
    if line is None:
        raise BenchError(f"Cannot plant {bug.name}: {bug.function} has no {bug.after!r}.")
    return f"{source[: line.end()]}{bug.statement()}\n{source[line.end() :]}"
