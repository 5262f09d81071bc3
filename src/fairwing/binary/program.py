"""What the slots of a running target stand for."""

import functools
import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from fairwing.abi import site_format
from fairwing.abi.protocol import C
from fairwing.binary.elf import Image
from fairwing.binary.python_image import PythonImage
from fairwing.errors import SetupError
from fairwing.model.program import Cell, Location, Module, ModuleKind, ModuleTables

_UNNAMED_TABLE_BYTES = 4096  # literals, and all data of a stripped file, are grouped by position
_MAX_STORED_BYTES = 64 << 20  # of static data, for a report to find its strings in


class Edge(NamedTuple):
    places: list[Location]  # every line that runs when the edge does, in order
    counters: list[int]  # the slots whose counts add up to its own


class Site(NamedTuple):
    kind: str
    location: Location | None
    width: int
    constant: int | str | None  # a string has one character for each byte


def counters_of(record: dict[str, Any], edge: int) -> Iterator[int]:
    waiting = [edge]
    while waiting:
        if (number := waiting.pop()) < record["counted"]:
            yield number
        else:
            waiting += record["edges"][number][1]


class Registry(Protocol):
    """Where workers say what they have loaded."""

    def modules(self) -> list[Module]: ...
    def python_table(self, start: int) -> bytes: ...


class ModuleSymbols:
    def __init__(self, module: Module, image: Image | PythonImage) -> None:
        self.module = module
        self.image = image
        self.edge_slots = slice(module.first_edge, module.first_edge + module.edge_count)
        has_table = module.kind in (ModuleKind.PROBES, ModuleKind.PYTHON)
        self.site_table = image.site_table if has_table else b""
        # Edges mean the same in two builds that have the same site table.
        self.build_id = hashlib.sha1(self.site_table).hexdigest()
        if isinstance(image, Image) and not has_table:
            self.build_id = f"{image.digest}-{module.kind:d}"

    @functools.cached_property
    def data(self) -> bytes:
        return self.image.read(self.module.data_address, self.module.data_bytes)

    @functools.cached_property
    def tables(self) -> ModuleTables:
        module = self.module
        if not self.site_table:
            return ModuleTables(module, self.build_id, b"", b"", b"", [])
        variables = [(name, at - module.data_address) for name, at in self.image.variables()]
        data = self.data if len(self.data) <= _MAX_STORED_BYTES else b""
        return ModuleTables(
            module, self.build_id, self.site_table, self.image.data_table, data, variables
        )

    @functools.cached_property
    def table(self) -> tuple[list[Edge], list[Site]]:
        edges: list[Edge] = []
        sites: list[Site] = []
        counters = 0
        for record in site_format.decode(self.site_table):
            places = [Location(*place) for place in record["places"]]
            first = self.module.first_edge + counters
            counters += record["counted"]
            edges += [
                Edge(
                    [places[at] for at in edge[0]], [first + n for n in counters_of(record, number)]
                )
                for number, edge in enumerate(record["edges"])
            ]
            sites += [
                Site(kind, None if at is None else places[at], width, constant)
                for kind, at, width, constant in record["sites"]
            ]
        return edges, sites


class Program:
    """The instrumented modules of one worker, in the order of their slots."""

    def __init__(self, registry: Registry | None = None) -> None:
        self.modules: list[ModuleSymbols] = []
        if registry:
            self.update(registry)

    def update(self, registry: Registry) -> None:
        for number, module in enumerate(registry.modules()):
            known = self.modules[number].image if number < len(self.modules) else None
            if module.kind is ModuleKind.PYTHON:  # it grows with each import
                image = known if isinstance(known, PythonImage) else PythonImage()
                if image.extend(registry.python_table(image.table_bytes)) or not known:
                    grown = module._replace(
                        edge_count=image.edge_count, site_count=image.site_count
                    )
                    self.modules[number : number + 1] = [ModuleSymbols(grown, image)]
            elif not known:
                try:
                    self.modules.append(ModuleSymbols(module, Image(module.path)))
                except OSError as error:
                    raise SetupError(f"cannot read {module.path}: {error.strerror}") from None

    def close(self) -> None:
        for symbols in self.modules:
            symbols.image.close()

    @property
    def table_sets(self) -> list[ModuleTables]:
        return [symbols.tables for symbols in self.modules]

    @property
    def edge_count(self) -> int:
        return sum(symbols.module.edge_count for symbols in self.modules)

    def builds(self) -> dict[str, slice]:
        """Runs of edges, each under a key that means the same edges on any machine."""
        builds = {}
        for symbols in self.modules:
            if isinstance(symbols.image, PythonImage):
                first = symbols.module.first_edge
                for key, edges in symbols.image.files.items():
                    builds[key] = slice(first + edges.start, first + edges.stop)
            elif symbols.module.edge_count:
                builds[symbols.build_id] = symbols.edge_slots
        return builds

    def literals(self) -> Iterator[bytes]:
        for symbols in self.modules:
            if symbols.module.kind is ModuleKind.PROBES:
                for record in site_format.decode(symbols.image.data_table):
                    yield from (text.encode("latin-1") for text in record["strings"])

    def site(self, slot: int) -> Site:
        owner = next(each for each in reversed(self.modules) if each.module.first_site <= slot)
        if not owner.site_table:
            return Site("equality", None, 0, None)
        return owner.table[1][slot - owner.module.first_site]

    def cell(self, slot: int) -> Cell:
        owner = self._owner_of_cell(slot)
        module = owner.module
        plane, offset = divmod(slot - module.first_cell, module.data_bytes)
        start = owner.image.variable_start(module.data_address + offset)
        table_offset = (
            offset & -_UNNAMED_TABLE_BYTES if start is None else start - module.data_address
        )
        return Cell(plane, offset, table_offset, owner.data, owner.image.tokens_at(offset))

    def symbol(self, slot: int) -> tuple[str, int]:
        owner = self._owner_of_cell(slot)
        return owner.image.symbol_at(owner.module.data_address + self.cell(slot).offset)

    def _owner_of_cell(self, slot: int) -> ModuleSymbols:
        for symbols in self.modules:
            if slot - symbols.module.first_cell < C.FW_PLANES * symbols.module.data_bytes:
                return symbols
        raise LookupError(slot)

    def place_of(self, edge: int) -> Location | None:
        owner = next(each for each in reversed(self.modules) if each.module.first_edge <= edge)
        records = site_format.records_of(owner.site_table, {edge - owner.module.first_edge})
        if not (found := next(records, None)):
            return None
        record, (number,) = found
        return next((Location(*record["places"][at]) for at in record["edges"][number][0]), None)

    def places_on(self, edges: Sequence[int]) -> set[Location]:
        """The lines that run when these counters rise."""
        places: set[Location] = set()
        for symbols in self.modules:
            counters = {edge - symbols.module.first_edge for edge in edges}
            for record, own in site_format.records_of(symbols.site_table, counters):
                for number, (numbers, *_) in enumerate(record["edges"]):
                    if not own.isdisjoint(counters_of(record, number)):
                        places.update(Location(*record["places"][at]) for at in numbers)
        return places

    def edges(self) -> Iterator[Edge]:
        for symbols in self.modules:
            yield from symbols.table[0]
            if not symbols.site_table:  # the compiler's own hooks say nothing of lines
                slots = symbols.edge_slots
                yield from (Edge([], [slot]) for slot in range(slots.start, slots.stop))
