"""What Fairwing reads from an executable or library file."""

import bisect
import functools
import hashlib
import os
from pathlib import Path

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from fairwing import site_format
from fairwing.errors import SetupError

_MACHINES = {"x86_64": "EM_X86_64", "aarch64": "EM_AARCH64"}
_SYMBOL = np.dtype(  # Elf64_Sym
    [("name", "<u4"), ("info", "u1"), ("rest", "V3"), ("value", "<u8"), ("size", "<u8")]
)
_OBJECT = 1  # STT_OBJECT


def _section(elf: ELFFile, name: str) -> bytes | None:
    section = elf.get_section_by_name(name)
    return section.data() if section else None


def check_harness(path: Path) -> None:
    """Refuses, without running it, a file that could not serve as a worker."""
    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            machine = elf["e_machine"]
            marker, sites = _section(elf, "__fairwing_harness"), _section(elf, site_format.SECTION)
    except OSError as error:
        raise SetupError(f"cannot read the target {path}: {error.strerror}") from None
    except ELFError:
        raise SetupError(
            f"{path} is neither a program nor a C or C++ source file. "
            "Give the harness's sources, or a harness built with fairwing-cc"
        ) from None
    if machine != _MACHINES[os.uname().machine]:
        raise SetupError(f"{path} was built for another processor; build it again on this machine")
    if marker is None and sites is None:
        raise SetupError(
            f"{path} is not instrumented. Compile and link it with fairwing-cc or fairwing-c++"
        )
    if marker is None:
        raise SetupError(
            f"{path} is not a harness. Link a program that defines LLVMFuzzerTestOneInput and has "
            "no main function, with fairwing-cc or fairwing-c++"
        )
    version = int.from_bytes(marker[:4], "little")
    if version != site_format.VERSION or not site_format.is_current(sites or b""):
        raise SetupError(f"{path} was built by another version of Fairwing; build it again")
    if not os.access(path, os.X_OK):
        raise SetupError(f"{path} is not executable; run chmod +x on it")


class Image:
    """One module's file. It is held open, so that a rebuild during the run changes nothing."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._elf = ELFFile(self._file)
        self.site_table = _section(self._elf, site_format.SECTION) or b""
        # Edges mean the same in two builds that have the same site table.
        self.build_id = hashlib.sha1(self.site_table).hexdigest()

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
        table = self._elf.get_section_by_name(".symtab") or self._elf.get_section_by_name(".dynsym")
        return table if isinstance(table, SymbolTableSection) else None

    @functools.cached_property
    def _variables(self) -> tuple[list[int], list[int], list[int]]:
        """Starts, ends and symbol numbers. Parsing symbols one by one would take seconds."""
        symbols = np.frombuffer(self._symbol_table.data() if self._symbol_table else b"", _SYMBOL)
        numbers = np.flatnonzero((symbols["info"] & 15 == _OBJECT) & (symbols["size"] > 0))
        numbers = numbers[np.argsort(symbols["value"][numbers], kind="stable")]
        starts = symbols["value"][numbers]
        return starts.tolist(), (starts + symbols["size"][numbers]).tolist(), numbers.tolist()
