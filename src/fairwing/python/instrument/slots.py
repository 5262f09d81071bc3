"""Gets slots for a file or a set of containers, the same ones in every worker."""

from fairwing.abi import python_table
from fairwing.python import _probes


class Slots:
    def __init__(self) -> None:
        self._firsts, self._room = _probes.slots()
        self._known: dict[bytes, tuple[int, ...]] = {}
        self._table_bytes = 0
        self._totals = (0, 0, 0)

    def claim(self, record: python_table.PythonRecord) -> tuple[int, ...] | None:
        """Its first edge, site and cell. None if there is no room."""
        table, used = _probes.lock_table()
        try:
            for other in python_table.decode(bytes(table[self._table_bytes : used])):
                self._count(other)
            self._table_bytes = used
            if record.key not in self._known:
                encoded = record.encode()
                needs = zip(self._totals, record.counts, self._room, strict=True)
                if used + len(encoded) > len(table) or any(a + b > room for a, b, room in needs):
                    return None
                table[used : used + len(encoded)] = encoded
                self._table_bytes += len(encoded)
                self._count(record)
            return self._known[record.key]
        finally:
            _probes.unlock_table(self._table_bytes, *self._totals[:2])

    def _count(self, record: python_table.PythonRecord) -> None:
        self._known[record.key] = tuple(map(sum, zip(self._firsts, self._totals, strict=True)))
        edges, sites, cells = map(sum, zip(self._totals, record.counts, strict=True))
        self._totals = edges, sites, cells
