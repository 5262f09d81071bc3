"""The site table: what the compiler records about each function's counters and comparison sites.

Each function has one record in the section `SECTION`, in the order of its counters and marks:
the header of runtime/abi/module.h, then compressed JSON with these keys.

- `places`: `[file, line, function]`. Everything else names a place by its index here.
- `edges`: `[places, successors, guard]`. An edge runs from one branch to the next. `guard` is the
  site or the list of sites whose comparison leads to it, or null.
- `name`, `entry`, `calls`: the function's symbol, its first edge, and for each edge the symbols
  that it calls.
- `ends`: for each edge, the places of the branch that ends it. `unwinding`: the edges that an
  exception takes.
- `counted`: how many of the edges, from the first, have a counter. Each of the others runs as often
  as its successors together.
- `sites`: `[kind, place, width, constant]` for each mark. `place` and `constant` may be null.
  The constant of a region is a string, with one character for each byte.
  A switch has a mark for each case, and then one for the whole of it, which never scores.

Each source file also has a record, framed in the same way, in `DATA_SECTION`. Its `tables` are
`[symbol, bytes, bytes of a cell]`, with the labels of the cells after that for Python; and its
`strings` are the literals. `refers` gives for a function, variable or alias
the symbols that it names other than in `calls`.
"""

import functools
import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

SECTION = "__fairwing_sites"
DATA_SECTION = "__fairwing_data"
VERSION = 2  # raise it when a key comes or goes, and see store/migrations.py
_HEADER = struct.Struct("<IIII")


def encode(record: dict[str, Any]) -> bytes:
    payload = zlib.compress(json.dumps(record, separators=(",", ":")).encode(), 1)
    counts = record.get("counted", 0), len(record.get("sites", ()))
    return _HEADER.pack(VERSION, *counts, len(payload)) + payload


def _headers(section: bytes) -> Iterator[tuple[int, int, slice]]:
    """The version, the number of counters, and where the payload is."""
    offset = 0
    while offset < len(section):
        version, counted, _, size = _HEADER.unpack_from(section, offset)
        offset += _HEADER.size + size
        yield version, counted, slice(offset - size, offset)


def is_current(section: bytes) -> bool:
    return all(version == VERSION for version, _, _ in _headers(section))


@functools.lru_cache(maxsize=4)  # triage, blockers and reports each make a graph of the same code
def decode(section: bytes) -> Sequence[dict[str, Any]]:
    """Callers share the records, so none may change one."""
    texts = (zlib.decompress(section[payload]) for _, _, payload in _headers(section))
    records: list[dict[str, Any]] = json.loads(b"[%s]" % b",".join(texts))
    return records


def records_of(section: bytes, counters: set[int]) -> Iterator[tuple[dict[str, Any], set[int]]]:
    """Each record that has some of these counters, and the numbers of their edges there."""
    waiting, first = sorted((each for each in counters if each >= 0), reverse=True), 0
    for _, counted, payload in _headers(section):
        own = set()
        while waiting and waiting[-1] < first + counted:
            own.add(waiting.pop() - first)
        if own:
            yield json.loads(zlib.decompress(section[payload])), own
        first += counted
