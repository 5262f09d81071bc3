"""How a sequence of calls stands in an input, for a C library and a Python package alike.

Each call starts with a mark and a hash of its function's name, so that stored inputs keep their
meaning when the API grows. Its arguments follow, as `choices.py` encodes them. Whatever lies
between them and the next mark is passed over, and so is a call of a function that is gone.
runtime/abi/calls.h has the same for C.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fairwing.model.choices import Choice

MARK = b"\xf5\xc7"  # no UTF-8 has it
HEAD_BYTES = len(MARK) + 4
END_OF_CONTENTS = b"\xf5\xc0"  # between two buffers of a C or C++ call
_NEVER_CALLED = "no input has called it yet; it may need an object that none has made"


def head_of(name: str) -> bytes:
    return MARK + zlib.crc32(name.encode(errors="replace")).to_bytes(4, "little")


def head_choice(name: str) -> Choice:
    """The first choice of a call."""
    return Choice(head_of(name), HEAD_BYTES, HEAD_BYTES)


def spans_of_calls(data: bytes) -> Iterator[tuple[int, int]]:
    """Whether or not they can be made."""
    start = data.find(MARK)
    while start >= 0:
        end = data.find(MARK, start + HEAD_BYTES)
        yield start, end if end >= 0 else len(data)
        start = end


def spans_of_buffers(data: bytes, offsets: Mapping[bytes, int]) -> Iterator[tuple[int, int]]:
    """Of C or C++ calls. `offsets` says by each head how far into its call the first one is."""
    for start, end in spans_of_calls(data):
        if offset := offsets.get(data[start : start + HEAD_BYTES]):
            start += offset
            for contents in data[start:end].split(END_OF_CONTENTS) if start < end else ():
                yield start, start + len(contents)
                start += len(contents) + len(END_OF_CONTENTS)


class PublicFunction(NamedTuple):
    """Of an API or a package. Workers count its calls by its place in the list."""

    name: str
    why_left_out: str = ""  # empty: it can be called
    why_in_vain: str = (
        "every call of it failed"  # what to say if none succeeds, and what would help
    )


def account_of_functions(
    functions: Sequence[PublicFunction], attempts: Sequence[int], successes: Sequence[int]
) -> dict[str, Any]:
    """As `status --json` has it. Overloads share a name, and one success serves them all."""
    reached = {each.name for each, count in zip(functions, successes, strict=False) if count}

    def untested() -> Iterator[tuple[str, str]]:
        for each, count in zip(functions, attempts, strict=False):
            tried = each.why_in_vain if count else _NEVER_CALLED
            if each.name not in reached:
                yield each.name, each.why_left_out or tried

    reasons = dict(untested())
    return {
        "reached": len(reached),
        "total": len(reached) + len(reasons),
        "untested": [{"name": name, "why": why} for name, why in reasons.items()],
    }
