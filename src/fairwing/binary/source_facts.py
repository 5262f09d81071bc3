"""What is known of the source at a frame: from the build's source table, or else from the file."""

import array
import base64
import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairwing.abi import source_table
from fairwing.abi.source_table import Conduct, Role, Use
from fairwing.binary import elf
from fairwing.binary.symbolizer import Frame
from fairwing.source.ownership import is_python_library
from fairwing.source.python_roles import PythonRoles

_OPERATOR = re.compile(r"\boperator ?(<=>|<<=?|>>=?|->\*?|[<>]=?|\(\))")
# What an optimiser adds to a copy of a function, and the number of a lambda.
_CHANCE_PARTS = re.compile(r" \[clone .*| \(\..*\)$|(?<=\w)\.\w[\w.]*$|(?<=\$_)\d+|\[abi:\w+\]")


class Facts(NamedTuple):
    """Of one frame."""

    function: str  # the same for each instance of a template
    line: str  # a name for it that survives edits which only move it
    has_text: bool  # False: that name is only a position
    is_library: bool
    is_known: bool  # False: nothing says which functions are helpers here
    role: Role | None
    use: Use | None


def plain_name(function: str) -> str:
    """Without template arguments, nor the types of a template's parameters and result."""
    name = _OPERATOR.sub(lambda match: f"operator{match[1].encode().hex()}", function)
    name = _CHANCE_PARTS.sub("", name.replace("(anonymous namespace)::", ""))
    if "<" not in name.partition("(")[0] and ">(" not in name:
        return name
    for brackets in (r"<[^<>]*>", r"\([^()]*\)"):
        while (shorter := re.sub(brackets, "", name)) != name:
            name = shorter
    return re.sub(r"( const| volatile| &+)+(?=::|$)", "", name).rstrip().rpartition(" ")[2]


def short_name(function: str) -> str:
    """Of a name in the site table, which has no scope or parameters."""
    return re.sub(r"(?<!operator)(?<=\w)<.*", "", function)


class _Table(NamedTuple):
    lines: dict[str, str]  # by file, as they are stored
    functions: dict[str, dict[int, Conduct]]  # by file and first line


class SourceFacts:
    def __init__(self) -> None:
        self.of = functools.cache(self._of)
        self._table = functools.cache(_read_table)
        self._hashes = functools.lru_cache(64)(self._read_hashes)
        self._python_roles = functools.lru_cache(16)(
            lambda file: PythonRoles(source_table.read_source(file))
        )

    def _of(self, frame: Frame) -> Facts:
        if frame.module:
            function = plain_name(frame.function) or f"{Path(frame.module).name}+{frame.offset:#x}"
            in_file = self._table(frame.module).functions.get(frame.file)
            conduct = (in_file or {}).get(frame.function_line)
            is_library = bool(conduct and conduct.role is Role.FOREIGN) or not frame.is_instrumented
            is_known = in_file is not None and not is_library
        else:
            function, is_library, is_known = frame.function, is_python_library(frame.file), True
            conduct = self._python_roles(frame.file).at(frame.line, function)
        role, uses = conduct or (None, ())
        hashes = self._hashes(frame.module, frame.file)
        # A generic lambda's name may defeat the demangler, and then has its instance's types in it.
        if function.startswith("_Z") and 0 < frame.function_line <= len(hashes):
            function = f"{hashes[frame.function_line - 1]:08x}"
        function = f"{Path(frame.file).name} {function}"
        if has_text := 0 < frame.line <= len(hashes):
            text = hashes[frame.line - 1]
            repeats = hashes[max(0, frame.function_line - 1) : frame.line].count(text)
            line = f"{function} {text:08x}#{repeats}"
        else:
            line = f"{function} +{frame.line - frame.function_line}"
        use = dict(uses).get(frame.line)
        return Facts(function, line, has_text, is_library, is_known, role, use)

    def _read_hashes(self, module: str, file: str) -> Sequence[int]:
        if stored := module and self._table(module).lines.get(file):
            return array.array("I", base64.b64decode(stored))
        return source_table.hash_lines(source_table.read_source(file))


def _read_table(module: str) -> _Table:
    table = _Table({}, {})
    for record in elf.source_records(Path(module)):
        if "lines" in record:
            table.lines[record["file"]] = record["lines"]
        elif "functions" in record:
            in_file = table.functions.setdefault(record["file"], {})
            for line, role, uses in record["functions"]:
                in_file[line] = Conduct(Role(role), [(at, Use(use)) for at, use in uses])
    return table
