"""Turns a format of sscanf into a text that it accepts.

Only libc reads a format, so no probe would ever see its words.
"""

import re

FUNCTIONS = (b"sscanf", b"__isoc99_sscanf", b"__isoc23_sscanf")
_CONVERSION = re.compile(rb"%(?:\d+\$)?[*']?(\d*)m?(?:hh|ll|[hljztLq])?(\[\^?\]?[^]]*\]|.)", re.S)


def _sample(conversion: re.Match[bytes]) -> bytes:
    width, kind = conversion.groups()
    if kind.startswith(b"[^"):
        return next((bytes([each]) for each in b"a1_~" if each not in kind[2:]), b"")
    if kind.startswith(b"["):
        return kind[1:2]
    if kind == b"c":
        return b"a" * min(int(width or 1), 64)
    return {b"%": b"%", b"n": b"", b"s": b"a "}.get(kind, b"1")


def example_of(scan_format: bytes) -> bytes:
    return _CONVERSION.sub(_sample, scan_format)
