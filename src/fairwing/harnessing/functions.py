"""Finds a function in a source file, or lists those that are worth a harness."""

import difflib
import functools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from fairwing.compiler.build import C_SUFFIXES, CXX_SUFFIXES, is_cxx
from fairwing.errors import SetupError
from fairwing.harnessing.arguments import INPUTS, Argument, arguments_for, declaration, gaps_of
from fairwing.harnessing.program import Codebase
from fairwing.harnessing.signatures import Prototype, llvm_text, signatures_in
from fairwing.harnessing.writing import Writer, hands_out_memory

CXX_HEADERS = (".hh", ".hpp", ".hxx", ".h++")
_ENTRIES = ("main", "LLVMFuzzerTestOneInput")


@dataclass(frozen=True)
class Routine:
    signature: Prototype
    program: Codebase
    cxx: bool
    branches: int  # its own, and those of all that it calls in its file

    @functools.cached_property
    def arguments(self) -> Sequence[Argument]:
        return arguments_for(self.signature, self.program)

    @functools.cached_property
    def gaps(self) -> list[str]:
        return gaps_of(self.signature, self.arguments)

    @property
    def hands_out_memory(self) -> bool:
        return hands_out_memory(self.signature, self.arguments)

    @property
    def prototype(self) -> str:
        parameters = (declaration(at.type.spelling, at.name) for at in self.signature.parameters)
        return f"{self.signature.name}({', '.join(parameters)})"

    def merit(self) -> tuple[object, ...]:
        """A static function may count on checks that its callers make."""
        takes_data = any(each.role in INPUTS for each in self.arguments)
        return not self.gaps, takes_data, not self.signature.is_static, self.branches

    def harness(self, included: Path) -> str:
        if not (name := str(included)).isprintable() or '"' in name:
            raise SetupError(f"{included} cannot be named in an #include; rename it")
        return Writer(self.signature, self.arguments, self.cxx).source(name, self.gaps)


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
    signatures = signatures_in(text, source, cxx)
    program = Codebase(text, lambda: _texts_of(others, flags))
    by_symbol = {each.symbol: each for each in signatures}

    def branches_from(signature: Prototype) -> int:
        seen, waiting = {signature.symbol}, [signature]
        for each in waiting:
            waiting += [by_symbol[at] for at in each.callees - seen if at in by_symbol]
            seen |= each.callees
        return sum(each.branches for each in waiting)

    return [
        Routine(each, program, cxx, branches_from(each))
        for each in signatures
        if each.name not in _ENTRIES
    ]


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
