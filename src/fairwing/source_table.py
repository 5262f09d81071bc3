"""The source table: what a build records so that findings can be named without the sources.

Records are framed as in `site_format`, in a section that is not loaded. Each is about one `file`,
and has one of these keys.

- `lines`: `hash_lines` of the file, in Base64. The linker keeps one such record for each file.
- `functions`: `[first line, role, own lines]` for each function that has a `Role`. Its own lines
  are those that use memory of its own, and not only what it was given.
"""

import array
import enum
import os
import re
import zlib

SECTION = "__fairwing_source"
MAX_SOURCE_BYTES = 64 << 20
# A function with more lines that call or compare is doing work of its own. A guess: it is enough
# for a logger that formats, flushes and aborts.
MAX_HELPER_LINES = 12

_SYSTEM = re.compile(r"^/usr/include/|/include/c\+\+/|/compiler-rt/lib/|/lib/clang/")
_NO_OPERANDS = re.compile(rb"[\w:.]*(\(\d*\))?;?")
_NO_CODE = re.compile(rb"\s*(//|/\*|\*(\s|/|$)|#|[{}\s]*$)")


class Role(enum.StrEnum):
    """What a failure inside a function says of whose bug it is."""

    HELPER = "helper"  # it is small and tests no data against constants: its caller is at fault
    SMALL = "small"  # it does test data
    FOREIGN = "foreign"  # it was left out of instrumentation, so it counts as a library


def is_system(path: str) -> bool:
    return bool(_SYSTEM.search(path))


def read_source(path: str) -> bytes:
    """Empty if it is gone, or too large."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MAX_SOURCE_BYTES:
            return b""
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def hash_lines(source: bytes) -> "array.array[int]":
    """Of each line's text without its spacing. A bare `abort();` takes in the line before."""
    hashes, before = array.array("I"), b""
    for line in source.splitlines():
        text = b"".join(line.split())
        hashes.append(zlib.crc32(before + text if _NO_OPERANDS.fullmatch(text) else text))
        before = before if _NO_CODE.match(line) else text
    return hashes
