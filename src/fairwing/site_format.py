"""The site table: what the compiler records about each function's counters and comparison sites.

Each function has one record in the section `SECTION`, in the order of its counters and marks:
the header of runtime/module.h, then compressed JSON with these keys.

- `places`: `[file, line, function]`. Everything else names a place by its index here.
- `edges`: `[places, successors, guard]`. An edge runs from one branch to the next. `guard` is the
  site whose comparison leads to it, or null.
- `counted`: how many of the edges, from the first, have a counter. Each of the others runs as often
  as its successors together.
- `sites`: `[kind, place, width, constant]` for each mark. `place` and `constant` may be null.
  A switch has a mark for each case, and then one for the whole of it, which never scores.
- `fatal`: the functions in `places` that never return.
"""

import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any

SECTION = "__fairwing_sites"
VERSION = 1  # FW_PROTOCOL_VERSION
_HEADER = struct.Struct("<IIII")


def encode(
    places: list[Any], edges: list[Any], counted: int, sites: list[Any], fatal: list[str]
) -> bytes:
    record = {"places": places, "edges": edges, "counted": counted, "sites": sites, "fatal": fatal}
    text = json.dumps(record, separators=(",", ":"))
    payload = zlib.compress(text.encode(), 1)
    return _HEADER.pack(VERSION, counted, len(sites), len(payload)) + payload


def _payloads(section: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(section):
        version, _, _, size = _HEADER.unpack_from(section, offset)
        offset += _HEADER.size + size
        yield version, section[offset - size : offset]


def is_current(section: bytes) -> bool:
    return all(version == VERSION for version, _ in _payloads(section))


def decode(section: bytes) -> Iterator[dict[str, Any]]:
    for _, payload in _payloads(section):
        yield json.loads(zlib.decompress(payload))
