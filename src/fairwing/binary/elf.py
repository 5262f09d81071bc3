"""What Fairwing reads from an executable or library file."""

import bisect
import contextlib
import enum
import functools
import hashlib
import os
import platform
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section, SymbolTableSection

from fairwing import installation
from fairwing.abi import site_format, source_table, variable_table
from fairwing.errors import SetupError

_MACHINES = {"x86_64": "EM_X86_64", "aarch64": "EM_AARCH64"}
_SYMBOL = np.dtype(  # Elf64_Sym
    [("name", "<u4"), ("info", "u1"), ("rest", "V3"), ("value", "<u8"), ("size", "<u8")]
)
_OBJECT = 1  # STT_OBJECT
_GLOBAL_FUNCTION = 0x12  # STB_GLOBAL and STT_FUNC


def _section_named(elf: ELFFile, name: str) -> Section | None:
    """pyelftools' own search parses every section, which takes a tenth of a short run."""
    if not (count := elf.num_sections()):
        return None
    names, size = elf.get_section(elf.get_shstrndx()).data(), elf["e_shentsize"]
    elf.stream.seek(elf["e_shoff"])
    table, wanted = elf.stream.read(count * size), f"{name}\0".encode()
    starts = (int.from_bytes(table[at * size : at * size + 4], "little") for at in range(count))
    numbers = [number for number, start in enumerate(starts) if names.startswith(wanted, start)]
    return elf.get_section(numbers[-1]) if numbers else None


def _section(elf: ELFFile, name: str) -> bytes | None:
    section = _section_named(elf, name)
    return section.data() if section else None


class Build(enum.Enum):
    """What a file is, as far as can be told without running it."""

    HARNESS = enum.auto()
    PROGRAM = enum.auto()
    SERVERLESS = enum.auto()  # compiled by Fairwing, but a library, or linked without a fork server
    FOREIGN = enum.auto()
    NOT_ELF = enum.auto()


def build_of(path: Path) -> Build:
    """Refuses a build that no campaign here could run."""
    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            machine, sites = elf["e_machine"], _section(elf, site_format.SECTION)
            has_musl = b"ld-musl" in (_section(elf, ".interp") or b"")
            harness, server = (
                _section(elf, f"__fairwing_{each}") for each in ("harness", "program")
            )
    except OSError as error:
        raise SetupError(f"cannot read the target {path}: {error.strerror}") from None
    except ELFError:
        return Build.NOT_ELF
    if machine != _MACHINES[os.uname().machine]:
        raise SetupError(f"{path} was built for another processor; build it again on this machine")
    if not (marker := harness or server):
        return Build.FOREIGN if sites is None else Build.SERVERLESS
    if has_musl and platform.libc_ver()[0] == "glibc":  # their semaphores differ
        raise SetupError(f"{path} was linked with musl, and this Python with glibc; use glibc")
    layout = int.from_bytes(marker[:4], "little")
    if layout != installation.layout() or not site_format.is_current(sites or b""):
        raise SetupError(
            f"{path} was built by another release of Fairwing; rebuild it, with all its objects"
        )
    return Build.HARNESS if harness else Build.PROGRAM


def source_records(path: Path) -> Iterator[dict[str, Any]]:
    """See `source_table`. Nothing for a file that another compiler built."""
    with contextlib.suppress(OSError, ELFError), path.open("rb") as file:
        yield from site_format.decode(_section(ELFFile(file), source_table.SECTION) or b"")


def hook_records(path: Path) -> list[dict[str, Any]]:
    """See `variable_table`. Nothing for a file that has no hooks."""
    with contextlib.suppress(OSError, ELFError), path.open("rb") as file:
        return list(site_format.decode(_section(ELFFile(file), variable_table.SECTION) or b""))
    return []


