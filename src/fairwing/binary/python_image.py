"""A worker's Python code and containers, presented as an ELF file's are."""

import bisect
import json
from collections.abc import Sequence

from fairwing.abi import python_table, site_format


class PythonImage:
    def __init__(self) -> None:
        self.table_bytes = self.edge_count = self.site_count = 0
        self.site_table = b""
        self.files: dict[str, range] = {}  # the edges of each, by a hash of its source
        self._data = bytearray()
        self._starts: list[int] = []
        self._containers: list[tuple[str, list[str], list[str]]] = []  # name, labels and tokens

    def extend(self, table: bytes) -> bool:
        """Takes the records that follow those it has. False if there are none."""
        site_tables = [self.site_table]
        for record in python_table.decode(table):
            if edges := record.counts[0]:
                self.files[record.key.hex()] = range(self.edge_count, self.edge_count + edges)
            self.edge_count += edges
            self.site_count += record.counts[1]
            site_tables.append(record.site_table)
            for name, labels, hashes, tokens in json.loads(record.containers or "[]"):
                self._starts.append(len(self._data))
                self._containers.append((name, labels, tokens))
                self._data += b"\0" + bytes.fromhex(hashes)
        self.site_table = b"".join(site_tables)
        self.table_bytes += len(table)
        return bool(table)

    def close(self) -> None:
        pass

    def read(self, address: int, size: int) -> bytes:
        """A byte for each cell, equal where the values are."""
        return bytes(self._data[address : address + size])

    def _number_at(self, address: int) -> int:
        return bisect.bisect_right(self._starts, address) - 1

    def variable_start(self, address: int) -> int:
        return self._starts[self._number_at(address)]

    def symbol_at(self, address: int) -> tuple[str, int]:
        """Offset 0 is the container itself, and its keys follow."""
        number = self._number_at(address)
        return self._containers[number][0], address - self._starts[number]

    def tokens_at(self, address: int) -> Sequence[bytes]:
        number = self._number_at(address)
        tokens = self._containers[number][2] if address == self._starts[number] else ()
        return [token.encode("latin-1") for token in tokens]

    def variables(self) -> list[tuple[str, int]]:
        pairs = zip(self._containers, self._starts, strict=True)
        return [(name, start + 1) for (name, _, _), start in pairs]

    @property
    def data_table(self) -> bytes:
        tables = [[name, len(labels), 1, labels] for name, labels, _ in self._containers]
        return site_format.encode({"tables": tables, "strings": []})
