"""What a planted bug is, and how it gets into a library's source."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from bench.workspace import BenchError


@dataclass(frozen=True)
class Bug(ABC):
    name: str
    target: str
    kind: str
    file: str  # in the source tree
    function: str  # the C function it is in
    after: str  # it follows the function's first line that contains this text
    witness: bytes  # an input that triggers it

    @abstractmethod
    def statement(self) -> str:
        """The line of C that goes into the library."""


@dataclass(frozen=True)
class Conditional(Bug):
    """A branch in the library, which every engine instruments like any other."""

    condition: str  # a C expression, free of side effects and of memory errors

    def statement(self) -> str:
        call = f'extern void planted_bug(const char *); planted_bug("{self.name}");'
        return f"if ({self.condition}) {{ {call} }}"


def plant(source: str, bug: Bug) -> str:
    """The text of `bug.file` with the bug in it. The build must supply `planted_bug`."""
    # A definition starts in the first column and ends at the next brace in the first column.
    function = re.search(
        rf"^(?:\w[\w *]*[ *])?{re.escape(bug.function)}\([^;{{]*\)\s*\{{.*?^\}}",
        source,
        re.MULTILINE | re.DOTALL,
    )
    if function is None:
        raise BenchError(f"Cannot plant {bug.name}: {bug.file} does not define {bug.function}.")
    line = re.compile(rf"{re.escape(bug.after)}.*\n").search(source, *function.span())
    if line is None:
        raise BenchError(f"Cannot plant {bug.name}: {bug.function} has no {bug.after!r}.")
    return f"{source[: line.end()]}{bug.statement()}\n{source[line.end() :]}"
