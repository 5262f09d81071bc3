"""Finds a function in a source file, or lists those that are worth a harness."""

import difflib
import functools
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES, is_cxx
from fairwing.errors import SetupError
from fairwing.library.function.arguments import INPUTS, Argument, arguments_for, gaps_of
from fairwing.library.function.llvm_text import llvm_text
from fairwing.library.function.program import Codebase
from fairwing.library.function.results import ResultWriter
from fairwing.library.function.writing import Writer, hands_out_memory
from fairwing.library.reading import libclang
from fairwing.library.reading.declarations import Composite, Declarations, Prototype
from fairwing.library.reading.headers import CXX_HEADERS
from fairwing.library.reading.units import UnitReader

_ENTRIES = ("main", "LLVMFuzzerTestOneInput")


@dataclass(frozen=True)
class Routine:
    signature: Prototype
    program: Codebase
    cxx: bool
    branches: int  # its own, and those of all that it calls in its file
    lacks_object: bool  # it is a method, and nothing says how to set one up

    @functools.cached_property
    def arguments(self) -> Sequence[Argument]:
        return arguments_for(self.signature, self.program)

    @functools.cached_property
    def gaps(self) -> list[str]:
        return gaps_of(self.signature, self.arguments, self.lacks_object)

    @property
    def hands_out_memory(self) -> bool:
        return hands_out_memory(self.signature, self.arguments)

    def merit(self) -> tuple[object, ...]:
        """A static function may count on checks that its callers make."""
        takes_data = any(each.role in INPUTS for each in self.arguments)
        return not self.gaps, takes_data, not self.signature.is_static, self.branches

    def harness(
        self,
        included: Path,
        shows_result: bool = False,
        records: Mapping[str, Composite] | None = None,
        name: str = "",
    ) -> str:
        """See `ResultWriter` for `records`. With a `name`, it calls that function in its place."""
        if not (path := str(included)).isprintable() or '"' in path:
            raise SetupError(f"{included} cannot be named in an #include; rename it")
        call = self.signature._replace(name=name or self.signature.name), self.arguments, self.cxx
        writer = ResultWriter(*call, records) if shows_result else Writer(*call)
        return writer.source(path, self.gaps, self.lacks_object)


def functions_in(source: Path, flags: Sequence[str], others: Sequence[Path] = ()) -> list[Routine]:
    """The best first. `others` are the sources that it is linked with."""
    return sorted(_defined_in(source, flags, others), key=Routine.merit, reverse=True)


def _texts_of(paths: Sequence[Path], flags: Sequence[str]) -> list[str]:
    sources = [path for path in paths if path.name.endswith(C_SUFFIXES + CXX_SUFFIXES)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(lambda path: llvm_text(path, is_cxx(path.name), flags), sources))


def _defined_in(
    source: Path, flags: Sequence[str], others: Sequence[Path], unused_too: bool = False
) -> list[Routine]:
    cxx = source.name.endswith(CXX_SUFFIXES + CXX_HEADERS)
    is_header = source.suffix in (".h", *CXX_HEADERS)
    try:
        text = llvm_text(source, cxx, flags, unused_too or is_header or not cxx)
    except SetupError:
        if source.suffix != ".h":
            raise
        text = llvm_text(source, cxx := True, flags, unused_too=True)
    unit = libclang.parse(str(source.absolute()), cxx, flags)
    declared = UnitReader(unit, cxx, os.path.realpath(source).__eq__).declarations
    program = Codebase(text, lambda: _texts_of(others, flags))
    own = {
        symbol: each._replace(symbol=symbol)
        for each in declared.functions
        if each.short_name.isidentifier() and (symbol := program.defined(each.symbol))
    }
    return [
        Routine(
            each, program, cxx, program.branches_from(symbol, own), _lacks_object(each, declared)
        )
        for symbol, each in own.items()
        if each.name not in _ENTRIES
    ]


def _lacks_object(function: Prototype, declared: Declarations) -> bool:
    """A class whose constructor is the compiler's own may need its members to be set."""
    if not function.owner:
        return False
    record = declared.records.get(function.owner.name)
    if not record or record.is_abstract or not record.can_be_deleted:
        return True
    return not (function.is_constructor or (record.has_constructors and record.needs_no_arguments))


@functools.cache
def function_named(
    source: Path, name: str, flags: tuple[str, ...], others: tuple[Path, ...] = ()
) -> tuple[Routine, bool]:
    """Also whether it was chosen from several. `name` may lack its scope, or be a line."""
    for unused_too in (False, True):
        functions = _defined_in(source, flags, others, unused_too)
        exact = [at for at in functions if name in (at.signature.name, str(at.signature.line))]
        if found := exact or [at for at in functions if at.signature.name.endswith(f"::{name}")]:
            return max(found, key=Routine.merit), len(found) > 1
    close = difflib.get_close_matches(name, [each.signature.name for each in functions], 1)
    raise SetupError(
        f"{source} defines no function {name}{''.join(f'; did you mean {at}?' for at in close)}"
        f"{'.' * (not close)} Templates are left out. `fairwing harness {source}` lists the others"
    )
