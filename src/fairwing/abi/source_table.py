"""The source table: what a build records so that findings can be named without the sources.

Records are framed as in `site_format`, in a section that is not loaded. There are five kinds.

- `file` and `lines`: `hash_lines` of the file, in Base64. The linker keeps one for each file.
- `file` and `functions`: its first line and then a `Conduct`, for each function that has one.
- `left_out`: the symbols of the functions that the user has kept from getting probes.
- `moved`: pairs of a path that `#line` has put in the debug information, and the file it means.
- `sanitizers`: the checks that one source file was compiled with.
"""

import array
import enum
import os
import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

SECTION = "__fairwing_source"
MAX_SOURCE_BYTES = 64 << 20
# A function with more lines that call or compare is doing work of its own. A guess: it is enough
# for a logger that formats, flushes and aborts.
MAX_HELPER_LINES = 12

_SYSTEM = re.compile(r"^/usr/include/|/include/c\+\+/|/compiler-rt/lib/|/lib/clang/")
_NO_OPERANDS = re.compile(rb"[\w:.]*(\(\d*\))?;?")
_NO_CODE = re.compile(rb"\s*(//|/\*|\*(\s|/|$)|#|[{}\s]*$)")


class Role(enum.StrEnum):
    """What a failure inside a short function says of whose bug it is. Long ones have no role."""

    WRAPPER = "wrapper"  # it does one thing to what it is given
    HELPER = "helper"  # it does a little more, such as check, log or clean up
    ORDINARY = "ordinary"  # it tests data against constants, or decides much
    FOREIGN = "foreign"  # it was left out of instrumentation, so it counts as a library

    @classmethod
    def of(cls, tests_data: bool, branches: int, calls: int) -> "Role":
        """The bounds were chosen on the programs in bench/grouping."""
        if tests_data or branches > 4:
            return cls.ORDINARY
        return cls.WRAPPER if branches <= 2 and calls <= 4 else cls.HELPER


class Use(enum.StrEnum):
    """The memory that a line uses."""

    OWN = "own"  # some is the function's own
    PASSED = "passed"  # only what its parameters point at
    REACHED = "reached"  # also what it reaches from there


class Conduct(NamedTuple):
    role: Role
    uses: Sequence[tuple[int, Use]] = ()  # by line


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
