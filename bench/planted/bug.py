"""What a planted bug is, and how it gets into a library's source."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from bench.workspace import BENCH, BenchError


@dataclass(frozen=True)
class Bug(ABC):
    name: str
    target: str
    kind: str
    file: str  # in the source tree
    function: str  # the C function it is in, or a `case` that is laid out like one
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


@dataclass(frozen=True)
class Unchecked(Bug):
    """Code that lacks a check, and so has no branch or comparison for an engine to aim at.

    The library gets the copy, the store or the arithmetic, made harmless: it writes to `room`,
    which is larger than any input can fill. It then calls `judge`, which no engine instruments.
    Only the judge knows the limit, and decides whether real code would have failed.
    """

    code: str  # C statements
    operands: str  # names for the integers that `code` passes to `judge`, separated by spaces
    fault: str  # a C expression of the operands

    @property
    def _symbol(self) -> str:
        return f"planted_{self.name.replace('-', '_')}"

    @property
    def _prototype(self) -> str:
        parameters = ", ".join(f"long long {name}" for name in self.operands.split())
        return f"void {self._symbol}({parameters})"

    def statement(self) -> str:
        code = re.sub(r"\broom\b", "planted_room", re.sub(r"\bjudge\b", self._symbol, self.code))
        return f"{{ extern char *planted_room; extern {self._prototype}; {code} }}"

    def judge(self) -> str:
        return f'{self._prototype} {{ if ({self.fault}) planted_bug("{self.name}"); }}\n'


def judges(bugs: Iterable[Bug]) -> str:
    """The C file that these bugs need compiled without instrumentation, or "" if they need none."""
    functions = "".join(bug.judge() for bug in bugs if isinstance(bug, Unchecked))
    return functions and (BENCH / "planted_judges.c").read_text() + functions


def plant(source: str, bug: Bug) -> str:
    """The text of `bug.file` with the bug in it. The build must supply `planted_bug` and judges."""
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
