"""What Python workers record, in the registry, of the code and containers that they have loaded.

Records are only appended, and each takes the slots after those of the one before. So a worker that
restarts, or imports in another order, finds the slots that a file already has.

A record is a header, records of the site table, and a JSON list of containers. Each of those is
`[name, labels of its keys, hashes of its values in hex, tokens]`, and has one more cell than keys.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = struct.Struct("<8s5I")


class PythonRecord(NamedTuple):
    key: bytes  # a hash of what it was made from
    counts: tuple[int, int, int]  # of edges, sites and cells
    site_table: bytes
    containers: bytes

    def encode(self) -> bytes:
        header = _HEADER.pack(self.key, *self.counts, len(self.site_table), len(self.containers))
        return header + self.site_table + self.containers


def decode(table: bytes) -> Iterator[PythonRecord]:
    offset = 0
    while offset < len(table):
        key, edges, sites, cells, first_size, second_size = _HEADER.unpack_from(table, offset)
        start = offset + _HEADER.size
        middle, offset = start + first_size, start + first_size + second_size
        yield PythonRecord(key, (edges, sites, cells), table[start:middle], table[middle:offset])