def symbol_names(path: Path) -> bytes:
    """All of them, and the libraries that it needs, with a NUL on each side."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        return b"".join(_section(elf, name) or b"" for name in (".dynstr", ".strtab"))


def strong_functions(path: Path, pattern: bytes) -> set[bytes]:
    """The matching names that it exports, other than as weak defaults."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        names, table = (_section(elf, name) or b"" for name in (".dynstr", ".dynsym"))
    symbols = np.frombuffer(table, _SYMBOL)
    starts = set(symbols["name"][(symbols["info"] == _GLOBAL_FUNCTION) & (symbols["value"] > 0)])
    return {match[0] for match in re.finditer(pattern, names) if match.start() in starts}


def library_name(path: Path) -> str | None:
    """The name that programs ask for it by."""
    with path.open("rb") as file:
        section = _section_named(ELFFile(file), ".dynamic")
        tags = section.iter_tags("DT_SONAME") if isinstance(section, DynamicSection) else ()
        return next((str(vars(tag)["soname"]) for tag in tags), None)


class Image:
    """One module's file. It is held open, so that a rebuild during the run changes nothing."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._elf = ELFFile(self._file)
        self.site_table = _section(self._elf, site_format.SECTION) or b""

    @functools.cached_property
    def digest(self) -> str:
        self._file.seek(0)
        return hashlib.file_digest(self._file, "sha1").hexdigest()

    @property
    def data_table(self) -> bytes:
        return _section(self._elf, site_format.DATA_SECTION) or b""

    def variables(self) -> list[tuple[str, int]]:
        """Names and addresses."""
        if not (table := self._symbol_table):
            return []
        starts, _, numbers = self._variables
        names = table.stringtable.data()
        offsets = np.frombuffer(table.data(), _SYMBOL)["name"][numbers].tolist()
        texts = (names[at : names.index(0, at)].decode(errors="replace") for at in offsets)
        return list(zip(texts, starts, strict=True))

    def tokens_at(self, offset: int) -> Sequence[bytes]:
        return ()  # strings are learnt from the data itself

    def close(self) -> None:
        self._file.close()

    def read(self, address: int, size: int) -> bytes:
        """Memory as the file initialises it, with zeroes between segments."""
        memory = bytearray(size)
        for segment in self._elf.iter_segments("PT_LOAD"):
            start = segment["p_vaddr"] - address
            if 0 <= start < size:
                data = segment.data()[: size - start]
                memory[start : start + len(data)] = data
        return bytes(memory)

    def variable_start(self, address: int) -> int | None:
        starts, ends, _ = self._variables
        index = bisect.bisect_right(starts, address) - 1
        return starts[index] if index >= 0 and address < ends[index] else None

    def symbol_at(self, address: int) -> tuple[str, int]:
        """A variable's name and the offset in it; for unnamed data, a section's."""
        if (start := self.variable_start(address)) is not None and (table := self._symbol_table):
            starts, _, numbers = self._variables
            return table.get_symbol(
                numbers[bisect.bisect_left(starts, start)]
            ).name, address - start
        for section in self._elf.iter_sections():
            if section["sh_addr"] and 0 <= address - section["sh_addr"] < section["sh_size"]:
                return section.name, address - section["sh_addr"]
        return "", address

    @functools.cached_property
    def _symbol_table(self) -> SymbolTableSection | None:
        table = _section_named(self._elf, ".symtab") or _section_named(self._elf, ".dynsym")
        return table if isinstance(table, SymbolTableSection) else None

    @functools.cached_property
    def _variables(self) -> tuple[list[int], list[int], list[int]]:
        """Starts, ends and symbol numbers. Parsing symbols one by one would take seconds."""
        symbols = np.frombuffer(self._symbol_table.data() if self._symbol_table else b"", _SYMBOL)
        numbers = np.flatnonzero((symbols["info"] & 15 == _OBJECT) & (symbols["size"] > 0))
        numbers = numbers[np.argsort(symbols["value"][numbers], kind="stable")]
        starts = symbols["value"][numbers]
        return starts.tolist(), (starts + symbols["size"][numbers]).tolist(), numbers.tolist()
