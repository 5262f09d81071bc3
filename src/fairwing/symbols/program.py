"""What the slots of a running target stand for."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from fairwing import site_format
from fairwing.errors import SetupError
from fairwing.model import Cell, Location, Module
from fairwing.protocol import C
from fairwing.symbols.elf import Image

_UNNAMED_TABLE_BYTES = 4096  # literals, and all data of a stripped file, are grouped by position


class Edge(NamedTuple):
    places: list[Location]  # every line that runs when the edge does, in order
    counters: list[int]  # the slots whose counts add up to its own


class Site(NamedTuple):
    kind: str
    location: Location | None
    width: int
    constant: int | None


def _counters(record: dict[str, Any], edge: int) -> Iterator[int]:
    waiting = [edge]
    while waiting:
        if (number := waiting.pop()) < record["counted"]:
            yield number
        else:
            waiting += record["edges"][number][1]


class ModuleSymbols:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.edge_slots = slice(module.first_edge, module.first_edge + module.edge_count)
        try:
            self.image = Image(module.path)
        except OSError as error:
            raise SetupError(f"cannot read {module.path}: {error.strerror}") from None

    @functools.cached_property
    def data(self) -> bytes:
        return self.image.read(self.module.data_address, self.module.data_bytes)

    @functools.cached_property
    def deciding_functions(self) -> set[str]:
        """Those that compare something and can return, unlike a helper that only aborts."""
        comparing, fatal = set(), set()
        for record in site_format.decode(self.image.site_table):
            places = record["places"]
            comparing |= {places[at][2] for _, at, _, _ in record["sites"] if at is not None}
            fatal.update(record["fatal"])
        return comparing - fatal

    @functools.cached_property
    def table(self) -> tuple[list[Edge], list[Site]]:
        edges: list[Edge] = []
        sites: list[Site] = []
        counters = 0
        for record in site_format.decode(self.image.site_table):
            places = [Location(*place) for place in record["places"]]
            first = self.module.first_edge + counters
            counters += record["counted"]
            edges += [
                Edge([places[at] for at in edge[0]], [first + n for n in _counters(record, number)])
                for number, edge in enumerate(record["edges"])
            ]
            sites += [
                Site(kind, None if at is None else places[at], width, constant)
                for kind, at, width, constant in record["sites"]
            ]
        return edges, sites


class Program:
    """The instrumented modules of one worker, in the order of their slots."""

    def __init__(self, modules: Sequence[Module]) -> None:
        self.modules: list[ModuleSymbols] = []
        self.update(modules)

    def update(self, modules: Sequence[Module]) -> None:
        self.modules += map(ModuleSymbols, modules[len(self.modules) :])

    def close(self) -> None:
        for symbols in self.modules:
            symbols.image.close()

    @property
    def edge_count(self) -> int:
        return sum(symbols.module.edge_count for symbols in self.modules)

    def site(self, slot: int) -> Site:
        owner = next(each for each in reversed(self.modules) if each.module.first_site <= slot)
        return owner.table[1][slot - owner.module.first_site]

    def cell(self, slot: int) -> Cell:
        owner = self._owner_of_cell(slot)
        module = owner.module
        plane, offset = divmod(slot - module.first_cell, module.data_bytes)
        start = owner.image.variable_start(module.data_address + offset)
        table_offset = start - module.data_address if start else offset & -_UNNAMED_TABLE_BYTES
        return Cell(plane, offset, table_offset, owner.data)

    def symbol(self, slot: int) -> tuple[str, int]:
        owner = self._owner_of_cell(slot)
        return owner.image.symbol_at(owner.module.data_address + self.cell(slot).offset)

    def _owner_of_cell(self, slot: int) -> ModuleSymbols:
        for symbols in self.modules:
            if slot - symbols.module.first_cell < C.FW_PLANES * symbols.module.data_bytes:
                return symbols
        raise LookupError(slot)

    def edges(self) -> Iterator[Edge]:
        for symbols in self.modules:
            yield from symbols.table[0]

    def edges_at(self, place: str) -> list[int]:
        """The slots of which one is hit if FILE:LINE or FUNCTION runs. There must be some."""
        file, _, line = place.rpartition(":")
        if not (file and line.isdecimal()):
            name = place.rpartition("::")[2]  # debug information has names without their scope
            inside = (e for e in self.edges() if any(at.function == name for at in e.places))
            found = sorted({slot for edge in inside for slot in edge.counters})
            if not found:
                raise SetupError(
                    f"no instrumented function is named {place}. Check the name, and that its "
                    "file was built by fairwing-cc without -g0"
                )
            return found

        is_wanted = functools.cache(lambda path: _names_file(file, path))
        lines: dict[int, set[int]] = {}
        for edge in self.edges():
            for number in {at.line for at in edge.places if is_wanted(at.file)}:
                lines.setdefault(number, set()).update(edge.counters)
        if not lines:
            raise SetupError(
                f"{place} has no instrumented code, nor has any line of {file}. Check the name, "
                "and that the file was built by fairwing-cc without -g0"
            )
        if int(line) not in lines:
            nearest = min(lines, key=lambda number: (abs(number - int(line)), -number))
            raise SetupError(
                f"{place} has no instrumented code; the nearest line that has is {nearest}"
            )
        return sorted(lines[int(line)])


def _names_file(name: str, path: str) -> bool:
    parts = PurePath(name).parts
    return PurePath(path).parts[-len(parts) :] == parts or (
        os.path.realpath(name) == os.path.realpath(path)
    )
