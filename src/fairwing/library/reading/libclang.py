"""Parses C and C++ with the libclang that came with the user's compiler."""

import functools
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clang import cindex

from fairwing.compiler import toolchain
from fairwing.compiler.build import compiling_flags
from fairwing.compiler.driver.arguments import MACROS, with_engine_replaced
from fairwing.errors import SetupError

_MISSING = (
    "reading C and C++ with no harness needs clang and its libclang: "
    f"{toolchain.INSTALL_COMMAND}. With conda, install libclang too"
)


@functools.cache
def _resources() -> str:
    """Loads the library, and returns the folder of the compiler's own headers."""
    compiler = toolchain.find_compiler()
    asked = subprocess.run([compiler, "-print-resource-dir"], capture_output=True)
    folder = Path(os.fsdecode(asked.stdout.strip())).resolve()
    beside = [*folder.parents[1:4], Path(compiler).resolve().parent.parent / "lib"]
    version = folder.name.partition(".")[0]
    patterns = f"libclang-{version}.so*", "libclang.so*"
    found = (path for at in beside for pattern in patterns for path in sorted(at.glob(pattern)))
    if asked.returncode or not (library := next(found, None)):
        raise SetupError(_MISSING)
    if not cindex.Config.loaded:
        cindex.Config.set_library_file(str(library))
        cindex.Config.set_compatibility_check(False)  # nothing that an older one lacks is used
    return str(folder)


def parse(
    path: str, cxx: bool, flags: Sequence[str], text: str | None = None
) -> cindex.TranslationUnit:
    """`text` stands for the file, which then need not exist."""
    words = ["-x", "c++" if cxx else "c", "-resource-dir", _resources(), *MACROS]
    words += [*with_engine_replaced(compiling_flags(flags, cxx)), "-w", "-fparse-all-comments"]
    try:
        return cindex.Index.create().parse(
            path,
            [*words, "-ferror-limit=0", "-Qunused-arguments"],
            [] if text is None else [(path, text)],
            cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
        )
    except cindex.TranslationUnitLoadError:
        raise SetupError(f"clang cannot read {path} with these flags: {' '.join(flags)}") from None


class Problem(NamedTuple):
    """Plain values, since libclang's own last only as long as their unit."""

    text: str
    places: Sequence[tuple[str, int]]  # its own, and then those of its notes

    def __str__(self) -> str:
        return "".join(f"{file}:{line}: " for file, line in self.places[:1]) + self.text

    def line_in(self, file: str) -> int:
        return next((line for name, line in self.places if name == file), 0)


def errors_in(unit: cindex.TranslationUnit) -> list[Problem]:
    errors = []
    for each in unit.diagnostics:
        if each.severity >= cindex.Diagnostic.Error:
            places = (at.location for at in (each, *each.children))
            errors.append(
                Problem(each.spelling, [(at.file.name, at.line) for at in places if at.file])
            )
    return errors


def kind_of(cursor_or_type: cindex.Cursor | cindex.Type) -> str:
    """By name. A newer libclang has kinds that its bindings lack."""
    try:
        return str(cursor_or_type.kind.name)
    except ValueError:
        return ""
