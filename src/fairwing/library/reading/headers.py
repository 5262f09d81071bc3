"""Reads the API that a library's public headers declare."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from fairwing.abi.source_table import read_source
from fairwing.errors import SetupError
from fairwing.library.reading import libclang, macros
from fairwing.library.reading.declarations import Declarations
from fairwing.library.reading.units import UnitReader
from fairwing.source.ownership import is_library

CXX_HEADERS = (".hh", ".hpp", ".hxx", ".h++")
HEADER_SUFFIXES = (".h", *CXX_HEADERS)
_UNIT = "/fairwing-headers"
_USUAL = "#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>"  # which many count on


def includes_of(headers: Sequence[Path]) -> str:
    for header in headers:
        if not str(header).isprintable() or '"' in str(header):
            raise SetupError(f"{header} cannot be named in an #include; rename it")
    return "\n".join([_USUAL, *(f'#include "{each}"' for each in headers)])


def usable(
    headers: Sequence[Path], cxx: bool, flags: Sequence[str], note: Callable[[str], None]
) -> list[Path]:
    """In an order in which they compile together."""

    def error_with(chosen: Sequence[Path]) -> str:
        errors = libclang.errors_in(libclang.parse(_UNIT, cxx, flags, includes_of(chosen)))
        return str(errors[0]) if errors else ""

    if not error_with(headers):
        return [*headers]
    kept: list[Path] = []
    errors: dict[Path, str] = {}
    for header in (*headers, *headers):  # one may need another before it
        if header not in kept:
            errors[header] = error_with([*kept, header])
            kept += [] if errors[header] else [header]
    if not kept:
        raise SetupError(
            f"{os.path.relpath(headers[0])} does not compile; give its flags with --cflags, or "
            f"the folder of a compile_commands.json with --build:\n{errors[headers[0]]}"
        )
    for header in (each for each in headers if errors[each]):
        note(f"{os.path.relpath(header)} is left out, as it does not compile: {errors[header]}")
    return kept


def without_hiding(headers: Sequence[Path], cxx: bool, flags: Sequence[str]) -> list[Path]:
    """A header for plug-ins may turn the name of each function into a macro for a table's entry."""
    reader = UnitReader(libclang.parse(_UNIT, cxx, flags, includes_of(headers)), cxx, _is_own)
    names = {each.name for each in reader.declarations.functions}
    hidden = Counter(at.location.file.name for at, _ in reader.macros if at.spelling in names)
    return [each for each in headers if 2 * hidden[str(each)] <= len(names)] or [*headers]


def _is_own(path: str) -> bool:
    return not is_library(path)


def read_headers(headers: Sequence[Path], cxx: bool, flags: Sequence[str]) -> Declarations:
    includes, named = includes_of(headers), {os.path.realpath(each) for each in headers}
    unit = libclang.parse(_UNIT, cxx, flags, includes)
    reader = UnitReader(unit, cxx, named.__contains__)
    if not reader.declarations.functions:  # it only includes the others
        reader = UnitReader(unit, cxx, _is_own)
    text_of, found = functools.cache(read_source), reader.declarations
    every = [
        (macros.macro_at(at, text_of(at.location.file.name)), ours) for at, ours in reader.macros
    ]
    numbers = [*dict.fromkeys(each.name for each, _ in every if macros.may_be_number(each))]
    found.constants = reader.enumerators | macros.constants_among(
        [*numbers, *reader.variables], includes, _UNIT, cxx, flags
    )
    public = [*{each.name: each for each, is_public in every if is_public}.values()]
    found.functions = [each for each in found.functions if not each.is_private]
    found.functions += [*macros.calls_among(public, {at.name: at for at in found.functions})]
    found.texts = {each.name: each.body for each, _ in every if each.body.startswith('"')}
    found.macro_text = "\n".join(each.body for each in public if each.parameters)
    return found
