"""How much of each table and string the corpus has used."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairwing.abi import site_format
from fairwing.abi.protocol import SATURATED, C
from fairwing.binary.graph import Function
from fairwing.model.features import Features
from fairwing.model.program import ModuleKind, ModuleTables

_MAX_SQUARES = 4096  # of a heat map; a larger table has several cells in each
_LEVELS = 4
_MAX_LABELS = 60
_SHORTEST_STRING = 2


class Table(NamedTuple):
    name: str
    cells: int
    covered: int
    heat: str  # a digit for each square, from 0 for untouched to 4 for all of its cells
    cells_per_square: int
    unread_keys: list[str]  # some, of a Python container


class String(NamedTuple):
    text: str
    matched_bytes: int
    is_tried: bool  # something compared or read it


class _Marks:
    """Of one module, by offset in its data."""

    def __init__(self, table_set: ModuleTables, features: Features) -> None:
        module = table_set.module
        self.planes: list[dict[int, int]] = []
        for plane in range(C.FW_PLANES):
            first = module.first_cell + plane * module.data_bytes
            inside = slice(*features.slots.searchsorted([first, first + module.data_bytes]))
            offsets = (features.slots[inside] - first).tolist()
            self.planes.append(dict(zip(offsets, features.scores[inside].tolist(), strict=True)))
        self.touched: NDArray[np.bool_] = np.zeros(module.data_bytes + 1, np.bool_)
        for marks in self.planes:
            for offset, score in marks.items():
                self.touched[offset : offset + max(1, (score & ~SATURATED) // 8)] = True

    def progress(self, offset: int, size: int) -> int | None:
        """How many bytes of the string there were matched or read. None if nothing tried."""
        compared = self.planes[C.FW_PLANE_COMPARE]
        if (score := self.planes[C.FW_PLANE_REGION].get(offset)) is not None:
            return size if score >= SATURATED else min(size, score // 8)
        if not self.touched[offset]:
            return None
        is_compared = offset in compared
        for at in range(size):
            score = compared.get(offset + at, 0)
            if score < SATURATED if is_compared else not self.touched[offset + at]:
                return at
        return size


class Constants:
    """Where several targets have one table or string, the furthest that any has got is shown."""

    def __init__(self) -> None:
        self._tables: dict[tuple[str, int], list[Table]] = {}  # files may have tables of one name
        self._strings: dict[str, String] = {}

    def add(
        self, table_sets: list[ModuleTables], functions: list[Function], features: Features
    ) -> None:
        tables: dict[tuple[str, int], list[Table]] = {}
        strings = list(_python_strings(functions, features))
        for table_set in table_sets:
            marks, records = (
                _Marks(table_set, features),
                list(site_format.decode(table_set.data_table)),
            )
            for table in _tables(
                table_set, marks, [at for each in records for at in each["tables"]]
            ):
                tables.setdefault((table.name, table.cells), []).append(table)
            texts = {
                at for each in records for at in each["strings"] if len(at) >= _SHORTEST_STRING
            }
            strings += filter(None, (_string(table_set, marks, text) for text in texts))
        for key, alike in tables.items():
            both = alike, self._tables.get(key, [])
            self._tables[key] = max(both, key=lambda each: sum(at.covered for at in each))
        for string in strings:
            self._strings[string.text] = max(string, self._strings.get(string.text, string))

    def ranked(self) -> tuple[list[Table], list[String]]:
        """Every table, and the strings that were never matched. Those in use come first."""
        tables = [table for each in self._tables.values() for table in each]
        unmatched = [at for at in self._strings.values() if at.matched_bytes < len(at.text)]
        tables.sort(key=lambda table: (not table.covered, -table.cells, table.name))
        unmatched.sort(key=lambda each: (not each.is_tried, -each.matched_bytes, each.text))
        return tables, unmatched


def _tables(table_set: ModuleTables, marks: _Marks, described: list[Any]) -> Iterator[Table]:
    shapes = {name: shape for name, *shape in described}
    for name, offset in table_set.variables:
        if name not in shapes or not 0 <= offset < len(marks.touched):
            continue
        size, cell_bytes, *labels = shapes[name]
        used = marks.touched[offset : offset + size]
        if not cell_bytes or len(used) < cell_bytes:
            continue
        cells = np.logical_or.reduceat(used, np.arange(0, len(used), cell_bytes))
        if labels and not marks.touched[offset - 1]:
            continue  # Python's libraries have thousands of containers that no input consults
        each = -(-len(cells) // _MAX_SQUARES)
        starts = np.arange(0, len(cells), each)
        shares = np.add.reduceat(cells, starts, dtype=int) / np.diff([*starts, len(cells)])
        heat = (np.ceil(shares * _LEVELS).astype(np.uint8) + ord("0")).tobytes().decode()
        unread = [labels[0][at] for at in np.flatnonzero(~cells)[:_MAX_LABELS]] if labels else []
        yield Table(name, len(cells), int(cells.sum()), heat, each, unread)


def _string(table_set: ModuleTables, marks: _Marks, text: str) -> String | None:
    """None if it is not in the program: the optimiser or the linker dropped it."""
    needle, offset, results = text.encode("latin-1") + b"\0", -1, []
    while (offset := table_set.data.find(needle, offset + 1)) >= 0:
        results.append(marks.progress(offset, len(text)))
    tried = [each for each in results if each is not None]
    return String(text, max(tried, default=0), bool(tried)) if results else None


def _python_strings(functions: list[Function], features: Features) -> Iterator[String]:
    """Those of the functions that ran, where they are constants of comparisons."""
    scores = dict(zip(features.slots.tolist(), features.scores.tolist(), strict=True))
    for function in functions:
        if function.tables.module.kind is ModuleKind.PYTHON and function.first_edge in scores:
            for slot, (_, _, _, text) in enumerate(function.record["sites"], function.first_site):
                if isinstance(text, str) and len(text) >= _SHORTEST_STRING:
                    score = scores.get(slot, 0)
                    matched = len(text) if score >= SATURATED else min(score // 8, len(text) - 1)
                    yield String(text, matched, slot in scores)
